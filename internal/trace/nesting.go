package trace

import "slices"

// nest is a span's place among all the spans of its Flow. Its links are indexes
// in store.allSpans, or noSpan.
type nest struct {
	parent, firstChild, nextSibling int32
	// inChildren is how much of its time its children cover.
	inChildren int64
}

const noSpan = -1

// enclosing is a span that later ones may lie in, while nesting is worked out.
type enclosing struct {
	index, lastChild int32
	// coveredUntil is the latest end of its children. Those can overlap, as
	// coroutines' calls do, and time must not be taken from it twice.
	coveredUntil int64
}

func (s *store) nestSpans() {
	spans := s.spansOfAll()
	s.nesting = make([]nest, len(spans))
	stacks := perTask[[]enclosing]{store: s}
	for i, p := range spans {
		s.nesting[i] = nest{parent: noSpan, firstChild: noSpan, nextSibling: noSpan}
		stack := stacks.of(s.rows.thread(int(p.entry)))
		for len(*stack) > 0 && !s.encloses(spans[(*stack)[len(*stack)-1].index], p) {
			*stack = (*stack)[:len(*stack)-1]
		}
		if len(*stack) > 0 {
			s.adopt(&(*stack)[len(*stack)-1], int32(i))
		}
		*stack = append(*stack, enclosing{index: int32(i), lastChild: noSpan, coveredUntil: s.rows.time(int(p.entry))})
	}
}

// encloses reports whether a span lies in one that began before it. A tail call
// shares its caller's frame and return, and the two returns may come in either order.
func (s *store) encloses(outer, inner pair) bool {
	if outer.end > inner.end || outer.end < inner.entry {
		return outer.end > inner.end
	}
	frame := s.frameAt(outer.entry)
	return frame != 0 && frame == s.frameAt(inner.entry)
}

func (s *store) adopt(parent *enclosing, child int32) {
	s.nesting[child].parent = parent.index
	if parent.lastChild == noSpan {
		s.nesting[parent.index].firstChild = child
	} else {
		s.nesting[parent.lastChild].nextSibling = child
	}
	parent.lastChild = child

	inner, outer := s.allSpans[child], s.allSpans[parent.index]
	from := max(s.rows.time(int(inner.entry)), parent.coveredUntil)
	to := s.rows.time(int(min(inner.end, outer.end)))
	if to > from {
		s.nesting[parent.index].inChildren += to - from
		parent.coveredUntil = to
	}
}

func (s *Span) nest() *nest {
	if s.store.nesting == nil {
		s.store.nestSpans()
	}
	i, _ := slices.BinarySearchFunc(s.store.allSpans, pair{entry: uint32(s.Entry.Index)}, byEntry)
	return &s.store.nesting[i]
}

// Parent returns the innermost span of the same Flow that this one lies in.
func (s *Span) Parent() (Span, bool) {
	parent := s.nest().parent
	if parent == noSpan {
		return Span{}, false
	}
	return s.store.span(s.store.allSpans[parent]), true
}

// IsWhole reports whether the events within the span are at hand. A Follower lets
// them go if they are too many. Children, SelfTime and Events need them.
func (s *Span) IsWhole() bool { return !s.store.seam.carried[uint32(s.Entry.Index)].thinned }

// Children returns the spans whose Parent this is.
func (s *Span) Children() Spans {
	children := Spans{store: s.store}
	for i := s.nest().firstChild; i != noSpan; i = s.store.nesting[i].nextSibling {
		children.pairs = append(children.pairs, s.store.allSpans[i])
	}
	return children
}

// SelfTime returns the part of the span's duration that is in none of its children.
func (s *Span) SelfTime() int64 { return s.Duration() - s.nest().inChildren }

// Events returns the selected events of the span's Flow between its entry and its return.
func (s *Span) Events(sel Selection) Events {
	flow, entry := s.store.flowAt(uint32(s.Entry.Index))
	end, _ := slices.BinarySearch(flow, uint32(s.Return.Index))
	rows := flow[entry+1 : end]
	if sel.named {
		unwanted := func(row uint32) bool { return s.store.groupAt(row).name != sel.name }
		rows = slices.DeleteFunc(slices.Clone(rows), unwanted)
	}
	return Events{store: s.store, rows: rows, n: len(rows)}
}

// Probes returns a trace that has the probes of the span's, and no events.
func (s *Span) Probes() *Trace { return &Trace{store: s.store, isFrame: true} }
