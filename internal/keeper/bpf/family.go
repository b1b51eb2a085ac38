package bpf

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
)

// family is the traced processes. The keeper names the roots, which were launched or
// attached, and the kernel adds the threads and processes that descend from them.
type family struct {
	owner
	// roots has process ids. descendants has the addresses of the kernel's tasks: a new
	// task's id could be read only with knowledge of the kernel's structures.
	roots, descendants *ebpf.Map
	// missed counts the tasks for which descendants had no room.
	missed shared
	// namespace is the keeper's pid namespace, or nil if that is the host's.
	namespace *unix.Stat_t
	hooks     []link.Link

	mu     sync.Mutex
	living map[int32]*os.File // a pidfd for each root
}

const maxTasks = 1 << 16

// errMissedTasks is reported where events may be missing for want of room.
var errMissedTasks = fmt.Errorf("the traced programs have more than %d threads, and the rest are not traced", maxTasks)

func newFamily() (*family, error) {
	f := &family{living: map[int32]*os.File{}}
	if !procfs.InInitialPIDNamespace() {
		f.namespace = &unix.Stat_t{}
		f.err = unix.Stat("/proc/self/ns/pid", f.namespace)
	}
	f.roots = f.newHash("roots", 4, maxTasks/4)
	f.descendants = f.newHash("family", wordSize, maxTasks)
	f.missed = f.newShared("missed", wordSize)
	if f.err != nil {
		return nil, errors.Join(f.err, f.close())
	}
	return f, nil
}

// identify leaves the current thread's id at idsAt on the stack, and its process's in
// the 4 bytes after that. It jumps to unknown if the namespace has none for it.
func (f *family) identify(c *code, idsAt int, unknown label) {
	if f.namespace == nil {
		c.call(asm.FnGetCurrentPidTgid)
		c.store(asm.RFP, idsAt, asm.R0)
		return
	}
	const minorBits = 20 // in the kernel's own form of a device number
	c.constant(asm.R1, int64(unix.Major(f.namespace.Dev)<<minorBits|unix.Minor(f.namespace.Dev)))
	c.constant(asm.R2, int64(f.namespace.Ino))
	c.address(asm.R3, asm.RFP, idsAt)
	c.constant(asm.R4, wordSize)
	c.call(asm.FnGetNsCurrentPidTgid)
	c.jumpIf(asm.R0, asm.JNE, 0, unknown)
}

// jumpIfRoot follows identify.
func (f *family) jumpIfRoot(c *code, idsAt int, to label) {
	c.callOnMap(asm.FnMapLookupElem, f.roots, idsAt+4)
	c.jumpIf(asm.R0, asm.JNE, 0, to)
}

// jumpUnlessDescendant uses the word at keyAt on the stack.
func (f *family) jumpUnlessDescendant(c *code, keyAt int, to label) {
	c.call(asm.FnGetCurrentTask)
	c.store(asm.RFP, keyAt, asm.R0)
	c.callOnMap(asm.FnMapLookupElem, f.descendants, keyAt)
	c.jumpIf(asm.R0, asm.JEq, 0, to)
}

// onFork adds a new task if the one that makes it is traced.
func (f *family) onFork() asm.Instructions {
	const idsAt, keyAt, childArgument = -8, -16, wordSize
	var c code
	notRoot, traced, done := c.newLabel(), c.newLabel(), c.newLabel()
	c.load(asm.R6, asm.R1, childArgument)
	f.identify(&c, idsAt, notRoot)
	f.jumpIfRoot(&c, idsAt, traced)
	c.place(notRoot)
	f.jumpUnlessDescendant(&c, keyAt, done)
	c.place(traced)
	c.store(asm.RFP, keyAt, asm.R6)
	c.update(f.descendants, keyAt, keyAt, ebpf.UpdateAny)
	c.jumpIf(asm.R0, asm.JEq, 0, done)
	c.pointTo(asm.R2, f.missed)
	c.increment(asm.R2, 0)
	c.place(done)
	c.exit()
	return c.finish()
}

// onExit removes a task, before the kernel can give its address to another.
func (f *family) onExit() asm.Instructions {
	const keyAt = -8
	var c code
	c.call(asm.FnGetCurrentTask)
	c.store(asm.RFP, keyAt, asm.R0)
	c.callOnMap(asm.FnMapDeleteElem, f.descendants, keyAt)
	c.exit()
	return c.finish()
}

// followForks makes the kernel add descendants from now on.
func (f *family) followForks() error {
	if f.hooks != nil {
		return nil
	}
	onExit := f.newProgram(ebpf.ProgramSpec{Name: "exit", Type: ebpf.RawTracepoint, Instructions: f.onExit()})
	onFork := f.newProgram(ebpf.ProgramSpec{Name: "fork", Type: ebpf.RawTracepoint, Instructions: f.onFork()})
	if f.err != nil {
		return f.err
	}
	exits, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: "sched_process_exit", Program: onExit})
	if err != nil {
		return fmt.Errorf("cannot follow the ends of processes: %w", err)
	}
	forks, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: "sched_process_fork", Program: onFork})
	if err != nil {
		return errors.Join(fmt.Errorf("cannot follow new processes: %w", err), exits.Close())
	}
	f.hooks = []link.Link{forks, exits}
	return nil
}

// takeHooks returns the links that follow forks, for the caller to close.
func (f *family) takeHooks() []link.Link {
	hooks := f.hooks
	f.hooks = nil
	return hooks
}

// addRoot traces a process until it ends. It reports false if it did already.
func (f *family) addRoot(pid int32) (added bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.living[pid] != nil {
		return false, nil
	}
	fd, err := unix.PidfdOpen(int(pid), unix.PIDFD_NONBLOCK)
	if err != nil {
		return false, err
	}
	process := os.NewFile(uintptr(fd), "pidfd")
	if err := f.roots.Put(pid, uint64(0)); err != nil {
		return false, errors.Join(err, process.Close())
	}
	f.living[pid] = process
	go f.removeWhenEnded(pid, process)
	return true, nil
}

// removeWhenEnded keeps a later process with the same id from being traced.
func (f *family) removeWhenEnded(pid int32, process *os.File) {
	connection, _ := process.SyscallConn() // which fails only for a nil file
	_ = connection.Read(hasEnded)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.living[pid] == process {
		delete(f.living, pid)
		_ = f.roots.Delete(pid)
		_ = process.Close()
	}
}

func hasEnded(pidfd uintptr) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
	return ready > 0
}

func (f *family) livingRoots() (pids []int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pid := range f.living {
		pids = append(pids, pid)
	}
	return pids
}

func (f *family) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, process := range f.living {
		_ = process.Close()
	}
	clear(f.living)
	return errors.Join(closeLinks(f.takeHooks()), f.owner.close())
}
