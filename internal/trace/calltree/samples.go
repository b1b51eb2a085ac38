package calltree

import (
	"path"
	"slices"

	"probesh/internal/trace"
)

// sampler shares the self time of nodes out among the dropped call sites below them, by the stacks
// of the profile's samples and waits.
type sampler struct {
	*builder
	profile *trace.Profile
	// returningTo has each call site under the return addresses that it may leave.
	returningTo map[returnAddress]*trace.Probe
	// weights has the time that was seen in each stack.
	weights map[*trace.Stack]int64
}

type returnAddress struct {
	file   string // without its folder, which is another in a container
	offset uint64
}

func newSampler(b *builder, profile *trace.Profile, sites []*trace.Probe) *sampler {
	const farthest = 64 // from a call to the probe after it
	s := &sampler{b, profile, map[returnAddress]*trace.Probe{}, map[*trace.Stack]int64{}}
	for _, site := range sites {
		for i := uint64(1); len(site.Ends) > 0 && site.Offset+i <= site.Ends[0] && i < farthest; i++ {
			s.returningTo[returnAddress{path.Base(site.File), site.Offset + i}] = site
		}
	}
	return s
}

// add takes the samples and the waits of one of the function's calls, from a time on.
func (s *sampler) add(span trace.Span, from int64) {
	thread, during := span.Extent()
	if during.From = max(during.From, from); during.From >= during.To {
		return
	}
	line := s.profile.TimelineOf(thread)
	if thread.Task != 0 && len(line.StretchesIn(during)) == 0 { // the goroutine was not being followed
		line = s.profile.TimelineOf(trace.Thread{PID: thread.PID, TID: thread.TID})
	}
	for _, sample := range line.SamplesIn(during) {
		if sample.At != nil {
			s.weights[sample.At.Stack] += s.profile.Period
		}
	}
	stretches := line.StretchesIn(during)
	for i := range stretches {
		if at := line.PlaceOf(&stretches[i]); at != nil && stretches[i].State != trace.Running {
			s.weights[at.Stack] += stretches[i].Clip(during).Length()
		}
	}
}

// shareOut moves time from the nodes that were measured to the estimated ones below them.
func (s *sampler) shareOut(top *Node) {
	delete(s.weights, nil)
	for stack, weight := range s.weights {
		if node := s.nodeOf(top, stack.Frames); node != nil {
			node.weight += weight
		}
	}
	top.shareOut()
}

// nodeOf returns the node in whose self time a stack was, or nil if that cannot be told.
func (s *sampler) nodeOf(top *Node, frames []*trace.StackEntry) *Node {
	// A call of the function by itself is folded into the top, so the innermost one counts.
	at := slices.IndexFunc(frames, func(frame *trace.StackEntry) bool {
		site := s.siteOf(frame)
		return frame.Function == top.Name || site != nil && site.Caller.Name == top.Name
	})
	node := top
	if at < 0 { // it has left by a jump
		if node, at = top.jumpedTo(frames); node == nil {
			return nil
		}
	}
	for node.level < s.Depth && at >= 0 {
		next, nextAt := s.calledAt(node, frames[:at+1])
		if next == nil || next == node {
			return next
		}
		node, at = next, nextAt
	}
	return node
}

func (s *sampler) siteOf(frame *trace.StackEntry) *trace.Probe {
	return s.returningTo[returnAddress{path.Base(frame.File), frame.Offset}]
}

// calledAt is given a stack up to the frame of a node's function. It returns the child that the stack
// goes on in, with the position of its frame, or else the node itself.
func (s *sampler) calledAt(node *Node, frames []*trace.StackEntry) (*Node, int) {
	at := len(frames) - 1
	site := s.siteOf(frames[at])
	if at == 0 || site == nil || site.Caller.Name != node.Name {
		if next, nextAt := node.jumpedTo(frames); next != nil && frames[at].Function != node.Name {
			return next, nextAt
		}
		return node, at
	}
	callee := site.Callee
	if site.Indirect {
		callee = frames[at-1].Label()
	}
	if !node.Estimated && !isDropped(site) {
		return node.byCall[call{site.Name, callee}], at - 1
	}
	child := node.child(site, callee)
	child.Estimated = true
	return child, at - 1
}

// jumpedTo returns the child that a node's function has jumped to, leaving no frame of its own, and the
// position of the child's frame. That is -1 if the child has done likewise.
func (n *Node) jumpedTo(frames []*trace.StackEntry) (*Node, int) {
	jumps := slices.DeleteFunc(slices.Clone(n.Children), func(child *Node) bool {
		return len(child.Probe.Ends) > 0 || !child.returns
	})
	for at, frame := range slices.Backward(frames) {
		if i := slices.IndexFunc(jumps, func(child *Node) bool { return child.Name == frame.Function }); i >= 0 {
			return jumps[i], at
		}
	}
	if len(jumps) == 1 {
		return jumps[0], -1
	}
	return nil, -1
}

// shareOut is for a node that was measured.
func (n *Node) shareOut() {
	estimated, weight := n.estimatedBelow(), n.weight
	for _, node := range estimated {
		weight += node.weight
	}
	pool := float64(n.Self)
	for _, node := range estimated {
		node.Self = int64(pool * float64(node.weight) / float64(max(1, weight)))
		n.Self -= node.Self
	}
	for _, child := range n.Children {
		if !child.Estimated {
			child.shareOut()
		}
	}
}

func (n *Node) estimatedBelow() (nodes []*Node) {
	for _, child := range n.Children {
		if child.Estimated {
			nodes = append(append(nodes, child), child.estimatedBelow()...)
		}
	}
	return nodes
}
