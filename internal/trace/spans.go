package trace

import (
	"cmp"
	"slices"
)

// Span is a call whose entry and return were both recorded.
type Span struct {
	Entry, Return Event
}

// Duration returns the time from entry to return in nanoseconds.
func (s *Span) Duration() int64 { return s.Return.Time - s.Entry.Time }

// Spans is a sequence of spans in the order of their entries, made on demand.
type Spans struct {
	store *store
	pairs []pair
}

// Spans returns the calls of the selected probes that both begin and end in the
// trace, with no gap between.
func (t *Trace) Spans(sel Selection) Spans {
	var pairs []pair
	if !sel.named {
		pairs = t.store.spansOfAll()
	} else if g, known := t.store.byName[sel.name]; known {
		pairs = t.store.spansOf(g)
	}
	if t.isFrame {
		pairs = within(pairs, uint32(t.first), uint32(t.end))
	}
	return Spans{t.store, pairs}
}

func (s *store) spansOf(g *group) []pair {
	if g.spans == nil && g.calls > 0 && g.returns > 0 {
		g.spans = slices.DeleteFunc(s.pairCalls(s.eventsOf(g), g.calls).calls, func(p pair) bool { return p.end == 0 })
	}
	return g.spans
}

func (s *store) spansOfAll() []pair {
	if s.allSpans == nil {
		lists := make([][]pair, len(s.groups))
		for i, g := range s.groups {
			lists[i] = s.spansOf(g)
		}
		s.allSpans = slices.Concat(lists...)
		slices.SortFunc(s.allSpans, byEntry)
	}
	return s.allSpans
}

func byEntry(a, b pair) int { return cmp.Compare(a.entry, b.entry) }

// within returns the pairs that lie wholly in a range of rows.
func within(pairs []pair, first, end uint32) []pair {
	from, _ := slices.BinarySearchFunc(pairs, pair{entry: first}, byEntry)
	to, _ := slices.BinarySearchFunc(pairs, pair{entry: end}, byEntry)
	return slices.DeleteFunc(slices.Clone(pairs[from:to]), func(p pair) bool { return p.end >= end })
}

// Outermost drops each span that lies inside another of the same name and task,
// so that recursion's time counts once. A call with no span hides nothing: if it
// did, one that never returns would hide all that follow.
func (s Spans) Outermost() Spans {
	kept := make([]pair, 0, len(s.pairs))
	busyUntil := map[*group]*perTask[uint32]{}
	for _, p := range s.pairs {
		g := s.store.groupOf[s.store.rows.source(int(p.entry)).probe()]
		tasks := busyUntil[g]
		if tasks == nil {
			tasks = &perTask[uint32]{store: s.store}
			busyUntil[g] = tasks
		}
		if until := tasks.of(s.store.rows.thread(int(p.entry))); p.end > *until {
			*until = p.end
			kept = append(kept, p)
		}
	}
	return Spans{s.store, kept}
}

// Len returns the number of spans.
func (s Spans) Len() int { return len(s.pairs) }

// At returns span i.
func (s Spans) At(i int) Span {
	p := s.pairs[i]
	return Span{s.store.event(int(p.entry)), s.store.event(int(p.end))}
}

// EntryIndex returns the Index of span i's entry.
func (s Spans) EntryIndex(i int) int { return int(s.pairs[i].entry) }

// Duration returns the duration of span i, far more cheaply than At.
func (s Spans) Duration(i int) int64 {
	p := s.pairs[i]
	return s.store.rows.time(int(p.end)) - s.store.rows.time(int(p.entry))
}
