package collect

import "probesh/internal/engine/calls"

// AddCalls counts calls of a probe that records no events.
func (in *Intake) AddCalls(key calls.Key, n uint64) {
	p := in.probes.Get(key)
	if p == nil || p.removed {
		return
	}
	in.builder.AddCount(p.id, n)
	p.events, p.calls, in.counted = p.events+int(n), p.calls+int(n), in.counted+int(n)
}

// Sever notes that events may have been lost, after the watermark and a time, in
// unknown number.
func (in *Intake) Sever(after int64) {
	from := max(after, in.watermark)
	in.builder.Lose(from, from, 0)
}

// SetMoving begins or ends the time in which probes move to a source that can be kept. Each hit is
// then recorded by both, the new one first. A thread changes over at its first record
// from that, so no hit is missed or counted twice.
func (in *Intake) SetMoving(keys []calls.Key, moving bool) {
	for _, key := range keys {
		p := in.probes.Get(key)
		p.moved = nil
		if moving {
			p.moved = map[*Thread]bool{}
		}
	}
}

// changeOver takes the next hit of a moving probe, and says whether it counts.
func (p *probeState) changeOver(hit *Hit) bool {
	if !hit.Site.Keepable {
		return !p.moved[hit.Thread]
	}
	p.moved[hit.Thread] = true
	return true
}
