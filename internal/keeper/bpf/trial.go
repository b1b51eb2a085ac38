package bpf

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"sync"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/kernel/procfs"
	"probesh/internal/probe"
)

// trialProgram is never closed. Freeing a program makes the next link slow to close.
var trialProgram owner

// Try says why the kernel lacks what the engine needs, or returns nil. It places no
// breakpoint, and takes well under a millisecond.
var Try = sync.OnceValue(func() error {
	var c code
	c.move(contextReg, asm.R1)
	c.address(asm.R1, asm.RFP, numberAt)
	c.constant(asm.R2, 1)
	c.constant(asm.R3, 0)
	c.call(asm.FnCopyFromUser)
	c.move(asm.R1, contextReg)
	c.call(asm.FnGetFuncIp)
	c.exit()
	program := trialProgram.newProgram(uprobeProgram(c.finish()))
	if err := trialProgram.err; errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return errors.New("this kernel, or its container, does not let root load BPF programs")
	} else if err != nil {
		return errNoLinks
	}
	// A kernel that has such links gets as far as seeing that this is no regular file.
	folder, err := link.OpenExecutable("/")
	if err == nil {
		_, err = folder.UprobeMulti(nil, program, &link.UprobeMultiOptions{Addresses: []uint64{1}})
	}
	if !errors.Is(err, unix.EBADF) {
		return errNoLinks
	}
	return nil
})

var errNoLinks = errors.New("this kernel has no uprobe_multi links, which came with Linux 6.6")

// Prove traces a function of the keeper's own, and says what went wrong, if anything did.
func Prove() error { return prove(false) }

// narrowsToProcess says whether a link for one process sees all of its threads, as the
// first kernels with such links did not.
var narrowsToProcess = sync.OnceValue(func() bool { return prove(true) == nil })

// beat is the function that a proof traces. Each architecture can probe its first instruction.
//
//go:noinline
func beat(n int64) int64 { return n + 1 }

func prove(narrow bool) (err error) {
	offset, err := ownOffset(uint64(reflect.ValueOf(beat).Pointer()))
	if err != nil {
		return err
	}
	t, err := New()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	t.alone, t.narrow = true, narrow
	if err := t.Follow(int32(os.Getpid()), false); err != nil {
		return err
	}
	firstArgument := probe.Fetch{Value: probe.InRegister(0), Type: probe.Type{Size: wordSize}} // on both architectures
	r := recipe.Recipe{Counts: true, Values: []probe.Fetch{firstArgument}}
	set := recipe.Set{
		Recipes: []recipe.Recipe{r}, Sites: []recipe.Site{{Offset: offset}}, Probes: 1,
		Limits: recipe.Limits{StringBytes: 1, StackKB: 1}, BufferKB: 1,
	}
	if _, err := t.Arm(set, map[int]string{0: "/proc/self/exe"}, false); err != nil {
		return err
	}
	const token = 0x5eed
	inAnotherThread(func() { _ = beat(token) })
	_, data, err := t.Read(make([]byte, smallestPage), 1)
	layout := r.Layout(elffile.HostArch)
	if len(data) < recipe.RingHeaderSize+layout.Size || recipe.Word(data[recipe.RingHeaderSize:], layout.Values) != token {
		return errors.New("a probe on probesh's own code recorded nothing")
	}
	return err
}

// inAnotherThread calls f in a thread that is not the process's first.
func inAnotherThread(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if unix.Gettid() != os.Getpid() {
		f()
		return
	}
	var group sync.WaitGroup
	group.Go(f)
	group.Wait()
}

// ownOffset returns the file offset of an address in the keeper's code.
func ownOffset(address uint64) (uint64, error) {
	mappings, err := procfs.Mappings(int32(os.Getpid()))
	for _, m := range mappings {
		if m.Start <= address && address < m.End {
			return address - m.Start + m.Offset, nil
		}
	}
	return 0, errors.Join(err, fmt.Errorf("the keeper's own code, at %#x, is in no file", address))
}
