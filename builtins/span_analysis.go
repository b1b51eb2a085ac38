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
