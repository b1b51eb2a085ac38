package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// call is the times of an entry and its return.
type call struct{ start, end int64 }

func callsOf(spans Spans) (calls []call) {
	for i := range spans.Len() {
		span := spans.At(i)
		calls = append(calls, call{span.Entry.Time, span.Entry.Time + spans.Duration(i)})
	}
	return calls
}

// script builds a trace from words such as "+9" (an entry in frame 9) and "-9"
// (a return), at times 0, 1, 2 and so on. A "?" is a loss. A word that ends in
// "b" is another thread's, and in "c" another process's.
func script(words string) *Trace { return scriptOf(Probe{Name: "f", Returns: true}, words) }

func scriptOf(of Probe, words string) *Trace {
	b := NewBuilder()
	probe := b.AddProbe(of)
	others := map[byte]Thread{'b': {TID: 2}, 'c': {PID: 3, TID: 3}}
	fields := strings.Fields(words)
	for i, word := range fields {
		var frame uint64
		_, _ = fmt.Sscan(strings.TrimRight(word[1:], "bc"), &frame)
		thread := b.Thread(cmp.Or(others[word[len(word)-1]], Thread{TID: 1}))
		switch word[0] {
		case '+':
			b.Append(&Record{Time: int64(i), Probe: probe, Kind: Entry, Thread: thread, Frame: frame})
		case '-':
			b.Append(&Record{Time: int64(i), Probe: probe, Kind: Return, Thread: thread, Frame: frame})
		default:
			b.Lose(int64(i-1), int64(i+1), 0)
		}
	}
	return b.Finish(Window{End: int64(len(fields))}, nil)
}

func TestPairing(t *testing.T) {
	for _, c := range []struct {
		name, events     string
		spans, outermost []call
		pending          int
	}{
		{"recursion", "+9 +8 -8 -9", []call{{0, 3}, {1, 2}}, []call{{0, 3}}, 0},
		{"without frames", "+ + - - +", []call{{0, 3}, {1, 2}}, []call{{0, 3}}, 1},
		{"opens mid-call", "+8 -8 -9 +9 -9", []call{{0, 1}, {3, 4}}, []call{{0, 1}, {3, 4}}, 0},
		{"closes mid-call", "+9 +8 -8", []call{{1, 2}}, []call{{1, 2}}, 1},
		{"longjmp to an outer call", "+9 +8 +7 -9", []call{{0, 3}}, []call{{0, 3}}, 0},
		{"exception, then a retry", "+9 +9 -9 +9 -9", []call{{1, 2}, {3, 4}}, []call{{1, 2}, {3, 4}}, 0},
		{"exception, then deeper calls", "+9 +5 -5 +5 -5", []call{{1, 2}, {3, 4}}, []call{{1, 2}, {3, 4}}, 1},
		{"tail call", "+9 +9 -9 -9", []call{{0, 3}, {1, 2}}, []call{{0, 3}}, 0},
		{"coroutines", "+10 +90 -10 -90", []call{{0, 2}, {1, 3}}, []call{{0, 2}, {1, 3}}, 0},
		{"a fiber changes threads", "+9 +8 -8b -9b", []call{{0, 3}, {1, 2}}, []call{{0, 3}}, 0},
		{"and changes back", "+9 -9b +9b -9", []call{{0, 1}, {2, 3}}, []call{{0, 1}, {2, 3}}, 0},
		{"one of two fibers moves", "+10 +90 -10b -90", []call{{0, 2}, {1, 3}}, []call{{0, 2}, {1, 3}}, 0},
		{"a dead fiber's stack is used again", "+9 +9b -9", []call{{1, 2}}, []call{{1, 2}}, 1},
		{"a forked child returns too", "+9 -9c -9", []call{{0, 2}}, []call{{0, 2}}, 0},
		{"a loss", "+9 -9 +9 ? -9 +9 -9", []call{{0, 1}, {5, 6}}, []call{{0, 1}, {5, 6}}, 0},
		{"a loss at the end", "+9 ? +8", nil, nil, 1},
		{"endless exceptions", strings.Repeat("+9 ", 100), nil, nil, 64},
	} {
		t.Run(c.name, func(t *testing.T) {
			trace := script(c.events)
			spans := trace.Spans(Named("f"))
			if got := callsOf(spans); !slices.Equal(got, c.spans) {
				t.Errorf("spans are %v, want %v", got, c.spans)
			}
			if got := callsOf(spans.Outermost()); !slices.Equal(got, c.outermost) {
				t.Errorf("outermost are %v, want %v", got, c.outermost)
			}
			if got := trace.Pending().Len(); got != c.pending {
				t.Errorf("%d calls are pending, want %d", got, c.pending)
			}
		})
	}
}

func TestFibersThatShareAStackHaveNoDoubtfulSpans(t *testing.T) {
	for events, want := range map[string][]call{
		"+9 +9 -9 -9":                   nil,
		"+9 -9 +9 +9 -9 +9 -9 -9 +9 -9": {{0, 1}, {8, 9}},
		"+5 +9 +5 -5 -5 -9":             {{1, 5}},
		"+9 +9b -9 -9b":                 nil,
		"+9 +9 -9 -9 +9c +9c -9c":       {{5, 6}},
		"+9 +9 -9 +9 -9":                {{1, 2}, {3, 4}}, // an exception
		"+9 +9 -9 +8 ? -9":              {{1, 2}},
	} {
		spans := scriptOf(Probe{Name: "f", Returns: true, OneReturn: true}, events).Spans(Named("f"))
		if got := callsOf(spans); !slices.Equal(got, want) {
			t.Errorf("%s: spans are %v, want %v", events, got, want)
		}
	}
}

// program is a simulated run, which knows the truth about its calls.
type program struct {
	events []simulated // the time of each is its index
	calls  []trueCall
}

type simulated struct {
	Record
	thread Thread
}

type trueCall struct {
	call
	flow  int
	probe ProbeID
}

// simulate runs three flows of control, two of them goroutines that move between
// threads. Where frames are known, they also leave calls by longjmp.
func simulate(t *rapid.T) program {
	var p program
	var stacks [3][]trueCall
	framed := rapid.Bool().Draw(t, "framed")
	for range rapid.IntRange(0, 150).Draw(t, "steps") {
		flow := rapid.IntRange(0, 2).Draw(t, "flow")
		stack, action := &stacks[flow], rapid.IntRange(0, 9).Draw(t, "action")
		e := simulated{Record: Record{Time: int64(len(p.events))}, thread: Thread{PID: 1, TID: 1, Comm: fmt.Sprint(action)}}
		if flow > 0 {
			e.thread.TID, e.thread.Task = int32(action%3), uint64(flow)
		}
		depth := len(*stack)
		switch {
		case action == 9 && framed:
			*stack = (*stack)[:depth/2]
			continue
		case action%2 == 0 || depth == 0:
			e.Probe, depth = ProbeID(action/5), depth+1
			*stack = append(*stack, trueCall{call{start: e.Time}, flow, e.Probe})
		default:
			ended := (*stack)[depth-1]
			e.Probe, e.Kind, ended.end, *stack = ended.probe, Return, e.Time, (*stack)[:depth-1]
			p.calls = append(p.calls, ended)
		}
		if framed {
			e.Frame = uint64(int64(-16 * depth))
		}
		p.events = append(p.events, e)
	}
	slices.SortFunc(p.calls, func(a, b trueCall) int { return cmp.Compare(a.start, b.start) })
	return p
}

// record traces the times from start up to end, but for those that it loses.
func (p program) record(start, end int64, lost call) *Trace {
	b := NewBuilder()
	b.AddProbe(Probe{Name: "f", Returns: true})
	b.AddProbe(Probe{Name: "g", Returns: true})
	for _, e := range p.events[start:end] {
		if e.Time <= lost.start || e.Time >= lost.end || e.Time%2 == 0 {
			e.Thread = b.Thread(e.thread)
			b.Append(&e.Record)
		}
	}
	if lost.end > lost.start {
		b.Lose(lost.start, lost.end, 1)
	}
	return b.Finish(Window{Start: start, End: end}, nil)
}

func (p program) interval(t *rapid.T, label string) call {
	times := rapid.Int64Range(0, int64(len(p.events)))
	a, b := times.Draw(t, label), times.Draw(t, label)
	return call{min(a, b), max(a, b)}
}

func TestSpansAreTheCallsThatTheWindowSawWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := simulate(t)
		window, lost := p.interval(t, "window"), p.interval(t, "lost")
		seen := slices.DeleteFunc(slices.Clone(p.calls), func(c trueCall) bool {
			overlapsLoss := lost.end > lost.start && c.start < lost.end && c.end > lost.start
			return c.start < window.start || c.end >= window.end || overlapsLoss
		})
		var all, outermost []call
		for _, c := range seen {
			all = append(all, c.call)
			if !slices.ContainsFunc(seen, func(o trueCall) bool {
				return o.flow == c.flow && o.probe == c.probe && o.start < c.start && o.end > c.end
			}) {
				outermost = append(outermost, c.call)
			}
		}
		spans := p.record(window.start, window.end, lost).Spans(All())
		if got := callsOf(spans); !slices.Equal(got, all) {
			t.Fatalf("spans are %v, want %v", got, all)
		}
		if got := callsOf(spans.Outermost()); !slices.Equal(got, outermost) {
			t.Fatalf("outermost are %v, want %v", got, outermost)
		}
	})
}

func TestSlicesGiveTheSpansOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := simulate(t)
		cut, end := p.interval(t, "cut"), int64(len(p.events))
		parts := []*Trace{
			p.record(0, cut.start, call{}), p.record(cut.start, cut.end, call{}), p.record(cut.end, end, call{}),
		}
		want := callsOf(p.record(0, end, call{}).Spans(All()))
		if got := callsOf(Join(parts).Spans(All())); !slices.Equal(got, want) {
			t.Fatalf("joined, spans are %v, want %v", got, want)
		}

		var live []call
		pending := p.record(0, 0, call{})
		for _, part := range parts {
			joined := Join([]*Trace{pending, part})
			live, pending = append(live, callsOf(joined.Spans(All()))...), joined.Pending()
		}
		slices.SortFunc(live, func(a, b call) int { return cmp.Compare(a.start, b.start) })
		if !slices.Equal(live, want) {
			t.Fatalf("slice by slice, spans are %v, want %v", live, want)
		}

		for _, c := range callsOf(Join([]*Trace{parts[0], parts[2]}).Spans(All())) {
			if cut.end > cut.start && c.start < cut.start && c.end >= cut.end {
				t.Fatalf("%v crosses the missing slice", c)
			}
		}
	})
}

func TestAFrameIsLikeATraceOfItsTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := simulate(t)
		whole := p.record(0, int64(len(p.events)), call{})
		frames := whole.Frames("g")
		if frames.Len() != whole.Count(Named("g")) {
			t.Fatalf("%d frames for %d calls", frames.Len(), whole.Count(Named("g")))
		}
		describe := func(t *Trace) string {
			return fmt.Sprint(t.Len(), t.Count(All()), t.Count(Named("f")),
				callsOf(t.Spans(All())), callsOf(t.Spans(Named("f")).Outermost()))
		}
		for i := range frames.Len() {
			frame := frames.At(i)
			got, want := describe(frame), describe(p.record(frame.Window().Start, frame.Window().End, call{}))
			if got != want || frame.Count(Named("g")) != 1 {
				t.Fatalf("frame %d is %s, want %s", i, got, want)
			}
		}
	})
}
