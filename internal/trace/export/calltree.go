package export

import (
	"slices"

	"probesh/internal/trace"
)

// cutShort stands for the missing outer frames of a stack.
const cutShort = "[truncated]"

// stackLabels names a stack's frames, innermost first.
func stackLabels(stack *trace.Stack) []string {
	var labels []string
	for _, frame := range stack.Frames {
		labels = append(labels, frame.Label())
	}
	if stack.Truncated {
		labels = append(labels, cutShort)
	}
	return labels
}

// node is one path through the calls, and what was seen at its end.
type node struct {
	parent *node // nil at the outermost frame
	frame  trace.Line
	depth  int

	calls int64
	// selfTime leaves out the spans within these, so that the times of a
	// path's nodes add up.
	selfTime int64
}

// callTree sums calls by path: an event's stack where it has one, and otherwise
// the spans that it lies in.
type callTree struct {
	nodes    []*node
	children map[edge]*node
	byStack  map[*trace.Stack]*node
	open     map[trace.Thread][]openSpan
}

type edge struct {
	parent *node
	frame  trace.Line
}

type openSpan struct {
	node *node
	end  int // the index of its return
}

// sumCalls returns the paths at which calls were seen.
func sumCalls(t *trace.Trace) []*node {
	tree := callTree{children: map[edge]*node{}, byStack: map[*trace.Stack]*node{}, open: map[trace.Thread][]openSpan{}}
	for s := range steps(t) {
		if s.Kind != trace.Return {
			tree.add(s)
		}
	}
	return slices.DeleteFunc(tree.nodes, func(n *node) bool { return n.calls == 0 })
}

func (tree *callTree) add(s *step) {
	last := s.Index
	if s.opens != nil {
		last = s.opens.Return.Index
	}
	open := tree.open[s.Thread.Flow()]
	for len(open) > 0 && open[len(open)-1].end < last {
		open = open[:len(open)-1]
	}
	var around *node
	if len(open) > 0 {
		around = open[len(open)-1].node
	}
	at := tree.place(s, around)
	at.calls++
	if s.opens != nil {
		at.selfTime += s.opens.Duration()
		if around != nil {
			around.selfTime -= s.opens.Duration()
		}
		open = append(open, openSpan{at, last})
	}
	tree.open[s.Thread.Flow()] = open
}

func (tree *callTree) place(s *step, around *node) *node {
	if s.Stack == nil || len(s.Stack.Frames) == 0 {
		// Writing out every path of a deep recursion would take its depth squared.
		const deepest = 128
		if around != nil && around.depth >= deepest {
			around = around.parent
		}
		return tree.child(around, trace.Line{Function: s.Probe.Name, File: s.Probe.File})
	}
	at := tree.byStack[s.Stack]
	if at == nil {
		if s.Stack.Truncated {
			at = tree.child(nil, trace.Line{Function: cutShort})
		}
		for _, line := range slices.Backward(s.Stack.Lines()) {
			at = tree.child(at, line)
		}
		tree.byStack[s.Stack] = at
	}
	return at
}

func (tree *callTree) child(parent *node, frame trace.Line) *node {
	n := tree.children[edge{parent, frame}]
	if n == nil {
		n = &node{parent: parent, frame: frame, depth: 1}
		if parent != nil {
			n.depth += parent.depth
		}
		tree.children[edge{parent, frame}] = n
		tree.nodes = append(tree.nodes, n)
	}
	return n
}
