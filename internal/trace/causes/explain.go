package causes

import (
	"cmp"
	"math"
	"slices"

	"probesh/internal/trace"
)

// Explanation is why some calls were slower than the rest.
type Explanation struct {
	Calls int
	// Typical is the median duration of the calls that are not slow, or of all if all are.
	Typical int64
	// Over is the least duration of a slow call. It is 0 if none was asked for and no call stands out.
	Over int64
	// Slow is the slow calls, slowest first.
	Slow []Call
	// Causes is those of the slow calls, or with no Over, those of all.
	Causes []Cause

	profile *trace.Profile
	ledger  *ledger // an empty one
	groups  []*group
}

// Call is one of the calls that an Explanation is about.
type Call struct {
	Thread trace.Thread
	trace.Interval
	// Index is its place among the Calls that it came from.
	Index int
	group *group
}

// group is calls that are typically alike: those of a function, or a thread's stalls.
type group struct {
	Calls
	sorted []int64
	over   int64
	// typical is the mean time that a call which is not slow spends on each cause. It is nil if all are slow.
	typical map[key]float64
	// usual is what such a call does, with the culprits of its waits. It is worked out only if one is needed.
	usual func() baseline
}

// Explain sets the calls that take over or longer against the others. With an over of 0 it chooses one.
func Explain(p *trace.Profile, calls Calls, over int64) *Explanation {
	g := &group{Calls: calls, sorted: sortedDurations(calls), over: over}
	if over == 0 && calls.Len() > 0 {
		g.over = standsOutFrom(g.sorted, min(leastDelay, g.longest()/4))
	}
	return explain(p, []*group{g}, over)
}

// ExplainStalls is Explain for stalls, each of which is set against its own thread's others.
func ExplainStalls(p *trace.Profile, threads []*Stalls, over int64) *Explanation {
	var groups []*group
	var longest int64
	for _, stalls := range threads {
		g := &group{Calls: stalls, sorted: sortedDurations(stalls), over: over}
		groups, longest = append(groups, g), max(longest, g.longest())
	}
	for _, g := range groups {
		if over == 0 {
			g.over = standsOutFrom(g.sorted, max(leastDelay, min(leastStall, longest/4)))
		}
		if over == 0 && g.Len() < fewestTurns {
			g.over = g.longest() + 1
		}
	}
	return explain(p, groups, over)
}

// ExplainAgainst sets the calls that take over or longer against all the calls of another run.
func ExplainAgainst(p *trace.Profile, calls Calls, over int64, otherProfile *trace.Profile, others Calls) *Explanation {
	other := &group{Calls: others, sorted: sortedDurations(others)}
	other.over = other.longest() + 1
	g := &group{Calls: calls, sorted: sortedDurations(calls), over: over}
	g.typical = other.meanTypical(newLedger(otherProfile))
	g.usual = other.usual
	e := &Explanation{Calls: calls.Len(), Typical: median(other.sorted), Over: over, profile: p, ledger: newLedger(p)}
	e.gather([]*group{g})
	return e
}

func (g *group) longest() int64 {
	if len(g.sorted) == 0 {
		return 0
	}
	return g.sorted[len(g.sorted)-1]
}

// fast returns the durations of the calls that are not slow.
func (g *group) fast() []int64 {
	n, _ := slices.BinarySearch(g.sorted, g.over)
	return g.sorted[:n]
}

func explain(p *trace.Profile, groups []*group, over int64) *Explanation {
	e := &Explanation{Over: over, profile: p, ledger: newLedger(p)}
	var withSlow []*group
	for _, g := range groups {
		e.Calls += g.Len()
		if g.Len() > 0 && g.longest() >= g.over {
			g.typical = g.meanTypical(e.ledger.newLedger())
			withSlow, e.Over = append(withSlow, g), min(cmp.Or(e.Over, g.over), g.over)
		}
	}
	if len(withSlow) > 0 {
		e.Typical = typicalOf(withSlow)
		e.gather(withSlow)
		return e
	}
	e.Typical = typicalOf(groups)
	if over == 0 {
		for _, g := range groups {
			g.over = 0
		}
		e.gather(groups)
		e.Slow = nil
	}
	return e
}

func typicalOf(groups []*group) int64 {
	var fast, all []int64
	for _, g := range groups {
		fast, all = append(fast, g.fast()...), append(all, g.sorted...)
	}
	if len(fast) == 0 {
		fast = all
	}
	slices.Sort(fast)
	return median(fast)
}

// gather lists the slow calls of some groups, and adds up their causes.
func (e *Explanation) gather(groups []*group) {
	e.groups = groups
	l, expected, isCompared := e.ledger.newLedger(), map[key]float64{}, false
	var usuals []func() baseline
	for _, g := range groups {
		before := len(e.Slow)
		for i := range g.Len() {
			if g.Duration(i) >= g.over {
				thread, during := g.Extent(i)
				l.add(thread, during)
				e.Slow = append(e.Slow, Call{thread, during, i, g})
			}
		}
		l.shareOut()
		for k, mean := range g.typical {
			expected[k] += mean * float64(len(e.Slow)-before)
		}
		isCompared = isCompared || g.typical != nil
		usuals = append(usuals, g.usualFor(len(e.Slow)-before))
	}
	slices.SortStableFunc(e.Slow, func(a, b Call) int { return cmp.Compare(b.Length(), a.Length()) })
	e.Causes = l.causes()
	if isCompared {
		// Nothing says that time which is unknown was extra. It has a note, and must not hide what is known.
		expected[key{state: Unknown, reason: Unrecorded}] = math.MaxInt64 / 2
		compare(e.Causes, expected, usuals)
	}
}

// CausesOf returns those of one of the Slow calls, set against the typical ones.
func (e *Explanation) CausesOf(call Call) []Cause {
	l := e.ledger.newLedger()
	l.add(call.Thread, call.Interval)
	list := l.causes()
	if call.group.typical != nil {
		compare(list, call.group.typical, []func() baseline{call.group.usualFor(1)})
	}
	return list
}

// IsUnfinished reports whether a call is a stall that was still going on as the trace ended.
func (c Call) IsUnfinished() bool {
	stalls, isStall := c.group.Calls.(*Stalls)
	return isStall && stalls.Unfinished && c.Index == stalls.Len()-1
}
