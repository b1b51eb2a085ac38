// Package calltree adds the spans of a function and of the call sites below it up into a tree.
//
// Only self times are added, and a total is the sum of those below it. So time counts
// once, however a function recurses.
package calltree

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"probesh/internal/trace"
)

// Options say which calls make the tree.
type Options struct {
	// Depth is the most levels below the top. Time in deeper calls is their caller's own.
	Depth int
	// Over, if set, keeps only the function's calls that take this many nanoseconds.
	Over *int64
}

// Tree is where a function's time went.
type Tree struct {
	Top *Node
	// Slow counts the function's outermost calls that are in the tree.
	Slow int
	// Unreturned counts, by callee, the calls within those that never came back, as after an exception.
	Unreturned map[string]int
	// Dropped counts the call sites that were disarmed to keep within the budget. Bent counts the calls
	// that those had slowed down by then, whose time until the drop is left out.
	Dropped, Bent int
	// Unsampled says that there is no profile to tell the dropped sites' time from their callers' own.
	Unsampled bool
}

// Node is the calls of one function from one call site. Times are in nanoseconds.
type Node struct {
	Name, Source string
	Probe        *trace.Probe
	Calls        int
	// Durations has those of the calls that returned.
	Durations []int64
	// Recursion marks a call of the top function, whose work is in the other nodes.
	Recursion bool
	// Estimated marks the calls from a dropped site, and those below. Their time is from samples, and
	// Calls is an estimate, or 0 if there is none.
	Estimated   bool
	Total, Self int64
	// InProbes is about how much of Total the probes took.
	InProbes int64
	// Children are largest first.
	Children []*Node

	level   int
	returns bool  // some of its calls were seen to
	weight  int64 // the time of the samples and the waits in its self time
	byCall  map[call]*Node
	inSites int64 // the cost of the sites that were hit directly within its spans
}

type call struct{ site, callee string }

type builder struct {
	Options
	root *trace.Probe
	// ownSites are those whose every call belongs directly under the top, even where that has no span.
	ownSites map[string]bool
	// dropping is zero unless the dropped sites are being ignored. allOwnSites has those too.
	dropping    trace.Interval
	allOwnSites map[string]bool
	// bent has the indexes of the entries of the calls that they slowed down.
	bent map[int]bool
}

var errNoCallers = errors.New("the recording does not say which function holds each call site; " +
	"make it again with `probesh tree --save`, or list its calls with `probesh report`")

// Build returns the tree of a timed probe, from the trace's call sites.
func Build(t *trace.Trace, root *trace.Probe, options Options) (Tree, error) {
	b := &builder{Options: options, root: root, ownSites: map[string]bool{}}
	top := &Node{Name: cmp.Or(root.Function, root.Name), Probe: root}
	sites, err := b.findSites(t, top)
	if err != nil {
		return Tree{}, err
	}
	calls := t.Spans(trace.Named(root.Name)).Outermost()
	tree := Tree{Top: top, Unreturned: map[string]int{}}
	kept := b.ignoreDropped(t, sites, calls)
	tree.Dropped, tree.Bent = len(sites)-len(kept), len(b.bent)
	var samples *sampler
	if profile := t.Profile(); tree.Dropped > 0 && profile != nil && profile.Period > 0 {
		samples = newSampler(b, profile, sites)
	}
	unfinished := slices.DeleteFunc(slices.Clone(kept), func(site *trace.Probe) bool {
		return t.Count(trace.Named(site.Name)) == t.Spans(trace.Named(site.Name)).Len()
	})
	for span := range calls.All() {
		from := b.countsFrom(span)
		if options.Over != nil && after(span, from) < *options.Over {
			continue
		}
		tree.Slow++
		tree.countUnreturned(span, unfinished)
		if options.Over != nil {
			b.addWithin(top, span)
		}
		if samples != nil {
			samples.add(span, from)
		}
	}
	if options.Over == nil {
		b.addAll(top, t, kept)
	}
	if tree.Unsampled = tree.Dropped > 0 && samples == nil; samples != nil {
		b.estimateCalls(top, calls)
		samples.shareOut(top)
	}
	top.sum()
	return tree, nil
}

// findSites returns the trace's call sites, and notes those of the function itself.
func (b *builder) findSites(t *trace.Trace, top *Node) (sites []*trace.Probe, err error) {
	for _, name := range t.Names() {
		site, _ := t.Probe(name)
		if !site.IsCallSite() {
			continue
		}
		if site.Caller.Name == "" {
			return nil, errNoCallers
		}
		sites = append(sites, site)
		if site.Caller.Offset == b.root.Offset && site.File == b.root.File {
			top.Source = site.Caller.Source
			b.ownSites[name] = len(b.root.Ends) == 0 // a pair's function also makes calls outside the pair
		}
	}
	return sites, nil
}

// ignoreDropped returns the sites whose spans count. If the program did nothing after a drop, all do.
func (b *builder) ignoreDropped(t *trace.Trace, sites []*trace.Probe, calls trace.Spans) []*trace.Probe {
	var unseen []trace.Interval
	for _, site := range sites {
		// ftrace stops recording a site well before its breakpoint is gone.
		if t.Window().Origin.Engine == "ftrace" && !slices.Contains(unseen, site.Dropped) {
			unseen = append(unseen, site.Dropped)
		}
	}
	if b.dropping = dropping(sites); b.dropping.To == 0 || !b.findBent(calls, unseen) {
		b.dropping, b.bent = trace.Interval{}, nil
		return sites
	}
	b.allOwnSites = maps.Clone(b.ownSites)
	for _, site := range sites {
		if isDropped(site) {
			delete(b.ownSites, site.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(sites), isDropped)
}

func (tree Tree) countUnreturned(span trace.Span, sites []*trace.Probe) {
	for _, site := range sites {
		events, open := span.Events(trace.Named(site.Name)), 0
		for i := range events.Len() {
			if events.At(i).Kind == trace.Return {
				open--
			} else {
				open++
			}
		}
		if open > 0 {
			tree.Unreturned[site.Function] += open
		}
	}
}

// addAll adds every call of the function and of its own sites. One that never returned has no time, but it was made.
func (b *builder) addAll(top *Node, t *trace.Trace, sites []*trace.Probe) {
	for span := range t.Spans(trace.Named(b.root.Name)).All() {
		b.addAtTop(top, span)
	}
	top.Calls = t.Count(trace.Named(b.root.Name))
	for _, site := range sites {
		if !b.ownSites[site.Name] {
			continue
		}
		for span := range t.Spans(trace.Named(site.Name)).All() {
			b.addAtTop(top, span)
		}
		groups, _ := t.Group(site.Name, "callee", nil) // every call site has a callee
		for _, group := range groups {
			callee := ""
			if group.Key.Kind() == trace.String {
				callee = group.Key.String()
			}
			top.child(site, callee).Calls = group.Calls.Count(trace.All())
		}
	}
}

// addWithin adds a call of the function, and those of it and of its own sites that lie within that.
func (b *builder) addWithin(top *Node, outer trace.Span) {
	for pending := []trace.Span{outer}; len(pending) > 0; {
		span := pending[len(pending)-1]
		pending = slices.AppendSeq(pending[:len(pending)-1], span.Children().All())
		if b.isAtTop(span) {
			b.addAtTop(top, span)
		}
	}
}

func (b *builder) isAtTop(span trace.Span) bool {
	return span.Entry.Probe.Name == b.root.Name || b.ownSites[span.Entry.Probe.Name]
}

// addAtTop adds a span of the function or of one of its own sites, with the deeper calls in it.
func (b *builder) addAtTop(top *Node, span trace.Span) {
	node, from := top, b.countsFrom(span)
	if site := span.Entry.Probe; site.Name != b.root.Name {
		node = top.child(site, span.Entry.Callee)
		top.charge(span, from)
	}
	node.count(span, from)
	b.addTime(node, span, from)
}

// addTime leaves out what lies before from.
func (b *builder) addTime(node *Node, span trace.Span, from int64) {
	node.Self += selfAfter(span, from)
	for inner := range span.Children().All() {
		site := inner.Entry.Probe
		if site.Name == b.root.Name && node.Name == b.root.Function && span.Entry.Callee == node.Name {
			node.Recursion = true
		}
		if b.isAtTop(inner) {
			continue
		}
		node.charge(inner, from)
		below := node
		isIgnored := b.dropping.To != 0 && isDropped(site)
		if node.level < b.Depth && site.Caller.Name == node.Name && !isIgnored {
			below = node.child(site, inner.Entry.Callee)
			below.count(inner, from)
		}
		b.addTime(below, inner, from)
	}
}

// charge notes the cost of a site that was hit directly within the node's spans.
func (n *Node) charge(span trace.Span, from int64) {
	if span.Entry.Time >= from {
		n.inSites += span.Entry.Probe.Costs().PerCall
	}
}

func (n *Node) count(span trace.Span, from int64) {
	n.Calls, n.returns = n.Calls+1, true
	if span.Entry.Time >= from {
		n.Durations = append(n.Durations, span.Duration())
	}
}

func (n *Node) child(site *trace.Probe, callee string) *Node {
	key := call{site.Name, cmp.Or(callee, site.Function)}
	if n.byCall == nil {
		n.byCall = map[call]*Node{}
	}
	if n.byCall[key] == nil {
		n.byCall[key] = &Node{Name: key.callee, Source: site.Source, Probe: site, level: n.level + 1}
		n.Children = append(n.Children, n.byCall[key])
	}
	return n.byCall[key]
}

// sum works out the totals, and sorts the children.
func (n *Node) sum() {
	n.Total, n.InProbes = n.Self, n.ownOverhead()+n.inSites
	for _, child := range n.Children {
		child.sum()
		n.Total += child.Total
		// A site's cost already holds its own overhead.
		n.InProbes += max(0, child.InProbes-child.ownOverhead())
	}
	n.InProbes = min(n.InProbes, n.Total)
	slices.SortStableFunc(n.Children, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Probe.Offset, b.Probe.Offset))
	})
}

func (n *Node) ownOverhead() int64 { return int64(len(n.Durations)) * n.Probe.Costs().Overhead }
