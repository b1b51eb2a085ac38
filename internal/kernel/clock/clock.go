// Package clock reads the clock that stamps the kernel's records. Only the keeper
// uses it: the shell may run on another machine, and takes every time from there.
package clock

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the machine's CLOCK_MONOTONIC, in nanoseconds.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return now.Nano() - namespaceOffset()
}

// namespaceOffset is how far this process's time namespace sets its clock ahead. The
// kernel's records have no such offset.
var namespaceOffset = sync.OnceValue(func() int64 {
	text, _ := os.ReadFile("/proc/self/timens_offsets") // a kernel that lacks it has no such namespaces
	for line := range strings.Lines(string(text)) {
		var seconds, nanoseconds int64
		if _, err := fmt.Sscanf(line, "monotonic %d %d", &seconds, &nanoseconds); err == nil {
			return seconds*int64(time.Second) + nanoseconds
		}
	}
	return 0
})
