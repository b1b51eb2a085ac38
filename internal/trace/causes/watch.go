package causes

import (
	"maps"
	"math"
	"slices"
	"time"

	"probesh/internal/trace"
)

// Watch explains the slow calls or stalls of one window after another. It remembers what typical
// calls have done of late, in memory that does not grow.
type Watch struct {
	// Over is the least duration of a slow call.
	Over int64

	// typical is the mean time that a fast call spends on each cause, over about weight calls.
	typical map[key]float64
	weight  int
	// fast has the median duration of those in each of the latest windows.
	fast []int64
	// hanging has the unfinished calls that have been explained.
	hanging map[hang]bool
}

type hang struct {
	flow  trace.Thread
	since int64
}

const (
	// leastHang is how long a call must have run to be explained before it ends.
	leastHang = int64(time.Second)
	// mostTypical is how many fast calls count. A program's work changes as days go by.
	mostTypical = 200
)

// Watched is a window's spans, and after them the calls that have begun to hang.
type Watched struct {
	trace.Spans
	Hanging []trace.Event
	end     int64
}

// Len implements Calls.
func (w *Watched) Len() int { return w.Spans.Len() + len(w.Hanging) }

// Duration implements Calls.
func (w *Watched) Duration(i int) int64 {
	_, during := w.Extent(i)
	return during.Length()
}

// Extent implements Calls.
func (w *Watched) Extent(i int) (trace.Thread, trace.Interval) {
	if i < w.Spans.Len() {
		return w.Spans.Extent(i)
	}
	entry := &w.Hanging[i-w.Spans.Len()]
	return entry.Thread, trace.Interval{From: entry.Time, To: w.end}
}

// ExplainCalls explains a probe's slow calls that end in a window, and those that have begun to hang.
func (w *Watch) ExplainCalls(window *trace.Trace, probe string) (*Explanation, *Watched) {
	p, end := window.Profile(), window.Window().End
	calls := &Watched{Spans: window.Spans(trace.Named(probe)).Outermost(), end: end}
	hanging, outermost := map[hang]bool{}, map[trace.Thread]bool{}
	for _, entry := range window.OpenEntries(probe) {
		call := hang{entry.Thread.Flow(), entry.Time}
		if outermost[call.flow] || !w.hanging[call] && (!w.isHang(end-entry.Time) || !isWithin(p, &entry, end)) {
			continue
		}
		if !w.hanging[call] {
			calls.Hanging = append(calls.Hanging, entry)
		}
		hanging[call], outermost[call.flow] = true, true
	}
	w.hanging = hanging

	g := &group{Calls: calls, sorted: sortedDurations(calls), over: w.Over}
	e := &Explanation{Calls: calls.Len(), Over: w.Over, profile: p, ledger: newLedger(p)}
	w.learn(g.meanTypical(e.ledger.newLedger()), g.fast())
	g.typical, e.Typical = maps.Clone(w.typical), median(slices.Sorted(slices.Values(w.fast)))
	e.gather([]*group{g})
	return e, calls
}

// OldestHang returns when the first of the calls began that hang as of the last window, or a time that never comes.
func (w *Watch) OldestHang() int64 {
	oldest := int64(math.MaxInt64)
	for call := range w.hanging {
		oldest = min(oldest, call.since)
	}
	return oldest
}

func (w *Watch) isHang(duration int64) bool { return duration >= max(w.Over, leastHang) }

// learn takes in the means of some more fast calls.
func (w *Watch) learn(means map[key]float64, durations []int64) {
	const negligible = 10 // ns
	if means == nil {
		return
	}
	if w.typical == nil {
		w.typical = map[key]float64{}
	}
	share := float64(len(durations)) / float64(w.weight+len(durations))
	for k := range w.typical {
		w.typical[k] *= 1 - share
	}
	for k, mean := range means {
		w.typical[k] += mean * share
	}
	maps.DeleteFunc(w.typical, func(_ key, mean float64) bool { return mean < negligible })
	w.weight, w.fast = min(w.weight+len(durations), mostTypical), append(w.fast, median(durations))
	w.fast = w.fast[max(0, len(w.fast)-mostTypical):]
}

// isWithin reports whether a thread is still in the call of an entry. An exception or a longjmp
// ends a call unseen, but the call's return address is then gone from the thread's stack.
func isWithin(p *trace.Profile, entry *trace.Event, now int64) bool {
	line := p.TimelineOf(entry.Thread)
	current := line.StretchesIn(trace.Interval{From: now - 1, To: now})
	if len(current) == 0 { // it has ended, unless it is a goroutine of which track was lost
		unfollowed := p.Overlap(trace.Lapse{Kind: trace.Unfollowed}, trace.Interval{From: entry.Time, To: now})
		return entry.Thread.Goroutine != 0 && unfollowed > 0
	}
	place := line.PlaceOf(&current[0])
	if samples := line.SamplesIn(trace.Interval{From: entry.Time, To: now}); current[0].State != trace.Blocked {
		for i := len(samples) - 1; i >= 0 && (place == nil || place.Stack == nil); i-- {
			place = samples[i].At
		}
	}
	canTell := entry.Probe.OneReturn && entry.Stack != nil && len(entry.Stack.Frames) > 1
	switch {
	case !canTell:
		return true
	case place == nil || place.Stack == nil: // a stack usually comes soon
		return now-entry.Time > 3*leastHang
	}
	isCaller := func(frame *trace.StackEntry) bool { return frame.Address == entry.Stack.Frames[1].Address }
	return place.Stack.Truncated || slices.ContainsFunc(place.Stack.Frames, isCaller)
}

// ExplainStalls is ExplainCalls for stalls. The window's own history has the typical ones.
func (w *Watch) ExplainStalls(window *trace.Trace) *Explanation {
	p, during := window.Profile(), window.Window()
	threads := StallsOf(p, trace.Interval{From: math.MinInt64, To: during.End})
	hanging := map[hang]bool{}
	for _, stalls := range threads {
		if last := stalls.Times[stalls.Len()-1]; stalls.Unfinished {
			stall := hang{stalls.Thread.Flow(), last.From}
			hanging[stall] = w.isHang(last.Length())
			if w.hanging[stall] || !hanging[stall] {
				stalls.Times, stalls.Unfinished = stalls.Times[:stalls.Len()-1], false
			}
		}
		isOld := func(stall trace.Interval) bool { return stall.Length() >= w.Over && stall.To <= during.Start }
		stalls.Times = slices.DeleteFunc(stalls.Times, isOld)
	}
	w.hanging = hanging
	isCalm := func(s *Stalls) bool {
		return !slices.ContainsFunc(s.Times, func(stall trace.Interval) bool { return stall.Length() >= w.Over })
	}
	return ExplainStalls(p, slices.DeleteFunc(threads, isCalm), w.Over)
}
