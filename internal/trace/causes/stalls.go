package causes

import (
	"cmp"
	"slices"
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
