package collect

import (
	"probesh/internal/engine/calls"
	"probesh/internal/probe"
)

// Tap is told of each hit of a probe. It is called with the collector's lock held.
type Tap func(role probe.Role, tid int32, time int64)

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

func (tap Tap) tell(hit *Hit) {
	if tap != nil && !hit.Site.Silent {
		tap(hit.Site.Role, hit.Thread.tid, hit.Time)
	}
}
