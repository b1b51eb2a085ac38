package builtins

import (
	"fmt"
	"slices"
	"strconv"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
)

func eventClass() *Class[*trace.Event] {
	type E = *trace.Event
	return declare("Event", func() Class[E] {
		return Class[E]{
			Doc: "One hit of a probe.",
			Attrs: append([]Attr[E]{
				{Name: "kind", Doc: "`\"entry\"`, `\"return\"`, or `\"hit\"` for a place that is neither",
					Get: func(e E) starlark.Value { return starlark.String(e.Kind.String()) }},
				{Name: "time", Doc: "when it happened, in nanoseconds",
					Get: func(e E) starlark.Value { return starlark.MakeInt64(e.Time) }},
				{Name: "cpu", Doc: "the processor, or `None` in text that leaves it out", Get: cpuOf},
				{Name: "retval", Doc: "a return's value, or `None`",
					Get: func(e E) starlark.Value { return starlarkValue(e.Retval) }},
				{Name: "call", Doc: "the name and the arguments as text, with pointers in hexadecimal and enums by name",
					Get: func(e E) starlark.Value { return starlark.String(e.Probe.Name + "(" + spellArgs(e) + ")") }},
			}, callAttrs(func(e E) E { return e })...),
			String: func(e E) string {
				call := spellCall(e, e)
				return fmt.Sprintf("<%s %s at %s in thread %d>", e.Kind, call, trace.Seconds(e.Time), e.Thread.TID)
			},
			Columns: []string{"time", "tid", "comm", "kind", "event"},
			Row: func(e E) []string {
				return []string{trace.Seconds(e.Time), spellTID(e), e.Thread.Comm, e.Kind.String(), spellCall(e, e)}
			},
			Key: func(e E) any { return identify(e) },
		}
	})
}

func spanClass() *Class[*trace.Span] {
	type S = *trace.Span
	return declare("Span", func() Class[S] {
		return Class[S]{
			Doc: "One call, from its entry to its return.",
			Attrs: append([]Attr[S]{
				{Name: "duration", Doc: "how long it took, in nanoseconds",
					Get: func(s S) starlark.Value { return starlark.MakeInt64(s.Duration()) }},
				{
					Name: "start",
					Doc:  "the time of the entry",
					Get:  func(s S) starlark.Value { return starlark.MakeInt64(s.Entry.Time) },
				},
				{
					Name: "end",
					Doc:  "the time of the return",
					Get:  func(s S) starlark.Value { return starlark.MakeInt64(s.Return.Time) },
				},
				{
					Name: "retval",
					Doc:  "what it returned, or `None`",
					Get:  func(s S) starlark.Value { return starlarkValue(s.Return.Retval) },
				},
				{
					Name: "ret_args",
					Doc:  "a dict of the values that were read as it returned, by label",
					Get:  retArgsOf,
				},
				{
					Name: "call",
					Doc:  "as for an event, and then the result and the `ret_args`",
					Get:  func(s S) starlark.Value { return starlark.String(spellWholeCall(s)) },
				},
			}, slices.Concat(callAttrs(func(s S) *trace.Event { return &s.Entry }), nestingAttrs(), spanTimeAttrs())...),
			Methods: []Method[S]{spanEventsMethod()},
			String: func(s S) string {
				return fmt.Sprintf("<span %s, %s>", spellCall(&s.Entry, &s.Return), spellDuration(s.Duration()))
			},
			Columns: []string{"start", "duration", "tid", "call"},
			Row: func(s S) []string {
				call := spellCall(&s.Entry, &s.Return)
				return []string{trace.Seconds(s.Entry.Time), spellDuration(s.Duration()), spellTID(&s.Entry), call}
			},
			Key: func(s S) any { return identify(&s.Entry) },
		}
	})
}

// callAttrs are the attributes that an event has, and that a span takes from
// its entry.
func callAttrs[T any](event func(T) *trace.Event) []Attr[T] {
	attr := func(name, doc string, get func(*trace.Event) starlark.Value) Attr[T] {
		return Attr[T]{Name: name, Doc: doc, Get: func(v T) starlark.Value { return get(event(v)) }}
	}
	return []Attr[T]{
		attr("name", "the probe's name", func(e *trace.Event) starlark.Value { return starlark.String(e.Probe.Name) }),
		attr("args", "a dict of the fetched values, by label", argsOf),
		attr("pid", "the process, or `None` in text that leaves it out", pidOf),
		attr("tid", "the thread", func(e *trace.Event) starlark.Value { return starlark.MakeInt(int(e.Thread.TID)) }),
		attr("goroutine", "the goroutine's id, or `None` outside Go", goroutineOf),
		attr("comm", "the thread's name", func(e *trace.Event) starlark.Value { return starlark.String(e.Thread.Comm) }),
		attr("callee", "the name of the function that a call site called, or `None`",
			func(e *trace.Event) starlark.Value { return stringOrNone(e.Callee) }),
		attr("stack", "the stack entries, innermost first, or `None` without `stack=True`; "+
			"`.stack.truncated` says that the outer ones are missing", stackOf),
	}
}

// eventIdentity tells the events of a trace apart, although each look at one
// makes a new value.
type eventIdentity struct {
	probe *trace.Probe
	index int
}

func identify(e *trace.Event) eventIdentity { return eventIdentity{e.Probe, e.Index} }

func argsOf(e *trace.Event) starlark.Value {
	args := starlark.NewDict(len(e.Args))
	for i, v := range e.Args {
		_ = args.SetKey(starlark.String(e.Labels()[i]), starlarkValue(v)) // a new dict takes any string
	}
	return args
}

// retArgsOf gives None for each value of a call whose span ends at a jump.
func retArgsOf(s *trace.Span) starlark.Value {
	args := starlark.NewDict(len(s.Return.Args))
	for i, label := range s.Return.Probe.RetLabels {
		var v trace.Value
		if i < len(s.Return.Args) {
			v = s.Return.Args[i]
		}
		_ = args.SetKey(starlark.String(label), starlarkValue(v)) // a new dict takes any string
	}
	return args
}

func goroutineOf(e *trace.Event) starlark.Value {
	if e.Thread.Goroutine == 0 {
		return starlark.None
	}
	return starlark.MakeUint64(e.Thread.Goroutine)
}

func pidOf(e *trace.Event) starlark.Value {
	return intIf(e.Thread.PID != trace.NoPID, int64(e.Thread.PID))
}

func cpuOf(e *trace.Event) starlark.Value { return intIf(e.CPU != trace.NoCPU, int64(e.CPU)) }

func starlarkValue(v trace.Value) starlark.Value {
	switch v.Kind() {
	case trace.Int:
		return starlark.MakeInt64(v.Int())
	case trace.Uint, trace.Pointer:
		return starlark.MakeUint64(v.Uint())
	case trace.Float:
		return starlark.Float(v.Float())
	case trace.Bool:
		return starlark.Bool(v.Bool())
	case trace.String:
		return starlark.String(v.String())
	default:
		return starlark.None
	}
}

func spellTID(e *trace.Event) string { return strconv.Itoa(int(e.Thread.TID)) }
