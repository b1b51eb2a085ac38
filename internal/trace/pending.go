package trace

import "slices"

// Pending returns a trace, with the same window, of only the entries whose
// calls may still return. Joined to the trace that follows, it yields the spans
// that cross the seam, without the cost of joining everything so far.
func (t *Trace) Pending() *Trace {
	rows := t.openCalls().active
	j := newJoiner()
	j.window = Window{Start: t.window.Start, End: t.window.End, Imported: t.window.Imported, Origin: t.window.Origin}
	j.copyEvents(t, Events{store: t.store, rows: rows, n: len(rows)})
	return j.finish()
}

// openRows lists, in order, the entries of the calls that may still return.
type openRows struct {
	// active is those that are on their thread's stack, for all that is known.
	active []uint32
	// parked is those that the stack has since risen above; see openCalls.
	parked []uint32
}

func (t *Trace) openCalls() openRows {
	whole := *t
	if t.read != nil {
		whole.first = 0
	}
	var rows openRows
	for _, g := range t.store.groups {
		if g.calls > 0 && t.store.probes[g.latest].Returns && !t.window.Truncated {
			rows.add(&whole, g)
		}
	}
	slices.Sort(rows.active)
	slices.Sort(rows.parked)
	return rows
}

func (rows *openRows) add(t *Trace, g *group) {
	// The kernel keeps no more returns pending in a thread. Of a longer run in
	// one frame, as a loop that catches exceptions leaves, the rest are dead.
	const longestTailChain = 64

	p := t.store.pairCalls(t.Events(Named(g.name)), 0)
	clearSince := p.gaps.advance(t.window.End + 1)
	add := func(list *[]uint32, index int) {
		if row := p.calls[index].entry; t.store.rows.time(int(row)) >= clearSince {
			*list = append(*list, row)
		}
	}
	for _, open := range p.open.all {
		open.dropVacated()
		for i, call := range open.stack {
			later := i + longestTailChain
			dead := call.frame != 0 && later < len(open.stack) && open.stack[later].frame == call.frame
			if !dead {
				add(&rows.active, call.index)
			}
		}
		for _, index := range open.parked {
			add(&rows.parked, index)
		}
	}
}
