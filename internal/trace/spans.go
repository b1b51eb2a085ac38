package trace

import (
	"cmp"
	"iter"
	"slices"
)

// Span is a call whose entry and return were both recorded.
type Span struct {
	Entry, Return Event
	store         *store
}

// Duration returns the time from entry to return in nanoseconds.
func (s *Span) Duration() int64 { return s.Return.Time - s.Entry.Time }

// Spans is a sequence of spans in the order of their entries, made on demand.
type Spans struct {
	store *store
	pairs []pair
	// resumes says that earlier windows had the spans that ended before these.
	resumes bool
}

// Spans returns the calls of the selected probes that both begin and end in the
// trace, with no gap between. In a Follower's window they need only end in it.
func (t *Trace) Spans(sel Selection) Spans {
	var pairs []pair
	if t.subset != nil {
		pairs = t.subset.selected(sel).pairs
	} else if !sel.named {
		pairs = t.store.spansOfAll()
	} else if g, known := t.store.byName[sel.name]; known {
		pairs = t.store.spansOf(g)
	}
	if t.isFrame {
		pairs = within(pairs, uint32(t.first), uint32(t.end))
	} else if t.first > 0 {
		pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return int(p.end) < t.first })
	}
	return Spans{store: t.store, pairs: pairs, resumes: t.read != nil && t.subset == nil}
}

func (s *store) spansOf(g *group) []pair {
	if g.spans == nil && g.calls > 0 && g.returns > 0 {
		paired := s.pairCalls(s.eventsOf(g), g.calls)
		if paired.overlaid && s.probes[g.latest].OneReturn {
			s.dropSharedFrames(s.eventsOf(g), paired.calls)
		}
		g.spans = slices.DeleteFunc(paired.calls, func(p pair) bool { return p.end == 0 })
	}
	return g.spans
}

// spansOfAll merges every group's spans, by following the rows in which they begin.
func (s *store) spansOfAll() []pair {
	if s.allSpans != nil {
		return s.allSpans
	}
	ahead := make([][]pair, len(s.groups))
	total := 0
	for i, g := range s.groups {
		ahead[i] = s.spansOf(g)
		total += len(ahead[i])
	}
	s.allSpans = make([]pair, 0, total)
	for row := uint32(0); len(s.allSpans) < total; row++ {
		if next := &ahead[s.groupAt(row).number]; len(*next) > 0 && (*next)[0].entry == row {
			s.allSpans, *next = append(s.allSpans, (*next)[0]), (*next)[1:]
		}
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
	return Spans{store: s.store, pairs: slices.AppendSeq(make([]pair, 0, len(s.pairs)), s.outermost)}
}

func (s Spans) outermost(yield func(pair) bool) {
	busyUntil := map[*group]*perTask[uint32]{}
	var last *group // spans come in runs of one name, which spares the map
	var tasks *perTask[uint32]
	for _, p := range s.pairs {
		if g := s.store.groupAt(p.entry); g != last {
			if busyUntil[g] == nil {
				busyUntil[g] = &perTask[uint32]{store: s.store}
			}
			last, tasks = g, busyUntil[g]
		}
		until := tasks.of(s.store.rows.thread(int(p.entry)))
		if p.end <= *until {
			continue
		}
		*until = p.end
		if !yield(p) {
			return
		}
	}
}

// Total adds up the time in the spans, counting recursion's once. In a Follower's
// window it leaves out what the totals of earlier windows have counted.
func (s Spans) Total() int64 {
	var total int64
	for p := range s.outermost {
		total += s.store.duration(p)
		if s.resumes {
			total -= s.store.seam.carried[p.entry].counted
		}
	}
	return total
}

// Over keeps the spans that take at least so many nanoseconds.
func (s Spans) Over(least float64) Spans {
	isFast := func(p pair) bool { return float64(s.store.duration(p)) < least }
	return Spans{store: s.store, pairs: slices.DeleteFunc(slices.Clone(s.pairs), isFast)}
}

// All yields the spans.
func (s Spans) All() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, p := range s.pairs {
			if !yield(s.store.span(p)) {
				return
			}
		}
	}
}

// Durations returns a new list of the spans' durations.
func (s Spans) Durations() []int64 {
	durations := make([]int64, len(s.pairs))
	for i, p := range s.pairs {
		durations[i] = s.store.duration(p)
	}
	return durations
}

// Len returns the number of spans.
func (s Spans) Len() int { return len(s.pairs) }

// At returns span i.
func (s Spans) At(i int) Span { return s.store.span(s.pairs[i]) }

func (s *store) span(p pair) Span { return Span{s.event(int(p.entry)), s.event(int(p.end)), s} }

// EntryIndex returns the Index of span i's entry.
func (s Spans) EntryIndex(i int) int { return int(s.pairs[i].entry) }

// Duration returns the duration of span i, far more cheaply than At.
func (s Spans) Duration(i int) int64 { return s.store.duration(s.pairs[i]) }

// Extent returns who ran span i and when, far more cheaply than At. A call that moved
// to another thread, as a fiber may, is nobody's.
func (s Spans) Extent(i int) (Thread, Interval) {
	p, rows := s.pairs[i], &s.store.rows
	during := Interval{rows.time(int(p.entry)), rows.time(int(p.end))}
	if s.store.flowOf(p.entry) != s.store.flowOf(p.end) {
		return Thread{}, during
	}
	return s.store.threads[rows.thread(int(p.entry))], during
}

func (s *store) duration(p pair) int64 { return s.rows.time(int(p.end)) - s.rows.time(int(p.entry)) }
