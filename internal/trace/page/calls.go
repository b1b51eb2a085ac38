package page

import (
	"cmp"
	"slices"

	"probesh/internal/trace"
)

// call is a span, or else an entry or a hit that has no return.
type call struct {
	// start is counted from the start of the window.
	start, duration int64
	// entry and end are the Index of its first and last event.
	entry, end int32
	// function is its place in the table, and item its place among that function's
	// spans or, if it is not timed, events.
	function, item int32
	// lane is its thread or goroutine.
	lane int32
	// parent is the innermost call that was open as it began, or noCall.
	// depth counts all that were.
	parent, depth int32
	why           whyNoTime // if it is not timed
}

const noCall = -1

func (c *call) isTimed() bool { return c.end != c.entry }

// callList is all the calls of a trace, in the order that they began.
type callList struct {
	trace     *trace.Trace
	functions []*function
	all       []call
	timed     int
	gaps      [][2]int64
	// lanes has each lane's thread, under the name that it had last.
	lanes     []trace.Thread
	laneOf    map[trace.Thread]int32
	laneNamed []int32 // the Index of the event that gave that name
	// slowestFirst lists the timed calls. A call comes before those within it.
	slowestFirst []int32
}

func gatherCalls(t *trace.Trace, functions []*function) *callList {
	recorded := t.Count(trace.All()) - t.Unrecorded(trace.All())
	l := &callList{trace: t, functions: functions, all: make([]call, 0, recorded), laneOf: map[trace.Thread]int32{}}
	for number := range functions {
		l.addFunction(int32(number))
	}
	slices.SortFunc(l.all, func(a, b call) int { return cmp.Compare(a.entry, b.entry) })
	l.gaps = gapsOf(t)
	l.explainUntimed()
	l.nest()
	l.rank()
	return l
}

func (l *callList) addFunction(number int32) {
	f := l.functions[number]
	add := func(item int, entry, end *trace.Event) {
		l.all = append(l.all, call{
			start: entry.Time - l.trace.Window().Start, duration: end.Time - entry.Time,
			entry: int32(entry.Index), end: int32(end.Index), function: number, item: int32(item), lane: l.lane(entry),
		})
	}
	spans := f.spans
	for i := range spans.Len() {
		span := spans.At(i)
		add(i, &span.Entry, &span.Return)
	}
	l.timed += spans.Len()
	if f.Calls == f.Timed {
		return
	}
	events, nextSpan := l.trace.Events(trace.Named(f.probe.Name)), 0
	for i := range events.Len() {
		event := events.At(i)
		for nextSpan < spans.Len() && spans.EntryIndex(nextSpan) < event.Index {
			nextSpan++
		}
		opensSpan := nextSpan < spans.Len() && spans.EntryIndex(nextSpan) == event.Index
		if event.Kind != trace.Return && !opensSpan {
			add(i, &event, &event)
		}
	}
}

func (l *callList) lane(e *trace.Event) int32 {
	lane, seen := l.laneOf[e.Thread.Flow()]
	if !seen {
		lane = int32(len(l.lanes))
		l.laneOf[e.Thread.Flow()] = lane
		l.lanes, l.laneNamed = append(l.lanes, e.Thread), append(l.laneNamed, 0)
	}
	if int32(e.Index) > l.laneNamed[lane] {
		l.lanes[lane], l.laneNamed[lane] = e.Thread, int32(e.Index)
	}
	return lane
}

// nest puts each call below those of its lane that are open as it begins. So two
// calls of one depth never overlap, even where coroutines' calls do not nest.
func (l *callList) nest() {
	innermost := slices.Repeat([]int32{noCall}, len(l.lanes))
	for i := range l.all {
		c := &l.all[i]
		c.parent = innermost[c.lane]
		for c.parent != noCall && l.all[c.parent].end < c.entry {
			c.parent = l.all[c.parent].parent
		}
		if c.parent != noCall {
			c.depth = l.all[c.parent].depth + 1
		}
		innermost[c.lane] = int32(i)
	}
}

func (l *callList) rank() {
	type ranked struct {
		duration int64
		call     int32
	}
	timed := make([]ranked, 0, l.timed)
	for i := range l.all {
		if l.all[i].isTimed() {
			timed = append(timed, ranked{l.all[i].duration, int32(i)})
		}
	}
	slices.SortFunc(timed, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.duration, a.duration), cmp.Compare(a.call, b.call))
	})
	l.slowestFirst = make([]int32, len(timed))
	for i, r := range timed {
		l.slowestFirst[i] = r.call
	}
}

// eventsOf returns a call's entry and, if it is timed, its span.
func (l *callList) eventsOf(c *call) (*trace.Event, *trace.Span) {
	f := l.functions[c.function]
	if !c.isTimed() {
		return new(l.trace.Events(trace.Named(f.probe.Name)).At(int(c.item))), nil
	}
	span := f.spans.At(int(c.item))
	return &span.Entry, &span
}
