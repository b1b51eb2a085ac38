package trace

import (
	"iter"
	"slices"
)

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
	for i := range s.hostsFirst(spans) {
		p := spans[i]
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

// hostsFirst yields the indexes of the spans in the order that they began. Where a
// function's entry is probed at a call site, the two begin at one breakpoint, and
// the kernel may record either first. The function then goes before its call.
func (s *store) hostsFirst(spans []pair) iter.Seq[int] {
	return func(yield func(int) bool) {
		early := map[int]bool{}
		for i := range spans {
			if len(early) > 0 && early[i] {
				delete(early, i)
				continue
			}
			if host, isLate := s.lateHost(spans, i); isLate {
				early[host] = true
				if !yield(host) {
					return
				}
			}
			if !yield(i) {
				return
			}
		}
	}
}

// lateHost finds the span of the function that holds call site i, if that comes just after it.
func (s *store) lateHost(spans []pair, i int) (int, bool) {
	const mostBetween = 64 // of other threads
	site := s.probeOf(spans[i])
	if !site.IsCallSite() {
		return 0, false
	}
	for j := i + 1; j < min(len(spans), i+mostBetween); j++ {
		if s.flowOf(spans[j].entry) == s.flowOf(spans[i].entry) {
			host, frame := s.probeOf(spans[j]), s.frameAt(spans[j].entry)
			inset := frame - s.frameAt(spans[i].entry)
			// A pair has no frame.
			isFirst := host.Offset == site.Offset && (frame == 0 || inset == tailInset || inset == callInset)
			isMoved := inset == callInset && spans[j].entry < spans[i].end
			return j, (isFirst || isMoved) && host.File == site.File && !host.IsCallSite()
		}
	}
	return 0, false
}

func (s *store) probeOf(p pair) *Probe { return &s.probes[s.groupAt(p.entry).latest] }

// A call site's frame lies this far inside that of the function which holds it, as in package probe.
const tailInset, callInset = 1, 2

// encloses reports whether a span lies in one that began before it. Two spans can
// end at one breakpoint, and then either return may come first: a function's and that
// of its last call, or a call site's and that of a callee that ends by a jump. One call
// site's span can also end where the next one's begins.
func (s *store) encloses(outer, inner pair) bool {
	if outer.end > inner.end || outer.end < inner.entry {
		return outer.end > inner.end
	}
	const wordMask = 3
	frame := s.frameAt(outer.entry)
	if frame == 0 && s.probeOf(inner).IsCallSite() {
		return s.pairHoldsCall(outer, inner)
	}
	hostOf := func(frame int64) int64 { return (frame + wordMask) &^ wordMask }
	innerHost := hostOf(s.frameAt(inner.entry))
	if hostOf(frame)-frame == callInset {
		return innerHost != 0 && innerHost < frame
	}
	return frame != 0 && hostOf(frame) == innerHost
}

// pairHoldsCall places a call site's span during which the end of a pair was recorded.
// That end may be at the call's own breakpoint, or between the call and the breakpoint
// after it. Times cannot tell these apart, since the thread may be preempted at either.
func (s *store) pairHoldsCall(outer, call pair) bool {
	ends, site := s.probeOf(outer).Ends, s.probeOf(call)
	if s.probeOf(outer).File == site.File {
		followsCall := func(end uint64) bool { return len(site.Ends) > 0 && site.Offset < end && end <= site.Ends[0] }
		switch {
		case slices.Contains(ends, site.Offset):
			return false
		case slices.ContainsFunc(ends, followsCall):
			return true
		}
	}
	// The pair ends inside the callee, so the call goes where most of it lies.
	return 2*s.duration(pair{call.entry, outer.end}) > s.duration(call)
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

// IsCallSite reports whether the probe is on a call instruction.
func (p *Probe) IsCallSite() bool { return p.Callee != "" || p.Indirect }
