package trace

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func (c call) holds(other call) bool { return c.start < other.start && c.end > other.end }

// parentOf returns the innermost of the program's calls around one.
func (p program) parentOf(child trueCall) (parent call) {
	for _, c := range p.calls {
		if c.flow == child.flow && c.holds(child.call) {
			parent = c.call
		}
	}
	return parent
}

func (p program) whole() *Trace { return p.record(0, int64(len(p.events)), call{}) }

func callOf(s Span) call { return call{s.Entry.Time, s.Return.Time} }

func TestNestingIsTheProgramsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := simulate(t)
		spans := p.whole().Spans(All())
		for i, c := range p.calls {
			span := spans.At(i)
			if parent, _ := span.Parent(); callOf(parent) != p.parentOf(c) {
				t.Fatalf("the parent of %v is %v, want %v", c, callOf(parent), p.parentOf(c))
			}
			var children []call
			self := c.end - c.start
			for _, other := range p.calls {
				if p.parentOf(other) == c.call {
					children, self = append(children, other.call), self-(other.end-other.start)
				}
			}
			if got := callsOf(span.Children()); !slices.Equal(got, children) || span.SelfTime() != self {
				t.Fatalf("%v has children %v and %d to itself, want %v and %d", c, got, span.SelfTime(), children, self)
			}
			within := slices.DeleteFunc(slices.Clone(p.events[c.start+1:c.end]), func(e simulated) bool {
				return e.thread.Flow() != span.Entry.Thread.Flow()
			})
			if got := span.Events(All()).Len(); got != len(within) {
				t.Fatalf("%v holds %d events, want %d", c, got, len(within))
			}
		}
	})
}

func TestSelfTimeWhereCallsOverlap(t *testing.T) {
	// Two coroutines' calls, from 1 to 3 and from 2 to 4, within a call from 0 to 5.
	outer := script("+99 +10 +90 -10 -90 -99").Spans(All()).At(0)
	if outer.SelfTime() != 2 {
		t.Errorf("got %d, want 2", outer.SelfTime())
	}
}

func TestATailCallIsAChildWhicheverReturnComesFirst(t *testing.T) {
	b := NewBuilder()
	f, g := b.AddProbe(Probe{Name: "f"}), b.AddProbe(Probe{Name: "g"})
	b.Thread(Thread{TID: 1})
	for i, r := range []Record{{Probe: f}, {Probe: g}, {Probe: f, Kind: Return}, {Probe: g, Kind: Return}} {
		r.Time, r.Frame = int64(10*i), 9
		b.Append(&r)
	}
	if outer := b.Finish(Window{}, nil).Spans(All()).At(0); outer.Children().Len() != 1 || outer.SelfTime() != 10 {
		t.Errorf("it has %d children and %d to itself, want 1 and 10", outer.Children().Len(), outer.SelfTime())
	}
}

func TestAPairHoldsACallByWhereItEnds(t *testing.T) {
	const callAt, backAt, inCallee = 0x10, 0x18, 0x90
	// The call is recorded from 10 to 100, and the end of the pair in between.
	for _, c := range []struct {
		endsAt   uint64
		time     int64
		children int
	}{
		{callAt, 11, 0}, {callAt, 99, 0},
		{backAt, 11, 1}, {backAt, 99, 1}, {backAt - 1, 11, 1},
		{inCallee, 11, 0}, {inCallee, 99, 1},
	} {
		b := NewBuilder()
		ends := b.AddProbe(Probe{Name: "pair", Offset: 1, Ends: []uint64{c.endsAt}})
		site := b.AddProbe(Probe{Name: "site", Callee: "f", Offset: callAt, Ends: []uint64{backAt}})
		b.Thread(Thread{TID: 1})
		for _, r := range []Record{
			{Probe: ends}, {Time: 10, Probe: site, Frame: 6},
			{Time: c.time, Probe: ends, Kind: Return}, {Time: 100, Probe: site, Frame: 6, Kind: Return},
		} {
			b.Append(&r)
		}
		outer := b.Finish(Window{}, nil).Spans(Named("pair")).At(0)
		if got := outer.Children().Len(); got != c.children {
			t.Errorf("a pair that ends at %#x at time %d has %d children, want %d", c.endsAt, c.time, got, c.children)
		}
	}
}

func TestGroupsShareOutTheCalls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := simulate(t).whole()
		want := map[string][]call{}
		for spans, i := whole.Spans(Named("f")), 0; i < spans.Len(); i++ {
			span := spans.At(i)
			want[span.Entry.Thread.Comm] = append(want[span.Entry.Thread.Comm], callOf(span))
		}
		groups, err := whole.Group("f", "comm", nil)
		if err != nil {
			t.Fatal(err)
		}
		calls := 0
		for _, g := range groups {
			calls += g.Calls.Count(All())
			if got := callsOf(g.Calls.Spans(Named("f"))); !slices.Equal(got, want[g.Key.String()]) {
				t.Fatalf("group %v has %v, want %v", g.Key, got, want[g.Key.String()])
			}
			if g.Calls.Count(Named("g")) != 0 || g.Calls.Len() != g.Calls.Count(All())+len(want[g.Key.String()]) {
				t.Fatalf("group %v has events that are not its own", g.Key)
			}
		}
		if calls != whole.Count(Named("f")) {
			t.Fatalf("the groups have %d calls of %d", calls, whole.Count(Named("f")))
		}
	})
}

// cuts draws the ends of some windows, the last of which is end.
func cuts(t *rapid.T, end int64) []int64 {
	ends := append(rapid.SliceOfN(rapid.Int64Range(0, end), 0, 12).Draw(t, "cuts"), end)
	slices.Sort(ends)
	return ends
}

func TestFollowingIsLikeReadingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := simulate(t)
		whole := p.whole()
		selfTimes := map[call]int64{}
		for spans, i := whole.Spans(All()), 0; i < spans.Len(); i++ {
			span := spans.At(i)
			selfTimes[callOf(span)] = span.SelfTime()
		}
		f := Follower{room: rapid.SampledFrom([]int{0, 1, 8}).Draw(t, "room")}
		var start, total int64
		var finished []call
		counted, unfinished := 0, 0
		ends := cuts(t, int64(len(p.events)))
		for i, end := range ends {
			window := f.Next(p.record(start, end, call{}), i == len(ends)-1)
			start, total, counted = end, total+window.Spans(Named("f")).Total(), counted+window.Count(All())
			calls := window.Calls(true)
			for c, found := calls.Next(); found; c, found = calls.Next() {
				if c.Span == nil {
					unfinished++
					continue
				}
				got := callOf(*c.Span)
				finished = append(finished, got)
				if c.Span.IsWhole() && c.Span.SelfTime() != selfTimes[got] || !c.Span.IsWhole() && f.room == 0 {
					t.Fatalf("%v has %d to itself, want %d", got, c.Span.SelfTime(), selfTimes[got])
				}
			}
		}
		want := slices.SortedFunc(maps.Keys(selfTimes), func(a, b call) int { return int(a.end - b.end) })
		if !slices.Equal(finished, want) {
			t.Fatalf("spans are %v, want %v", finished, want)
		}
		calls := whole.Count(All())
		got := fmt.Sprint(total, counted, f.Counts().Count(All()), len(finished)+unfinished)
		if want := fmt.Sprint(whole.Spans(Named("f")).Total(), calls, calls, calls); got != want {
			t.Fatalf("the total and the counts are %s, want %s", got, want)
		}
	})
}

// timeline is what one thread did at each instant: an event, a switch or nothing.
type timeline []instant

type instant struct {
	event *Record
	state ThreadState
}

const unrecorded ThreadState = 99

func (l timeline) record(start, end int64) *Trace {
	b := NewBuilder()
	b.AddProbe(Probe{Name: "f", Returns: true})
	b.AddProbe(Probe{Name: "enter", Function: syscallEnter, Labels: []string{syscallField}})
	b.AddProbe(Probe{Name: "exit", Function: syscallExit})
	b.Thread(Thread{TID: 1})
	line := &Timeline{Thread: Thread{TID: 1}, Traced: true}
	b.SetProfile(func() *Profile { return &Profile{Timelines: []*Timeline{line}} })
	for time := start; time < end; time++ {
		if event := l[time].event; event != nil {
			event.Time = time
			b.Append(event)
		}
		// A stretch that was under way as the last read ended comes again, from its beginning.
		from := time
		for from > 0 && l[from-1].state == l[time].state {
			from--
		}
		if last := len(line.Stretches) - 1; last >= 0 && line.Stretches[last].From == from {
			line.Stretches = line.Stretches[:last]
		}
		if l[time].state != unrecorded {
			line.Stretches = append(line.Stretches, Stretch{Interval: Interval{from, time + 1}, State: l[time].state})
		}
	}
	return b.Finish(Window{Start: start, End: end, Origin: Origin{Arch: "arm64"}}, nil)
}

func (l *timeline) event(r Record) { *l = append(*l, instant{event: &r}) }

// pause takes the thread off its CPU for so many instants.
func (l *timeline) pause(state ThreadState, length int64) {
	*l = append(append(*l, slices.Repeat(timeline{{state: state}}, int(length))...), instant{})
}

func TestALongCallKeepsItsSplitAndItsLongestSyscall(t *testing.T) {
	names := map[int64]string{63: "read", 98: "futex", 5000: "syscall_5000"}
	rapid.Check(t, func(t *rapid.T) {
		var l timeline
		var want Split
		var longest Syscall
		l.pause(Blocked, 2)
		l.event(Record{Kind: Entry})
		for _, length := range rapid.SliceOfN(rapid.Int64Range(1, 9), 0, 20).Draw(t, "pauses") {
			number := rapid.SampledFrom([]int64{0, 63, 98, 5000}).Draw(t, "syscall")
			if number == 0 {
				l.pause(Preempted, length)
				want.Preempted += length
				continue
			}
			l.event(Record{Probe: 1, Kind: Hit, Values: []Value{IntValue(number)}})
			l.pause(Blocked, length)
			l.event(Record{Probe: 2, Kind: Hit})
			want.Blocked += length
			if length+2 > longest.Duration {
				longest = Syscall{names[number], length + 2}
			}
		}
		l.event(Record{Kind: Return})

		f := Follower{room: rapid.SampledFrom([]int{0, 1}).Draw(t, "room")}
		var spans []Span
		var start int64
		for _, end := range cuts(t, int64(len(l))) {
			if ended := f.Next(l.record(start, end), false).Spans(All()); ended.Len() > 0 {
				spans = append(spans, ended.At(0))
			}
			start = end
		}
		if len(spans) != 1 {
			t.Fatalf("there are %d spans", len(spans))
		}
		want.OnCPU = spans[0].Duration() - want.Preempted - want.Blocked
		split, _ := spans[0].Split()
		if syscall, _ := spans[0].LongestSyscall(); split != want || syscall != longest {
			t.Fatalf("got %+v and %+v, want %+v and %+v", split, syscall, want, longest)
		}
	})
}

func TestASplitIsUnknownWhereSwitchesAreMissing(t *testing.T) {
	var l timeline
	l.event(Record{Kind: Entry})
	l.pause(unrecorded, 1)
	l.event(Record{Kind: Return})
	span := l.record(0, int64(len(l))).Spans(All()).At(0)
	if split, known := span.Split(); known {
		t.Errorf("the split is %+v", split)
	}
}

func TestFollowingTakesFlatMemory(t *testing.T) {
	var l timeline
	l.event(Record{Kind: Entry, Frame: 99})
	for range 1000 {
		l.event(Record{Kind: Entry, Frame: 9})
		l.pause(Blocked, 1)
		l.event(Record{Kind: Return, Frame: 9})
	}
	f := Follower{room: 50}
	for start := int64(0); start+10 < int64(len(l)); start += 10 {
		s := f.Next(l.record(start, start+10), false).store
		if s.rows.len > 60 {
			t.Fatalf("the window at %d holds %d events", start, s.rows.len)
		}
	}
}
