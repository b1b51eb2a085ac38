package trace

import "slices"

// On a machine that switches threads very often, most short waits have no stack, or only its
// top. The thread's other waits at the same Spot stand in for the rest, as far as they agree.

type spotKey struct {
	spot      uint64
	preempted bool
}

type standInKey struct {
	place     *Place
	preempted bool
}

// standIns is what a timeline has found out for PlaceOf.
type standIns struct {
	// atSpot has the distinct places that have a stack.
	atSpot map[spotKey][]*Place
	found  map[standInKey]*Place
}

func (s *Stretch) isPreempted() bool { return s.State == Preempted || s.State == Throttled }

// PlaceOf returns where one of the timeline's stretches was spent, as far as that is known. It may be nil.
func (l *Timeline) PlaceOf(s *Stretch) *Place {
	if s.At == nil || s.At.Spot == 0 || s.At.Stack != nil && !s.At.Stack.Truncated && len(s.At.Kernel) > 0 {
		return s.At
	}
	if l.standIns == nil {
		l.standIns = newStandIns(l.Stretches)
	}
	key := standInKey{s.At, s.isPreempted()}
	found := l.standIns.found[key]
	if found == nil {
		found = completed(s.At, l.standIns.atSpot[spotKey{s.At.Spot, key.preempted}])
		l.standIns.found[key] = found
	}
	return found
}

func newStandIns(stretches []Stretch) *standIns {
	const most = 256 // places at one spot, beyond which a program must be generating code
	s, seen := &standIns{atSpot: map[spotKey][]*Place{}, found: map[standInKey]*Place{}}, map[standInKey]bool{}
	for i := range stretches {
		key := standInKey{stretches[i].At, stretches[i].isPreempted()}
		if key.place == nil || key.place.Stack == nil || seen[key] {
			continue
		}
		seen[key] = true
		spot := spotKey{key.place.Spot, key.preempted}
		isAlike := func(other *Place) bool {
			return other.Stack == key.place.Stack && slices.Equal(other.Kernel, key.place.Kernel)
		}
		if len(s.atSpot[spot]) < most && !slices.ContainsFunc(s.atSpot[spot], isAlike) {
			s.atSpot[spot] = append(s.atSpot[spot], key.place)
		}
	}
	return s
}

// completed adds to a place what all the others have in common that begin as it does.
func completed(own *Place, others []*Place) *Place {
	result := *own
	var known []*StackEntry
	if own.Stack != nil {
		known = own.Stack.Frames
	}
	others = slices.DeleteFunc(slices.Clone(others), func(other *Place) bool {
		return sharedFrames(known, other.Stack.Frames) < len(known)
	})
	if len(others) == 0 {
		return own
	}
	result.Stack = slices.MaxFunc(others, func(a, b *Place) int { return len(a.Stack.Frames) - len(b.Stack.Frames) }).Stack
	for _, other := range others {
		frames := result.Stack.Frames
		if n := sharedFrames(frames, other.Stack.Frames); n < min(len(frames), len(other.Stack.Frames)) {
			result.Stack = &Stack{Frames: frames[:n], Truncated: true}
		}
		if len(result.Kernel) == 0 {
			result.Kernel = other.Kernel
		}
	}
	return &result
}

// sharedFrames counts the innermost frames that two stacks have in common.
func sharedFrames(a, b []*StackEntry) (n int) {
	for n < min(len(a), len(b)) && a[n].Address == b[n].Address {
		n++
	}
	return n
}
