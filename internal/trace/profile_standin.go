package trace

// A machine that switches threads very often has no stack copied at most of its short
// waits. Other waits of the thread at the same Spot stand in for those.

type spotKey struct {
	spot      uint64
	preempted bool
}

// standIn is what all the stacks that were taken at a spot have in common.
type standIn struct {
	place *Place
	// isShared says that the spot has several callers, so its stack stops short of them.
	isShared bool
}

func spotOf(s *Stretch) spotKey {
	return spotKey{s.At.Spot, s.State == Preempted || s.State == Throttled}
}

// PlaceOf returns where one of the timeline's stretches was spent, as far as that is known. It may be nil.
func (l *Timeline) PlaceOf(s *Stretch) *Place {
	if s.At == nil || s.At.Stack != nil {
		return s.At
	}
	if l.standIns == nil {
		l.findStandIns()
	}
	if found := l.standIns[spotOf(s)]; found != nil {
		return found.place
	}
	return s.At
}

func (l *Timeline) findStandIns() {
	l.standIns = map[spotKey]*standIn{}
	for i := range l.Stretches {
		s := &l.Stretches[i]
		if s.At == nil || s.At.Stack == nil || s.At.Spot == 0 {
			continue
		}
		if found := l.standIns[spotOf(s)]; found != nil {
			found.add(s.At)
		} else {
			l.standIns[spotOf(s)] = &standIn{place: s.At}
		}
	}
}

func (s *standIn) add(place *Place) {
	have, next := s.place.Stack.Frames, place.Stack.Frames
	same := 0
	for same < min(len(have), len(next)) && have[same].Address == next[same].Address {
		same++
	}
	switch {
	case same == len(next):
	case same < len(have):
		common := &Stack{Frames: have[:same], Truncated: true}
		s.place, s.isShared = &Place{Spot: place.Spot, Stack: common, Kernel: s.place.Kernel}, true
	case !s.isShared:
		s.place = place
	}
}
