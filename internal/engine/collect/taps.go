package collect

import (
	"probesh/internal/engine/calls"
	"probesh/internal/probe"
)

// Tap takes the hits of a probe that probesh arms for its own ends. They are in no
// window. It is called with the collector's lock held.
type Tap func(role probe.Role, tid int32, time int64)

// SetTap gives a probe's hits to a tap, or with nil stops doing so.
func (c *Collector) SetTap(key calls.Key, tap Tap) {
	c.With(func(in *Intake) {
		if in.taps == nil {
			in.taps = map[calls.Key]Tap{}
		}
		in.taps[key] = tap
	})
}

func (in *Intake) tap(hit *Hit) {
	if tap := in.taps[hit.Site.Probe]; tap != nil && !hit.Site.Silent {
		tap(hit.Site.Role, hit.Thread.tid, hit.Time)
	}
}
