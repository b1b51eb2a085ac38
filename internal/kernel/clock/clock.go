// Package clock reads the clock that stamps the kernel's records. Only the keeper
// uses it: the shell may run on another machine, and takes every time from there.
package clock

import "golang.org/x/sys/unix"

// Now reads CLOCK_MONOTONIC, in nanoseconds.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return now.Nano()
}
