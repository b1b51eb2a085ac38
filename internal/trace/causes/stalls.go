package causes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"probesh/internal/trace"
)

// Stalls is the times that one thread was away from the place where it idles. Each runs
// from its waking there to its next wait there.
type Stalls struct {
	Thread trace.Thread
	Times  []trace.Interval
	// Unfinished says that the last of them was still going on as the trace ended.
	Unfinished bool
	// Idle is the stack at which the thread idles, if one was taken.
	Idle *trace.Stack
}

// Len implements Calls.
func (s *Stalls) Len() int { return len(s.Times) }

// Duration implements Calls.
func (s *Stalls) Duration(i int) int64 { return s.Times[i].Length() }

// Extent implements Calls.
func (s *Stalls) Extent(i int) (trace.Thread, trace.Interval) { return s.Thread, s.Times[i] }

// StallsOf returns, for each traced thread that has any, the stalls that end in a time.
func StallsOf(p *trace.Profile, during trace.Interval) []*Stalls {
	var all []*Stalls
	known := newSites()
	for _, line := range p.Timelines {
		if !line.Traced || len(line.StretchesIn(during)) == 0 {
			continue
		}
		if idle, found := idlePlaceOf(line, known); found {
			if stalls := idle.stallsOf(p, line, during, known); stalls.Len() > 0 {
				all = append(all, stalls)
			}
		}
	}
	slices.SortFunc(all, func(a, b *Stalls) int { return cmp.Compare(a.Thread.TID, b.Thread.TID) })
	return all
}

// idlePlace is a place where a thread may wait for its next piece of work.
type idlePlace struct {
	spot uint64
	// stack is the one most often taken there, or nil.
	stack *trace.Stack
	seen  map[*trace.Stack]int
	// score grows with how often and how long the thread waits there. One long wait counts for little.
	score int64
	// site is what the stack means, and alike whether each other site that was asked about is as good.
	site  *site
	alike map[*site]bool
}

// idlePlaceOf finds where a thread idles: the outermost of the places at which it waits again and again.
func idlePlaceOf(line *trace.Timeline, known *sites) (idle *idlePlace, found bool) {
	const (
		longestCounted = int64(2 * time.Millisecond)
		rivalShare     = 4 // a place with a quarter of the best score is a candidate too
	)
	bySpot := map[uint64]*idlePlace{}
	for _, s := range line.Stretches {
		if s.State != trace.Blocked || s.At == nil || s.At.Spot == 0 {
			continue
		}
		place := bySpot[s.At.Spot]
		if place == nil {
			place = &idlePlace{spot: s.At.Spot, seen: map[*trace.Stack]int{}, alike: map[*site]bool{}}
			bySpot[place.spot] = place
		}
		place.score += min(s.Length(), longestCounted)
		if s.At.Stack == nil {
			continue
		}
		at := line.PlaceOf(&s)
		if place.seen[at.Stack]++; place.seen[at.Stack] > place.seen[place.stack] {
			place.stack, place.site = at.Stack, known.siteOf(at)
		}
	}
	maps.DeleteFunc(bySpot, func(_ uint64, p *idlePlace) bool { return p.site != nil && isNeverIdle(p.site) })
	places := slices.SortedFunc(maps.Values(bySpot), func(a, b *idlePlace) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.spot, b.spot))
	})
	if len(places) == 0 {
		return nil, false
	}
	idle = places[0]
	for _, rival := range places[1:] {
		if rival.score*rivalShare >= places[0].score && rival.isOutside(idle) {
			idle = rival
		}
	}
	return idle, true
}

// isNeverIdle reports whether a wait is in the middle of some work: for a disk, for memory or for a lock.
func isNeverIdle(at *site) bool {
	const inLibrary = 4 // how many of the innermost functions may be the lock's own
	isLock := func(l trace.Line) bool {
		return strings.Contains(l.Function, "lll_lock_wait") || strings.Contains(l.Function, "pthread_mutex_") ||
			strings.Contains(l.Function, "pthread_rwlock_")
	}
	return at.blocked == Disk || at.blocked == PageFault ||
		slices.ContainsFunc(at.lines[:min(inLibrary, len(at.lines))], isLock)
}

// isOutside reports whether fewer of the program's own functions lead to this place than to another.
func (p *idlePlace) isOutside(other *idlePlace) bool {
	if p.stack == nil || other.stack == nil || p.stack.Truncated || other.stack.Truncated {
		return false
	}
	depth := func(s *trace.Stack) int { return len(slices.DeleteFunc(s.Lines(), trace.Line.IsSystem)) }
	return depth(p.stack) < depth(other.stack)
}

// holds reports whether a stretch is a wait at the place. Another caller may reach the same spot.
func (p *idlePlace) holds(line *trace.Timeline, s *trace.Stretch, known *sites) bool {
	if s.State != trace.Blocked || s.At == nil {
		return false
	}
	if s.At.Spot != p.spot {
		return p.site != nil && p.isAlike(known.siteOf(line.PlaceOf(s)))
	}
	if s.At.Stack == nil || s.At.Stack == p.stack {
		return true
	}
	n := min(len(p.stack.Frames), len(s.At.Stack.Frames))
	return slices.EqualFunc(p.stack.Frames[:n], s.At.Stack.Frames[:n],
		func(a, b *trace.StackEntry) bool { return a.Address == b.Address })
}

// isAlike reports whether a site is the same kind of wait in the same functions of the
// program's own, as where a loop waits with a time limit and without.
func (p *idlePlace) isAlike(other *site) bool {
	alike, isKnown := p.alike[other]
	if !isKnown {
		own := func(at *site) []trace.Line { return slices.DeleteFunc(slices.Clone(at.lines), trace.Line.IsSystem) }
		alike = other.blocked == p.site.blocked && !other.truncated && !isNeverIdle(other) && len(own(other)) > 0 &&
			slices.EqualFunc(own(other), own(p.site), func(a, b trace.Line) bool { return a.Function == b.Function })
		p.alike[other] = alike
	}
	return alike
}

// leastWork is what a thread must do in one go, at least once, not to be one that only idles.
const leastWork = int64(500 * time.Microsecond)

func (p *idlePlace) stallsOf(
	profile *trace.Profile, line *trace.Timeline, during trace.Interval, known *sites,
) *Stalls {
	stalls := &Stalls{Thread: line.Thread, Idle: p.stack}
	var away trace.Interval // the stall so far, or zero
	var work, mostWork int64
	for i := range line.Stretches {
		s := &line.Stretches[i]
		if s.From != away.To { // it may have idled while nothing was recorded
			away = trace.Interval{}
		}
		switch {
		case p.holds(line, s, known):
			if away.Length() > 0 && away.To > during.From && away.To <= during.To {
				stalls.Times = append(stalls.Times, away)
			}
			away, work = trace.Interval{From: s.To, To: s.To}, 0
		case away.To != 0:
			away.To, work = s.To, work+workIn(profile, s)
			mostWork = max(mostWork, work)
		}
	}
	if away.Length() > 0 && away.From < during.To && away.To == during.To {
		stalls.Times, stalls.Unfinished = append(stalls.Times, away), true
	}
	if mostWork < leastWork {
		return &Stalls{}
	}
	return stalls
}

// workIn returns how much of a stretch the thread spent by its own choice.
func workIn(p *trace.Profile, s *trace.Stretch) int64 {
	switch s.State {
	case trace.Blocked:
		return s.Length()
	case trace.Running:
		return s.Length() - p.Overlap(trace.Lapse{Kind: trace.Stolen, Owner: int32(s.CPU)}, s.Interval)
	}
	return 0
}
