package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

func callSitesDef() Def {
	return Def{Name: "call_sites", Fn: callSites, Help: Help{
		Params: "sym",
		Doc: "Returns a Symbol for each call that a function makes, in order of address. Its `.name` is the callee's, " +
			"or `(indirect)` for a call through a pointer. Armed with `ret=True`, it spans from the call instruction " +
			"to the one after it, and `span.callee` says where the call went.",
		Args:    []Arg{{"sym", "the function's Symbol"}},
		Example: `print([(site.name, site.source) for site in call_sites(resolve("libc", "opendir"))])`,
	}}
}

func callSites(c *Call) (starlark.Value, error) {
	var function *symbols.Symbol
	if err := c.Unpack("sym", intoSymbol(&function)); err != nil {
		return nil, err
	}
	return wrapSymbols(function.CallSites())
}

func intoSymbol(into **symbols.Symbol) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		s, ok := symbolClass().From(v)
		if !ok {
			return fmt.Errorf("got %s, want a Symbol, as from resolve(FILE, FUNCTION)", v.Type())
		}
		*into = s
		return nil
	})
}

func symbolOrNone(s *symbols.Symbol) starlark.Value {
	if s == nil {
		return starlark.None
	}
	return symbolClass().New(s)
}

// endAt makes each of the targets the start of a pair.
func (l *targetList) endAt(end *symbols.Symbol) (err error) {
	for i := range l.items {
		target := &l.items[i]
		if target.Symbol == nil {
			return fmt.Errorf("end= pairs two places in a program's code, and %s is not one; arm each by itself",
				target.Other.Literal())
		}
		if target.Symbol, err = target.Symbol.Until(end); err != nil {
			return err
		}
	}
	return nil
}

func nanosecondsOrNone(ns int64) starlark.Value { return intIf(ns != 0, ns) }

// costAttrs are the attributes that say how much time a probe itself takes.
func costAttrs[T any](probe func(T) *trace.Probe) []Attr[T] {
	return []Attr[T]{{
		Name: "overhead", Doc: "the nanoseconds that it adds to each of its spans, or `None` if that is not known",
		Get: func(v T) starlark.Value { return nanosecondsOrNone(probe(v).Costs().Overhead) },
	}, {
		Name: "cost", Doc: "the nanoseconds that it adds to each call in all, and so to a span around that call",
		Get: func(v T) starlark.Value { return nanosecondsOrNone(probe(v).Costs().PerCall) },
	}}
}

func markersDef(file Arg) Def {
	return Def{Name: "markers", Fn: listMarkers, Help: Help{
		Params:  `file, pattern="*", pid=None`,
		Doc:     "Returns the Symbols of a file's static markers, sorted by name.",
		Args:    []Arg{file, {"pattern", "a glob for `provider:name`, or for the name alone"}},
		Example: `print([m.name for m in markers("/usr/bin/python3", "function__*")])`,
		Output:  `["python:function__entry", "python:function__return"]`,
	}}
}

func listMarkers(c *Call) (starlark.Value, error) {
	var file string
	pattern := "*"
	if err := c.unpackFile(&file, "pattern??", &pattern); err != nil {
		return nil, err
	}
	return wrapSymbols(c.Library.Markers(file, pattern))
}
