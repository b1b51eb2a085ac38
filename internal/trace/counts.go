package trace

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
	j.store.gaps = mergeLosses(j.store.gaps)
	return j.Finish(j.window, verdictsOf(read, j.store))
}

// verdictsOf answers for another store's probes from a trace, by their names.
func verdictsOf(t *Trace, other *store) func(ProbeID) Verdict {
	return func(id ProbeID) Verdict { return t.Verdict(other.probes[id].Name) }
}

// mergeLosses makes one gap of many.
func mergeLosses(gaps []Gap) []Gap {
	if len(gaps) == 0 {
		return nil
	}
	all := gaps[0]
	for _, g := range gaps[1:] {
		all = Gap{min(all.From, g.From), max(all.To, g.To), all.Lost + g.Lost, all.AtLeast || g.AtLeast}
	}
	return []Gap{all}
}

// AsTruncated returns the same trace, marked as having stopped at the memory limit.
func (t *Trace) AsTruncated() *Trace {
	marked := *t
	marked.window.Truncated = true
	return &marked
}
