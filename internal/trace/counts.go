package trace

import "slices"

// JoinCounts returns a trace with the counts, losses and verdicts of two, but none of
// their events. The earlier may be nil.
func JoinCounts(earlier, read *Trace) *Trace {
	j := newJoiner()
	parts := []*Trace{earlier, read}
	if earlier == nil {
		parts = parts[1:]
	}
	j.window = parts[0].window
	for _, part := range parts {
		j.extendWindow(part)
		j.copyEvents(part, Events{store: part.store})
		for _, g := range part.store.groups {
			j.store.byName[g.name].unrecorded += part.Count(Named(g.name))
		}
	}
	j.store.gaps = mergeGaps(j.store.gaps)
	return j.Finish(j.window, verdictsOf(read, j.store))
}

// verdictsOf answers for another store's probes from a trace, by their names.
func verdictsOf(t *Trace, other *store) func(ProbeID) Verdict {
	return func(id ProbeID) Verdict { return t.Verdict(other.probes[id].Name) }
}

// mergeGaps makes at most two gaps of many: a pause as long as all the pauses, and a loss around all the losses.
func mergeGaps(gaps []Gap) []Gap {
	var pause, loss Gap
	for _, g := range gaps {
		switch {
		case g.Lost == 0 && pause == Gap{}:
			pause = g
		case g.Lost == 0:
			pause.To += g.To - g.From
		case loss == Gap{}:
			loss = g
		default:
			loss = Gap{min(loss.From, g.From), max(loss.To, g.To), loss.Lost + g.Lost, loss.AtLeast || g.AtLeast}
		}
	}
	return slices.DeleteFunc([]Gap{pause, loss}, func(g Gap) bool { return g == Gap{} })
}

// AsTruncated returns the same trace, marked as having stopped at the memory limit.
func (t *Trace) AsTruncated() *Trace {
	marked := *t
	marked.window.Truncated = true
	return &marked
}
