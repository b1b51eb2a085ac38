package bpf

import (
	"cmp"

	"probesh/internal/engine"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// holdFor returns what all sites of a probe with over= have in common, if the kernel can judge
// its calls. If not, they are all sent, and the collector judges them.
func holdFor(p *engine.Probe, limits recipe.Limits) (hold recipe.Hold, ok bool) {
	const step = 256 // so that probes share their maps
	if p.Info.Over == 0 || !p.Info.OneReturn || p.Plan.Stack == probe.WholeStack {
		return hold, false
	}
	room := 0
	for _, s := range stepsOf(p) {
		if s.site.Repeats || s.site.Role != probe.Reset && s.Frame.Base == nil {
			return hold, false
		}
		if s.site.Role == probe.Entry {
			s.Hold.Step = recipe.HoldEntry
			room = max(room, s.Layout(p.Plan.Arch).Size+countStrings(s.Values)*(limits.StringBytes+2))
		}
	}
	hold = recipe.Hold{Over: p.Info.Over, TypicalEvery: p.Info.TypicalEvery, Room: (room + step - 1) / step * step}
	return hold, hold.Room <= recipe.MaxHoldRoom
}

func countStrings(values []probe.Fetch) (n int) {
	for _, value := range values {
		if value.Type.Kind == probe.String {
			n++
		}
	}
	return n
}

// addHolds gives each of a probe's steps its part in leaving fast calls in the kernel, if that
// is wanted and can be done. index is the probe's in its set.
func addHolds(steps []step, p *engine.Probe, index int, limits recipe.Limits) {
	timed := cmp.Or(p.Extends, p)
	hold, ok := holdFor(timed, limits)
	if !ok {
		return
	}
	hold.ProbeBase = int(timed.Key) - index
	for i := range steps {
		s := &steps[i]
		s.Hold, s.meaning.Held = hold, true
		switch s.site.Role {
		case probe.Entry:
			s.Hold.Step = recipe.HoldEntry
		case probe.Return:
			s.Hold.Step, s.Hold.OnlyHeld = recipe.HoldJudge, s.meaning.OnlyOpen
		default:
			s.Hold.Step = recipe.HoldDrop
		}
	}
}
