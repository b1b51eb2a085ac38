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
	// missed counts the new tasks that could not be put into descendants.
	missed shared
	// namespace is the keeper's pid namespace, or nil if that is the host's.
	namespace *unix.Stat_t

	mu     sync.Mutex
	living map[int32]*os.File // a pidfd for each root
	// births and deaths keep descendants up to date, or are nil.
	births, deaths *hook
}

const maxTasks = 1 << 16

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

// onBirth adds a new task if the one that made it is traced. Otherwise it removes the
// task's address, which an earlier task may have left behind.
func (f *family) onBirth() asm.Instructions {
	const idsAt, keyAt = -8, -16
	var c code
	notRoot, traced, stranger := c.newLabel(), c.newLabel(), c.newLabel()
	c.load(asm.R6, asm.R1, 0)
	f.identify(&c, idsAt, notRoot)
	f.jumpIfRoot(&c, idsAt, traced)
	c.place(notRoot)
	f.jumpUnlessDescendant(&c, keyAt, stranger)

	c.place(traced)
	c.store(asm.RFP, keyAt, asm.R6)
	c.update(f.descendants, keyAt, keyAt, ebpf.UpdateAny)
	c.unless(asm.R0, asm.JEq, 0, func() {
		c.pointTo(asm.R2, f.missed)
		c.increment(asm.R2, 0)
	})
	c.exit()

	c.place(stranger)
	f.removeAndExit(&c, asm.R6)
	return c.finish()
}

// onDeath only makes room, so no harm comes of a run that the kernel skips.
func (f *family) onDeath() asm.Instructions {
	var c code
	c.load(asm.R6, asm.R1, 0)
	f.removeAndExit(&c, asm.R6)
	return c.finish()
}

func (f *family) removeAndExit(c *code, task asm.Register) {
	const keyAt = -8
	c.store(asm.RFP, keyAt, task)
	c.callOnMap(asm.FnMapDeleteElem, f.descendants, keyAt)
	c.exit()
}

// followForks makes the kernel add descendants from now on.
//
// The parent reaches sched_wakeup_new before the new task can run, and with interrupts off.
// At sched_process_fork they are on, and a hook there is skipped for some tasks.
func (f *family) followForks() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.deaths == nil {
		f.deaths = f.newHook("sched_process_free", f.onDeath())
	}
	if f.births == nil {
		f.births = f.newHook("sched_wakeup_new", f.onBirth())
	}
	return f.err
}

// stopFollowingForks undoes followForks.
func (f *family) stopFollowingForks() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var attached []link.Link
	for _, h := range []*hook{f.births, f.deaths} {
		if h != nil {
			attached = append(attached, h.link)
		}
	}
	f.births, f.deaths = nil, nil
	return closeLinks(attached)
}

// checkComplete fails if a task that should be traced is not. Nothing tells how many
// events that has cost, so no figure can be trusted.
func (f *family) checkComplete() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if missed := f.missed.word(0).Swap(0); missed > 0 {
		return fmt.Errorf("%d new threads are not traced, for lack of memory or because there are more than %d; "+
			"use --engine ftrace", missed, maxTasks)
	}
	if f.births == nil {
		return nil
	}
	skipped, err := f.births.takeSkipped()
	if skipped > 0 {
		return fmt.Errorf("the kernel did not tell of %d new threads, which are not traced; use --engine ftrace", skipped)
	}
	return err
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
	err := f.stopFollowingForks()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, process := range f.living {
		_ = process.Close()
	}
	clear(f.living)
	return errors.Join(err, f.owner.close())
}
