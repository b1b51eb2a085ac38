package doctor

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// The names of the subject's threads as it relays.
const waiterName, workerName = "waiter", "worker"

// relay has one thread wait on a pipe, twice, while another works and then writes to it.
func relay() int {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return 1
	}
	nameThread(waiterName)
	for range 2 {
		go func() {
			nameThread(workerName)
			_, _ = unix.Write(ends[1], []byte{byte(work())}) // or the trial gives up waiting
		}()
		if _, err := unix.Read(ends[0], make([]byte, 1)); err != nil {
			return 1
		}
	}
	return 0
}

// nameThread gives the goroutine a thread of its own.
func nameThread(name string) {
	runtime.LockOSThread()
	_ = os.WriteFile("/proc/thread-self/comm", []byte(name), 0) // or the trial says what it has seen
}

// work uses enough CPU time for some samples, even on a machine that can afford few.
//
//go:noinline
func work() (sum int) {
	used := func() int64 {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // which every kernel has
		return now.Nano()
	}
	for end := used() + int64(150*time.Millisecond); used() < end; {
		for n := range 10_000 {
			sum += beat(n)
		}
	}
	return sum
}
