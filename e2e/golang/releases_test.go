//go:build releases

package golang

import (
	"os"
	"strings"
	"testing"
	"time"
)

// TestReleases builds the server with each release that $GO_RELEASES lists. It compares times
// too, so it wants a quiet machine.
func TestReleases(t *testing.T) {
	releases := strings.Fields(os.Getenv("GO_RELEASES"))
	if len(releases) == 0 {
		t.Fatal("$GO_RELEASES lists none; use make test-go")
	}
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			paths := append([]string{"/syscall"}, plantedPaths()...)
			calls, truths := run(t, "bpf", buildServer(t, "GOTOOLCHAIN=go"+release), paths)
			checkClose(t, paths[0], timeOf(calls[0], "sleep"), int64(20*time.Millisecond))
			calls, truths = calls[1:], truths[1:]
			checkPlants(t, calls, truths)
			for i, p := range plants {
				if p.runtimeReason != "" {
					checkClose(t, p.path, timeOf(calls[i], p.reason), truths[i].parked[p.runtimeReason])
				}
			}
		})
	}
}

func timeOf(c call, reason string) (ns int64) {
	for _, each := range c.Causes {
		if each.Reason == reason {
			ns += each.NS
		}
	}
	return ns
}

func checkClose(t *testing.T, path string, got, want int64) {
	t.Logf("%s: %v, against %v", path, time.Duration(got), time.Duration(want))
	if off := got - want; max(off, -off) > want/20 {
		t.Errorf("%s is off by more than a twentieth", path)
	}
}
