package collect

import (
	"cmp"
	"maps"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/stacks"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// thread is what the collector remembers between a thread's records.
type thread struct {
	// Thread is nil when it must be looked up again.
	*census.Thread
	tid   int32
	gate  bool
	ended bool

	// id is the thread's number in the builder, for one task, if interned is set.
	id       trace.ThreadID
	task     uint64
	interned bool

	// preferred are the sites whose Spare record is still to come.
	preferred []siteKey
	// callers has the return address of each frame that has a return probe.
	callers map[uint64]uint64
	// moved has the sets of events that this thread has left for their successors.
	moved []*Batch
}

type siteKey struct {
	probe schema.Key
	site  int
}

// call identifies a call in progress. A goroutine's belongs to its process.
type call struct {
	probe       schema.Key
	owner       int32
	task, frame uint64
}

// openCall is what is remembered of a call. Tail calls can open one frame
// several times.
type openCall struct {
	times  int32
	caller uint64 // its return address, or 0
	// pastLoop says that it cannot reach its entry again.
	pastLoop bool
}

// isAbandoned says whether the frame now has another caller: an exception or a
// longjmp has ended the call that was open there. An address outside any file
// shows nothing, as it may be the trampoline of a return probe.
func (t *thread) isAbandoned(open openCall, caller uint64) bool {
	if open.caller == caller || open.caller == 0 || caller == 0 {
		return false
	}
	_, known := t.Image.CodeAt(open.caller)
	_, stillKnown := t.Image.CodeAt(caller)
	return known && stillKnown
}

func (c *Collector) threadOf(s *stream, tid int32) *thread {
	t := s.thread
	if t == nil || t.tid != tid || t.ended {
		if t = c.threads[tid]; t == nil {
			t = &thread{tid: tid}
			c.threads[tid] = t
		}
		s.thread = t
		c.turn++
	}
	if t.Thread == nil {
		t.Thread, t.interned = c.census.Thread(tid), false
		t.gate = c.census.IsGate(t.Image.PID)
	}
	return t
}

func (c *Collector) apply(r *sideband.Record) {
	c.census.Apply(r)
	t := c.threads[r.TID]
	switch {
	case r.Kind == sideband.Lost:
		c.lookThreadsUpAgain()
	case r.Kind == sideband.Rename && t != nil:
		t.Thread = nil
	case r.Kind == sideband.Fork, r.Kind == sideband.Exec, r.Kind == sideband.Exit:
		if t != nil {
			t.ended = true
			delete(c.threads, r.TID)
		}
		// A forked child returns through its parent's pending return probes.
		if parent := c.threads[r.ParentTID]; r.Kind == sideband.Fork && r.PID == r.TID && parent != nil && parent.callers != nil {
			c.threads[r.TID] = &thread{tid: r.TID, callers: maps.Clone(parent.callers)}
		}
	}
}

func (c *Collector) lookThreadsUpAgain() {
	for _, t := range c.threads {
		t.Thread = nil
	}
}

func (t *thread) intern(builder *trace.Builder, task uint64) trace.ThreadID {
	if !t.interned || t.task != task {
		t.id, t.task, t.interned = builder.Thread(trace.Thread{PID: t.Image.PID, TID: t.tid, Comm: t.Comm, Task: task}), task, true
	}
	return t.id
}

// isRepeat says whether a record is the Spare of one that has been seen.
func (t *thread) isRepeat(slot *schema.Slot) bool {
	key := siteKey{slot.Probe, slot.Site}
	i := slices.Index(t.preferred, key)
	switch {
	case slot.Use == schema.Preferred && i < 0:
		t.preferred = append(t.preferred, key)
	case slot.Use == schema.Spare && i >= 0:
		t.preferred = slices.Delete(t.preferred, i, i+1)
		return true
	}
	return false
}

// noteCaller ignores an address outside any file: after a tail call, that is
// the kernel's trampoline, and the caller noted before it still stands.
func (t *thread) noteCaller(frame, address uint64) {
	if _, known := t.callers[frame]; known {
		if _, inFile := t.Image.CodeAt(address); !inFile {
			return
		}
	}
	if t.callers == nil {
		t.callers = map[uint64]uint64{}
	}
	t.callers[frame] = address
}

// MappingAt implements stacks.AddressSpace.
func (t *thread) MappingAt(address uint64) (stacks.Mapping, bool) {
	m, ok := t.Image.CodeAt(address)
	if !ok {
		return stacks.Mapping{}, false
	}
	return stacks.Mapping{Start: m.Start, End: m.End, Offset: m.Offset, Path: m.Path, Inode: m.File.Inode}, true
}

// ReturnAddress implements stacks.AddressSpace.
func (t *thread) ReturnAddress(frame uint64) (uint64, bool) {
	address, ok := t.callers[frame]
	return address, ok
}

func (t *thread) callAt(slot *schema.Slot, task, frame uint64) call {
	if task != 0 {
		return call{slot.Probe, t.Image.PID, task, frame}
	}
	return call{slot.Probe, t.tid, task, frame}
}

// reset keeps the call open, since it may yet return.
func (c *Collector) reset(key call) {
	if open, ok := c.calls[key]; ok {
		open.pastLoop = true
		c.calls[key] = open
	}
}

// pair keeps the open calls up to date, and says whether the record stands.
func (c *Collector) pair(t *thread, slot *schema.Slot, task, frame, caller uint64) bool {
	key := t.callAt(slot, task, frame)
	open := c.calls[key]
	if t.isAbandoned(open, caller) || slot.Opens && slot.Repeats && open.pastLoop {
		open = openCall{}
	}
	switch {
	case slot.Opens && slot.Repeats && open.times > 0:
		return false
	case slot.Opens:
		c.calls[key] = openCall{times: open.times + 1, caller: cmp.Or(open.caller, caller)}
	case open.times > 1:
		c.calls[key] = openCall{times: open.times - 1, caller: open.caller}
	default:
		delete(c.calls, key)
		return open.times == 1 || !slot.OnlyOpen
	}
	return true
}
