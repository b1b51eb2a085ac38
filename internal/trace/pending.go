package trace

import "slices"

// Pending returns a trace, with the same window, of only the entries whose
// calls may still return. Joined to the trace that follows, it yields the spans
// that cross the seam, without the cost of joining everything so far.
func (t *Trace) Pending() *Trace {
	var rows []uint32
	for _, g := range t.store.groups {
		if g.calls > 0 && t.store.probes[g.latest].Returns && !t.window.Truncated {
			rows = t.appendPending(rows, g)
		}
	}
	slices.Sort(rows)
	j := newJoiner()
	j.window = Window{Start: t.window.Start, End: t.window.End, Imported: t.window.Imported, Origin: t.window.Origin}
	j.copyEvents(t, Events{store: t.store, rows: rows, n: len(rows)})
	return j.finish()
}

func (t *Trace) appendPending(rows []uint32, g *group) []uint32 {
	// The kernel keeps no more returns pending in a thread. Of a longer run in
	// one frame, as a loop that catches exceptions leaves, the rest are dead.
	const longestTailChain = 64

	p := t.store.pairCalls(t.Events(Named(g.name)), 0)
	clearSince := p.gaps.advance(t.window.End + 1)
	for _, open := range p.open.all {
		open.dropVacated()
		for i, call := range open.stack {
			later := i + longestTailChain
			dead := call.frame != 0 && later < len(open.stack) && open.stack[later].frame == call.frame
			if row := p.calls[call.index].entry; !dead && t.store.rows.time(int(row)) >= clearSince {
				rows = append(rows, row)
			}
		}
	}
	return rows
}
