package onecpu

import (
	"runtime"
	"testing"
)

func TestTheUsualNumberComesBack(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for i, step := range []struct {
		on   bool
		want int
	}{{false, 3}, {true, 1}, {true, 1}, {false, 3}} {
		if Set(step.on); runtime.GOMAXPROCS(0) != step.want {
			t.Errorf("step %d leaves %d CPUs", i, runtime.GOMAXPROCS(0))
		}
	}
}
