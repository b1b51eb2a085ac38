package collect

import (
	"probesh/internal/engine/calls"
	"probesh/internal/engine/stacks"
	"probesh/internal/trace"
)

// Tap is told of each hit of a probe. It must keep no part of the hit.
type Tap func(in *Intake, hit *Hit)

// SetTap gives a probe's hits to a tap, or with nil stops doing so. Those of a probe that has
// been added are stored as well.
func (in *Intake) SetTap(key calls.Key, tap Tap) {
	if p := in.probes.Get(key); p != nil {
		p.tap = tap
	} else if tap == nil {
		delete(in.taps, key)
	} else {
		in.taps[key] = tap
	}
}

func (tap Tap) tell(in *Intake, hit *Hit) {
	if tap != nil && !hit.Site.Silent {
		tap(in, hit)
	}
}

// Who returns the thread that made a hit.
func (hit *Hit) Who() trace.Thread {
	return trace.Thread{PID: hit.Thread.Image.PID, TID: hit.Thread.tid, Comm: hit.Thread.Comm}
}

// StackOf makes a stack of return addresses that a hit has recorded; see stacks.Unwinder.Follow.
// It lets go of the lock meanwhile.
func (in *Intake) StackOf(hit *Hit, addresses []uint64, whole bool) *stacks.Chain {
	in.tellPreferred()
	process := in.space.enter(hit.Thread)
	in.Unlocked(hit.Time, func() { in.unwinder.Follow(addresses, whole, process) })
	in.lookUp(hit.Thread)
	return in.unwinder.Shared()
}
