package doctor

import (
	"os"
	"reflect"
	"runtime"
	"time"
)

// SubjectArg is the hidden argument that makes the probesh binary the program
// that the doctor traces, so that no other need be installed.
const SubjectArg = "--internal-subject"

const (
	foreverArg   = "forever"
	relayArg     = "relay"
	subjectCalls = 3
)

// nameOf returns the name of the symbol of one of the subject's functions.
func nameOf[F func(int) int | func() int](function F) string {
	return runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
}

// SubjectMain calls beat a few times, or until it is stopped.
func SubjectMain() int {
	if os.Args[len(os.Args)-1] == relayArg {
		return relay()
	}
	forever := os.Args[len(os.Args)-1] == foreverArg
	for n := 1; n <= subjectCalls || forever; n++ {
		if pulse(n) != 2*n+1 {
			return 1
		}
		if forever {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return 0
}

//go:noinline
func pulse(n int) int { return beat(n) + 1 }

// beat calls nothing, so the Go runtime never meets a return probe's address on
// the stack, and the kernel's own return probes can be tried on it.
//
//go:noinline
func beat(n int) int { return 2 * n }

// unused is never called.
func unused(n int) int { return 3 * n }
