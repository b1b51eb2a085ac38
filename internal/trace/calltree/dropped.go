package calltree

import (
	"math"
	"slices"

	"probesh/internal/trace"
)

// A call site that proved too hot was dropped while the program ran. Its spans, which are mostly
// the probes' own time, are then ignored: its time comes from the profile, and its calls are
// estimated from those that it saw.

func isDropped(site *trace.Probe) bool { return site.Dropped != trace.Interval{} }

// dropping is the time from the first drop to the end of the last, or zero.
func dropping(sites []*trace.Probe) (during trace.Interval) {
	for _, site := range sites {
		if isDropped(site) {
			if during.From == 0 || site.Dropped.From < during.From {
				during.From = site.Dropped.From
			}
			during.To = max(during.To, site.Dropped.To)
		}
	}
	return during
}

// findBent notes the calls of the function that the dropped sites slowed down by a tenth or more. Only
// what they did after the drop counts. It reports false if that leaves nothing.
// In the times of unseen, they may have done so without leaving events.
func (b *builder) findBent(calls trace.Spans, unseen []trace.Interval) (leavesTime bool) {
	const tolerated = 10
	b.bent = map[int]bool{}
	for span := range calls.All() {
		if span.Entry.Time >= b.dropping.To {
			return true
		}
		var cost int64
		events := span.Events(trace.All())
		for i := range events.Len() {
			if event := events.At(i); event.Kind == trace.Entry && isDropped(event.Probe) {
				cost += event.Probe.Costs().PerCall
			}
		}
		_, during := span.Extent()
		overlaps := func(drop trace.Interval) bool { return during.Clip(drop).Length() > 0 }
		isBent := cost*tolerated >= span.Duration() || slices.ContainsFunc(unseen, overlaps)
		if isBent {
			b.bent[span.Entry.Index] = true
		}
		leavesTime = leavesTime || !isBent || span.Return.Time > b.dropping.To
	}
	return leavesTime
}

// countsFrom returns the time before which nothing of a span counts, or 0.
func (b *builder) countsFrom(span trace.Span) int64 {
	if span.Entry.Time >= b.dropping.To {
		return 0
	}
	for hasParent := true; hasParent; span, hasParent = span.Parent() {
		if b.bent[span.Entry.Index] {
			return b.dropping.To
		}
	}
	return 0
}

// after returns how much of a span lies after a time.
func after(span trace.Span, from int64) int64 {
	return max(0, span.Return.Time-max(from, span.Entry.Time))
}

// selfAfter returns how much of a span's self time lies after a time.
func selfAfter(span trace.Span, from int64) int64 {
	if from <= span.Entry.Time {
		return span.SelfTime()
	}
	self := after(span, from)
	for inner := range span.Children().All() {
		self -= after(inner, from)
	}
	return max(0, self)
}

// estimateCalls gives the tree a node for each call that the dropped sites saw, in the calls of the
// function that ended before the first drop. Later calls are taken to have made as many.
func (b *builder) estimateCalls(top *Node, calls trace.Spans) {
	all := builder{Options: b.Options, root: b.root, ownSites: b.allOwnSites}
	early := &Node{Name: top.Name, Probe: top.Probe}
	for span := range calls.All() {
		if span.Return.Time >= b.dropping.From {
			break
		}
		all.addWithin(early, span)
	}
	scale := float64(top.Calls) / float64(max(1, early.Calls))
	if b.Over != nil { // slow calls are not like the rest
		scale = 0
	}
	top.adoptDropped(early, scale)
}

func (n *Node) adoptDropped(early *Node, scale float64) {
	for _, seen := range early.Children {
		if !n.Estimated && !isDropped(seen.Probe) {
			if kept := n.byCall[call{seen.Probe.Name, seen.Name}]; kept != nil {
				kept.adoptDropped(seen, scale)
			}
			continue
		}
		child := n.child(seen.Probe, seen.Name)
		child.Estimated, child.Recursion, child.returns = true, seen.Recursion, len(seen.Durations) > 0
		child.Calls = int(math.Round(scale * float64(seen.Calls)))
		child.adoptDropped(seen, scale)
	}
}
