// Package onecpu has this process run its Go code on one CPU at a time. A process that wakes
// often to do little then uses half the time: the runtime wakes no threads to look for work.
package onecpu

import (
	"runtime"
	"sync"
)

var (
	mu sync.Mutex
	// usual is GOMAXPROCS as it was before, or 0 while it is so.
	usual int
)

// Set turns it on or off.
func Set(on bool) {
	mu.Lock()
	defer mu.Unlock()
	switch {
	case on && usual == 0:
		usual = runtime.GOMAXPROCS(1)
	case !on && usual != 0:
		runtime.GOMAXPROCS(usual)
		usual = 0
	}
}
