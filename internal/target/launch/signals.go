package launch

import (
	"os"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A signalSet has bit N set for signal N.
type signalSet uint64

// inheritable are the signals whose inherited disposition can still be seen
// when Go code first runs. The runtime has put its handler on all others, and
// execve turns a handler into the default.
var inheritable = [...]unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}

// ignoredAtStart must be read before main installs handlers. It is what makes
// `nohup probesh ...` shield the program too.
var ignoredAtStart = ignoredSignals()

// ForgetIgnoredSignals makes programs start with no signal ignored, whatever probesh started with.
func ForgetIgnoredSignals() { ignoredAtStart = 0 }

func ignoredSignals() signalSet {
	const ignore, maskSize = 1, 8
	var set signalSet
	for _, sig := range inheritable {
		var action struct{ handler, flags, restorer, mask uint64 }
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&action)),
			maskSize, 0, 0)
		if errno == 0 && action.handler == ignore {
			set |= 1 << sig
		}
	}
	return set
}

// ignoreOnly arranges that exactly these signals are ignored after execve.
func (set signalSet) ignoreOnly() {
	for _, sig := range inheritable {
		switch wanted, now := set&(1<<sig) != 0, ignoredAtStart&(1<<sig) != 0; {
		case wanted && !now:
			signal.Ignore(sig)
		case now && !wanted:
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
