package causes

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"probesh/internal/base/note"
	"probesh/internal/trace"
)

// Overview is where all the time of the traced threads went.
type Overview struct {
	// Threads and Functions are in order of running time.
	Threads   []ThreadTime
	Functions []FunctionTime
	Causes    []Cause
}

// ThreadTime is the time of one thread.
type ThreadTime struct {
	Thread trace.Thread
	trace.Split
}

// FunctionTime is the running time in a function itself, and with all that it calls.
type FunctionTime struct {
	Name        string
	Self, Total int64
}

// OverviewOf accounts for each traced thread, from when it was first seen in a time to when it was last.
func OverviewOf(p *trace.Profile, during trace.Interval) Overview {
	var o Overview
	l := newLedger(p)
	for line, lived := range tracedIn(p, during) {
		split, _ := line.Split(lived)
		o.Threads = append(o.Threads, ThreadTime{line.Thread, split})
		l.add(line.Thread, lived)
		l.shareOut()
	}
	slices.SortFunc(o.Threads, func(a, b ThreadTime) int {
		return cmp.Or(cmp.Compare(b.OnCPU, a.OnCPU), cmp.Compare(a.Thread.TID, b.Thread.TID))
	})
	o.Causes = l.causes()
	o.Functions = functionsIn(o.Causes)
	return o
}

// Share is one thread's time at one line, which is finer than a Cause.
type Share struct {
	Thread trace.Thread
	State  State
	Reason Reason
	Lines  []trace.Line
	Kernel []string
	NS     int64
}

// SharesOf lists all the known time of the traced threads, in an order that is the same in every run.
func SharesOf(p *trace.Profile, during trace.Interval) (shares []Share) {
	empty := newLedger(p)
	for line, lived := range tracedIn(p, during) {
		l := empty.newLedger()
		l.leastBlamed = -1
		l.add(line.Thread, lived)
		l.shareOut()
		for _, k := range slices.SortedFunc(maps.Keys(l.entries), compareEntries) {
			if k.state != Unknown {
				shares = append(shares, Share{line.Thread, k.state, k.reason, k.site.lines, k.site.kernel.names, l.entries[k].ns})
			}
		}
	}
	return shares
}

func compareEntries(a, b entryKey) int {
	return cmp.Or(compareSites(a.site, b.site), cmp.Compare(a.state, b.state), cmp.Compare(a.reason, b.reason))
}

// tracedIn yields the traced threads, each with the part of a time for which it is known.
func tracedIn(p *trace.Profile, during trace.Interval) iter.Seq2[*trace.Timeline, trace.Interval] {
	return func(yield func(*trace.Timeline, trace.Interval) bool) {
		for _, line := range p.Timelines {
			stretches := line.StretchesIn(during)
			if !line.Traced || len(stretches) == 0 {
				continue
			}
			lived := trace.Interval{From: stretches[0].From, To: stretches[len(stretches)-1].To}
			if !yield(line, lived.Clip(during)) {
				return
			}
		}
	}
}

func functionsIn(list []Cause) []FunctionTime {
	byName, counted := map[string]FunctionTime{}, map[string]bool{}
	for _, c := range list {
		if c.State != Running {
			continue
		}
		clear(counted)
		for depth, line := range c.Lines {
			f := byName[line.Function]
			f.Name = line.Function
			if depth == 0 {
				f.Self += c.NS
			}
			if !counted[f.Name] { // recursion counts once
				f.Total += c.NS
			}
			byName[f.Name], counted[f.Name] = f, true
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b FunctionTime) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
}

// Notes lists the doubts about the running time, and about time that is unknown.
func (o Overview) Notes() note.List {
	return Doubts(slices.DeleteFunc(slices.Clone(o.Causes), func(c Cause) bool {
		return c.State != Running && c.State != Unknown
	}))
}
