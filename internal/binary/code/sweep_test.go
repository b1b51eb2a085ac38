//go:build sweep

package code

import (
	"flag"
	"testing"
)

// TestSweep compares the files named after -args with objdump.
func TestSweep(t *testing.T) {
	if flag.NArg() == 0 {
		t.Fatal("name the files to compare after -args")
	}
	for _, path := range flag.Args() {
		if compareWithObjdump(t, path).instructions == 0 {
			t.Errorf("%s has nothing to compare", path)
		}
	}
}
