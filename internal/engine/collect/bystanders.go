package collect

import (
	"probesh/internal/engine/census"
	"probesh/internal/engine/stacks"
)

// These serve a source that hears of every thread of the machine. The collector remembers
// nothing of a thread for their sake.

// Identify returns what the census has of a thread, and whether it is traced.
func (in *Intake) Identify(tid int32) (thread *census.Thread, isTraced bool) {
	thread = in.census.Thread(tid)
	return thread, thread.Image.Traced() && !in.census.LeavesOut(thread.Image) && !in.census.IsGate(thread.Image.PID)
}

// UnwindShared is Unwind for a stack that outlasts the window. The sample may be older than now.
func (in *Intake) UnwindShared(known *census.Thread, tid int32, sample *stacks.Sample, now int64) *stacks.Chain {
	thread := Thread{Thread: known, tid: tid}
	if probed := in.threads[tid]; probed != nil {
		thread.callers = probed.callers
	}
	in.tellPreferred()
	process := in.space.enter(&thread)
	sample.Time = now
	in.Unlocked(now, func() { in.unwinder.Unwind(*sample, process) })
	return in.unwinder.Shared()
}

// ForgetStacks lets go of what has been worked out about the addresses of processes. It is for
// the callers of UnwindShared.
func (in *Intake) ForgetStacks() { in.unwinder.Forget() }

// NoteFull says that something has found no room in the window. It may let go of the lock.
func (in *Intake) NoteFull(now int64) {
	if in.dropped == 0 && in.IsFull() {
		in.drop(&Hit{Time: now})
	}
}

// AddDebugPlace names the frames of stacks by a debug file, a package or a folder of those, where that has theirs.
func (c *Collector) AddDebugPlace(place string) {
	if place != "" {
		c.With(func(in *Intake) { in.debugPlaces = append(in.debugPlaces, place) })
	}
}
