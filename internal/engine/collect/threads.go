package collect

import (
	"iter"
	"maps"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/engine/stacks"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// Thread is what the collector remembers between a thread's records.
type Thread struct {
	// Thread is nil when it must be looked up again.
	*census.Thread
	tid int32
	// isGate says that it is a launch that has not yet begun its program.
	isGate bool
	// isLeftOut says that only probes of every process record it; see census.LeavesOut.
	isLeftOut bool
	ended     bool

	// id is the thread's number in the builder, for one task, if interned is set.
	id       trace.ThreadID
	task     uint64
	interned bool

	// callers has the return address of each frame that has a return probe.
	callers map[uint64]uint64
}

// Thread finds the thread of a record. last is that of the source's previous
// record, which the next one usually shares, or nil.
func (in *Intake) Thread(tid int32, last *Thread) *Thread {
	if last != nil && last.tid == tid && !last.ended && last.Thread != nil {
		return last
	}
	return in.findThread(tid)
}

// HasThread says whether a living thread has had a record.
func (in *Intake) HasThread(tid int32) bool { return in.threads[tid] != nil || tid == in.lastEnded }

// HitThreads yields the living threads that have had a record.
func (in *Intake) HitThreads() iter.Seq[int32] { return maps.Keys(in.threads) }

// IsTraced says whether a thread is in a launched or attached process, or a descendant of one.
func (in *Intake) IsTraced(tid int32) bool { return in.census.Thread(tid).Image.Traced() }

func (in *Intake) findThread(tid int32) *Thread {
	t := in.threads[tid]
	if t == nil {
		t = &Thread{tid: tid}
		in.threads[tid] = t
	}
	in.lookUp(t)
	return t
}

func (in *Intake) lookUp(t *Thread) {
	if t.Thread == nil {
		t.Thread, t.interned = in.census.Thread(t.tid), false
		t.isGate, t.isLeftOut = in.census.IsGate(t.Image.PID), in.census.LeavesOut(t.Image)
	}
}

func (in *Intake) lookThreadsUpAgain() {
	for _, t := range in.threads {
		t.Thread = nil
	}
}

// apply takes the next record of the side band.
func (in *Intake) apply(r *sideband.Record) {
	in.census.Apply(r)
	t := in.threads[r.TID]
	switch r.Kind {
	case sideband.Lost:
		in.lookThreadsUpAgain()
	case sideband.Rename, sideband.Introduce:
		if t != nil {
			t.Thread = nil
		}
	case sideband.Fork, sideband.Exec, sideband.Exit:
		if t != nil {
			t.ended, in.lastEnded = true, r.TID
			delete(in.threads, r.TID)
		}
		if r.Kind != sideband.Exit && r.PID == r.TID && in.recordedPIDs[r.PID] {
			delete(in.recordedPIDs, r.PID)
			in.builder.AddRestart(trace.Restart{Time: r.Time, PID: r.PID, Exec: r.Kind == sideband.Exec})
		}
		if r.Kind == sideband.Fork && r.PID == r.TID {
			in.inheritCallers(r.TID, in.threads[r.ParentTID])
		}
	}
}

// inheritCallers is for a forked child, which returns through its parent's pending
// return probes.
func (in *Intake) inheritCallers(child int32, parent *Thread) {
	if parent != nil && parent.callers != nil {
		in.threads[child] = &Thread{tid: child, callers: maps.Clone(parent.callers)}
	}
}

// idIn returns the number that the window has for the thread, as it runs a task that a probe saw.
func (t *Thread) idIn(in *Intake, task uint64, p *probeState) trace.ThreadID {
	if !t.interned || t.task != task {
		t.intern(in.builder, task, p.finish.Goroutines)
		in.recordedPIDs[t.Image.PID] = true
	}
	return t.id
}

func (t *Thread) intern(builder *trace.Builder, task uint64, isGoroutineID bool) {
	thread := trace.Thread{PID: t.Image.PID, TID: t.tid, Comm: t.Comm, Task: task}
	if isGoroutineID {
		thread.Goroutine = task
	}
	t.id = builder.Thread(thread)
	t.task, t.interned = task, true
}

// TID implements calls.Thread.
func (t *Thread) TID() int32 { return t.tid }

// InFile implements calls.Thread.
func (t *Thread) InFile(address uint64) bool {
	_, ok := t.Image.CodeAt(address)
	return ok
}

// noteCaller ignores an address outside any file: after a tail call, that is
// the kernel's trampoline, and the caller noted before it still stands.
func (t *Thread) noteCaller(frame, address uint64) {
	if _, known := t.callers[frame]; known && !t.InFile(address) {
		return
	}
	if t.callers == nil {
		t.callers = map[uint64]uint64{}
	}
	t.callers[frame] = address
}

// addressSpace is a stacks.AddressSpace that can be used without the lock: the image is
// a copy, and only the goroutine that unwinds changes the callers.
type addressSpace struct {
	image   census.Image
	callers map[uint64]uint64
}

// enter makes this the address space of a thread, and returns its process.
func (a *addressSpace) enter(t *Thread) stacks.Process {
	a.image, a.callers = *t.Image, t.callers
	process := stacks.Process{AddressSpace: a, PID: a.image.PID, Complete: a.image.Complete}
	if n := len(a.image.Mappings); n > 0 {
		// Every change puts a new element last, and a forked child shares its parent's until then.
		process.Layout = &a.image.Mappings[n-1]
	}
	return process
}

func (a *addressSpace) MappingAt(address uint64) (stacks.Mapping, bool) {
	m, ok := a.image.CodeAt(address)
	if !ok {
		return stacks.Mapping{}, false
	}
	return stacks.Mapping{Start: m.Start, End: m.End, Offset: m.Offset, Path: m.Path, Inode: m.File.Inode}, true
}

func (a *addressSpace) DumpPath() string {
	for _, m := range slices.Backward(a.image.Mappings) {
		if m.Executable && stacks.IsDump(m.Path) {
			return m.Path
		}
	}
	return ""
}

func (a *addressSpace) ReturnAddress(frame uint64) (uint64, bool) {
	address, ok := a.callers[frame]
	return address, ok
}
