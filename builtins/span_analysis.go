package builtins

import (
	"errors"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
)

var errThinned = errors.New("this call held more events than follow() keeps, so they are gone; " +
	"check that its .self_time is not None, or use read_trace()")

func nestingAttrs() []Attr[*trace.Span] {
	return []Attr[*trace.Span]{
		{Name: "parent", Link: true, Get: parentOf,
			Doc: "the innermost span of its thread that it lies in, or `None`; " +
				"in `follow()`, a caller that has yet to return is the Event of its entry"},
		{Name: "children", Link: true, Try: childrenOf, Doc: "the spans whose parent it is, in order"},
		{Name: "self_time", Get: selfTimeOf,
			Doc: "its duration, less the time in its children; `None` if `follow()` had to let those go"},
	}
}

func parentOf(s *trace.Span) starlark.Value {
	if parent, found := s.Parent(); found {
		return spanClass().New(&parent)
	}
	if entry, found := s.OpenCaller(); found {
		return eventClass().New(&entry)
	}
	return starlark.None
}

func childrenOf(s *trace.Span) (starlark.Value, error) {
	if !s.IsWhole() {
		return nil, errThinned
	}
	return spanSequence(s.Children()), nil
}

func selfTimeOf(s *trace.Span) starlark.Value {
	if !s.IsWhole() {
		return starlark.None
	}
	return starlark.MakeInt64(s.SelfTime())
}

func spanEventsMethod() Method[*trace.Span] {
	return Method[*trace.Span]{Name: "events", Fn: spanEvents, Help: Help{
		Params: "name=None",
		Doc:    "Returns its thread's events between its entry and its return, of one probe or of all.",
	}}
}

func spanEvents(s *trace.Span, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: s.Probes()}
	if err := c.Unpack("name??", &probe); err != nil {
		return nil, err
	}
	if !s.IsWhole() {
		return nil, errThinned
	}
	return eventSequence(s.Events(probe.selection)), nil
}

func schedulingAttrs() []Attr[*trace.Span] {
	part := func(name, doc string, of func(trace.Split) int64) Attr[*trace.Span] {
		return Attr[*trace.Span]{Name: name, Doc: doc, Get: func(s *trace.Span) starlark.Value {
			split, known := s.Split()
			if !known {
				return starlark.None
			}
			return starlark.MakeInt64(of(split))
		}}
	}
	return []Attr[*trace.Span]{
		part("on_cpu", "how long its thread ran. This and the next two add up to `.duration`. They are `None` "+
			"without `configure(scheduling=True)`, in a goroutine, and where context switches were lost",
			func(s trace.Split) int64 { return s.OnCPU }),
		part("preempted", "how long other threads had its CPU", func(s trace.Split) int64 { return s.Preempted }),
		part("blocked", "how long it slept or waited, until it ran again", func(s trace.Split) int64 { return s.Blocked }),
		{Name: "syscall", Get: longestSyscallOf,
			Doc: "its longest system call, with a `.name` and a `.duration`, or `None`; " +
				"it needs the tracepoints `raw_syscalls:sys_enter` and `sys_exit` armed"},
	}
}

func longestSyscallOf(s *trace.Span) starlark.Value {
	longest, found := s.LongestSyscall()
	if !found {
		return starlark.None
	}
	return newStruct(starlark.StringDict{
		"name": starlark.String(longest.Name), "duration": starlark.MakeInt64(longest.Duration),
	})
}
