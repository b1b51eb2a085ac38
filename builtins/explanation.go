package builtins

import (
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/trace/causes"
)

// explanation is what an Explanation wraps. spans is nil if it is of stalls.
type explanation struct {
	*causes.Explanation
	trace *trace.Trace
	spans *trace.Spans
	// hanging has the entries of the unfinished calls, which are numbered after the spans.
	hanging []trace.Event
	// unfinished tells of what the trace has only a part of, or is nil.
	unfinished func() note.List
}

const rowsDoc = "its causes for people, one for each reason and function of the user's own: " +
	"`ns`, `calls`, `where`, `what`, the heaviest `cause`, and its culprits as a `chain` of further rows"

func explanationClass() *Class[*explanation] {
	type E = *explanation
	return declare("Explanation", func() Class[E] {
		return Class[E]{
			Doc: "Why some calls or stalls were slower than the rest.",
			Attrs: []Attr[E]{
				{Name: "calls", Doc: "how many there were in all; recursion counts once",
					Get: func(e E) starlark.Value { return starlark.MakeInt(e.Calls) }},
				{Name: "typical_ns", Doc: "the median of those that are not slow, or `None` without calls",
					Get: func(e E) starlark.Value { return intIf(e.Calls > 0, e.Typical) }},
				{Name: "over_ns", Doc: "the least duration of a slow one; `None` if none was asked for, and none stands out",
					Get: func(e E) starlark.Value { return intIf(e.Over > 0, e.Over) }},
				{Name: "causes", Doc: "those of the slow calls, or with no `over_ns` those of all",
					Get: func(e E) starlark.Value { return causeList(e.Causes) }},
				{Name: "slow", Doc: "a SlowCall for each, slowest first", Get: E.slow},
				{Name: "lost", Doc: "how many of the profiler's records were lost",
					Get: func(e E) starlark.Value { return starlark.MakeUint64(e.trace.Profile().Lost) }},
				{Name: "rows", Doc: rowsDoc, Get: func(e E) starlark.Value { return causeRows(e.Rows()) }, Link: true},
				{Name: "notes", Doc: "a Note for each doubt about the causes",
					Get: func(e E) starlark.Value { return noteClass().List(e.notes()) }},
				{Name: "spread", Get: E.spread, Link: true,
					Doc: "if the extra running time is spread thinly, the `function` that holds most of it, and its `ns`"},
				{Name: "to_time", Doc: "functions that one could time next, each with its `name` and `file`",
					Get: E.toTime, Link: true},
			},
			String: func(e E) string { return fmt.Sprintf("<Explanation of %d of %d calls>", len(e.Slow), e.Calls) },
		}
	})
}

func (e *explanation) notes() note.List {
	if e.unfinished == nil {
		return e.Notes()
	}
	return append(e.unfinished(), e.Notes()...)
}

func (e *explanation) slow() starlark.Value {
	return sequenceOf("slow_calls", slowCallClass(), len(e.Slow), func(i int) slowCall { return slowCall{e, e.Slow[i]} })
}

func (e *explanation) spread() starlark.Value {
	under, ns, isSpread := e.Spread()
	if !isSpread {
		return starlark.None
	}
	return newStruct(starlark.StringDict{"function": starlark.String(under.Function), "ns": starlark.MakeInt64(ns)})
}

func (e *explanation) toTime() starlark.Value {
	return listOf(e.ToTime(), func(line trace.Line) starlark.Value {
		return newStruct(starlark.StringDict{"name": starlark.String(line.Function), "file": starlark.String(line.File)})
	})
}

type slowCall struct {
	of *explanation
	causes.Call
}

func (s slowCall) timed() timed { return timed{s.of.trace.Profile(), s.Thread, s.Interval} }

func (s slowCall) span() starlark.Value {
	if s.of.spans == nil {
		return stallClass().New(stall{s.timed(), s.IsUnfinished()})
	}
	if s.isUnfinished() {
		return eventClass().New(s.entry())
	}
	return spanClass().New(new(s.of.spans.At(s.Index)))
}

// entry is an empty event for a stall.
func (s slowCall) entry() *trace.Event {
	if s.of.spans == nil {
		return &trace.Event{Thread: s.Thread}
	}
	if s.isUnfinished() {
		return &s.of.hanging[s.Index-s.of.spans.Len()]
	}
	return new(s.of.spans.At(s.Index).Entry)
}

func (s slowCall) isUnfinished() bool {
	return s.IsUnfinished() || s.of.spans != nil && s.Index >= s.of.spans.Len()
}

func (s slowCall) began() time.Time { return time.Unix(0, s.of.trace.Window().Origin.Epoch+s.From) }

func slowCallClass() *Class[slowCall] {
	type S = slowCall
	return declare("SlowCall", func() Class[S] {
		return Class[S]{
			Doc: "One slow call or stall of an Explanation.",
			Attrs: append(threadAttrs(func(s S) trace.Thread { return s.entry().Thread }), []Attr[S]{
				{Name: "duration_ns", Doc: "how long it took",
					Get: func(s S) starlark.Value { return starlark.MakeInt64(s.Length()) }},
				{Name: "start_ns", Doc: "when it began, after the trace did",
					Get: func(s S) starlark.Value { return starlark.MakeInt64(s.From - s.of.trace.Window().Start) }},
				{Name: "args", Doc: "a dict of the fetched values, by label",
					Get: func(s S) starlark.Value { return argsOf(s.entry()) }},
				{Name: "cpus", Doc: cpusDoc, Get: func(s S) starlark.Value { return s.timed().cpus() }},
				{Name: "causes", Doc: "its own, ranked by what typical calls do not spend",
					Get: func(s S) starlark.Value { return causeList(s.of.CausesOf(s.Call)) }},
				{Name: "rows", Doc: "as for the Explanation", Link: true,
					Get: func(s S) starlark.Value { return causeRows(causes.RowsOf(s.of.CausesOf(s.Call))) }},
				{Name: "time", Doc: "the time of day at which it began, in RFC 3339", Link: true,
					Get: func(s S) starlark.Value { return starlark.String(s.began().Format(timeOfDay)) }},
				{Name: "unfinished", Doc: "whether it was still going on as the trace ended", Link: true,
					Get: func(s S) starlark.Value { return starlark.Bool(s.isUnfinished()) }},
				{Name: "span", Doc: "its Span or Stall, or the Event of an unfinished call", Get: S.span, Link: true},
			}...),
			String: func(s S) string {
				return fmt.Sprintf("<SlowCall of %s, %s>", causes.Who(s.Thread), spellDuration(s.Length()))
			},
		}
	})
}
