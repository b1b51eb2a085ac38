package overhead

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SubjectArg is the hidden argument that makes probesh the program that is timed.
const SubjectArg = "--internal-overhead"

// The function leaves holds a leaf for each kind: a function of two instructions
// and a return, in leafSize bytes. The second, at leafEnd, is a jump to the return.
const (
	leavesName = "probesh/internal/session/overhead.leaves"
	leafSize   = 16
	leafEnd    = 4
)

// rounds is how often each leaf is called.
const rounds = 200

// exercise calls the leaf at an offset in leaves so many times, on a stack of its own.
func exercise(offset, times int, stack uintptr)

// SubjectMain calls each leaf in turn. A probe that copies the stack reads until
// its memory ends, so the leaves run on one that is as deep as a usual thread's.
func SubjectMain() int {
	const usualDepth = 4096
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 3*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil || unix.Mprotect(memory[2*page:], unix.PROT_NONE) != nil {
		return 1
	}
	clear(memory[:2*page])
	for k := range int(kinds) {
		exercise(k*leafSize, rounds, uintptr(unsafe.Pointer(&memory[2*page-usualDepth])))
	}
	return 0
}

//nolint:unused // exercise calls into it
func leaves()
