package builtins

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/base/suggest"
	"probesh/internal/trace"
)

// newTrace returns the value that scripts see for a trace.
func newTrace(t *trace.Trace) starlark.Value { return traceClass().New(t) }

func traceClass() *Class[*trace.Trace] {
	return declare("Trace", func() Class[*trace.Trace] {
		return Class[*trace.Trace]{
			Doc: `The events of a window of time, in time order. Times are integer nanoseconds.
				Wherever a method takes a name, it takes a Probe too.
				Events, spans, durations and frames are sequences that make their items on demand.`,
			Attrs:   append(traceAttrs(), originAttr(), groupTitleAttr()),
			Methods: slices.Concat(traceQueries(), analysisMethods(), causeMethods(), byStackMethods(), recordingMethods()),
			String:  func(t *trace.Trace) string { return "<" + traceHeadline(t) + ">" },
			Show:    showTrace,
			Columns: []string{"start", "duration", "events"},
			Row:     traceRow,
			Key:     func(t *trace.Trace) any { return *t },
		}
	})
}

func traceAttrs() []Attr[*trace.Trace] {
	type T = *trace.Trace
	return []Attr[T]{
		{
			Name: "names",
			Doc:  "the probes' names, silent ones too",
			Get:  func(t T) starlark.Value { return stringList(t.Names()) },
		},
		{Name: "probes", Doc: "a RecordedProbe for each name", Get: recordedProbes},
		{
			Name: "start",
			Doc:  "when the window opened",
			Get:  func(t T) starlark.Value { return starlark.MakeInt64(t.Window().Start) },
		},
		{Name: "end", Doc: "when it closed", Get: func(t T) starlark.Value { return starlark.MakeInt64(t.Window().End) }},
		{Name: "duration", Doc: "its length", Get: func(t T) starlark.Value { return starlark.MakeInt64(t.Duration()) }},
		{Name: "cost", Get: costOf,
			Doc: "the CPU time that tracing added to the traced threads, over their own: 0.1 is a tenth more"},
		{Name: "lost", Doc: "how many events were lost; a loss of unknown size counts as 1", Get: func(t T) starlark.Value {
			lost, _ := t.Lost()
			return starlark.MakeUint64(lost)
		}},
		{
			Name: "interrupted",
			Doc:  "whether Ctrl-C ended the wait",
			Get:  func(t T) starlark.Value { return starlark.Bool(t.Window().Interrupted) },
		},
		{
			Name: "truncated",
			Doc:  "whether recording stopped at the memory limit",
			Get:  func(t T) starlark.Value { return starlark.Bool(t.Window().Truncated) },
		},
	}
}

func traceQueries() []Method[*trace.Trace] {
	outermost := Arg{"outermost",
		"leave out a call that lies inside another of the same probe and thread, so that recursion counts once"}
	over := Arg{"over", "only the calls that take this many nanoseconds"}
	return []Method[*trace.Trace]{
		{Name: "count", Fn: traceCount, Help: Help{
			Params: "name=None", Doc: "Counts the calls of one probe, or of all. Returns are not counted.",
		}},
		{Name: "events", Fn: traceEvents, Help: Help{
			Params: "name=None", Doc: "Returns the events of one probe, or of all, returns included.",
		}},
		{Name: "spans", Fn: traceSpans, Help: Help{
			Params: "name=None, outermost=False, over=0", Args: []Arg{outermost, over},
			Doc: `Returns the calls that have both an entry and a return, in the order that they began.
				Calls pair within a thread, and never across lost events.`,
		}},
		{Name: "calls", Fn: traceCalls, Help: Help{
			Params: "unfinished=False",
			Doc:    "Returns the calls for a `for` loop, in the order that they finished, as `follow()` gives them.",
		}},
		{Name: "durations", Fn: traceDurations, Help: Help{
			Params: "name, outermost=False, over=0", Args: []Arg{outermost, over},
			Doc:     "Returns the durations of a probe's spans. This is the fast way to `stats()` and `hist()`.",
			Example: `stats(trace.durations("malloc")).p99`,
		}},
		{Name: "frames", Fn: traceFrames, Help: Help{
			Params: "marker",
			Doc: `Cuts the trace at each call of the marker probe, and returns the pieces as Traces.
				The last runs to the end. Events before the first belong to none.`,
			Example: `[frame.count("draw") for frame in trace.frames("frame")]`,
		}},
		{Name: "pending", Fn: tracePending, Help: Help{
			Doc: `Returns a Trace of the entries whose calls were still open when the window closed.
				Joined to the next read, it gives the spans that cross from one to the other.`,
			Example: `join_traces([trace.pending(), read_trace()]).spans()`,
		}},
		{Name: "verdict", Fn: traceVerdict, Help: Help{
			Params: "name", Doc: "Says why a probe has events, or has none.",
		}},
	}
}

func traceCount(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: t}
	if err := c.Unpack("name??", &probe); err != nil {
		return nil, err
	}
	return starlark.MakeInt(t.Count(probe.selection)), nil
}

func traceEvents(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: t}
	if err := c.Unpack("name??", &probe); err != nil {
		return nil, err
	}
	return eventSequence(t.Events(probe.selection)), nil
}

func eventSequence(events trace.Events) starlark.Value {
	return sequenceOf("Events", eventClass(), events.Len(), func(i int) *trace.Event { return new(events.At(i)) })
}

func spanSequence(spans trace.Spans) starlark.Value {
	return sequenceOf("Spans", spanClass(), spans.Len(), func(i int) *trace.Span { return new(spans.At(i)) })
}

func traceSpans(t *trace.Trace, c *Call) (starlark.Value, error) {
	spans, err := selectSpans(t, c, "name??")
	if err != nil {
		return nil, err
	}
	return spanSequence(spans), nil
}

func traceDurations(t *trace.Trace, c *Call) (starlark.Value, error) {
	spans, err := selectSpans(t, c, "name")
	if err != nil {
		return nil, err
	}
	return durationSequence(spans.Len(), spans.Duration), nil
}

func selectSpans(t *trace.Trace, c *Call, nameParam string) (trace.Spans, error) {
	probe, outermost, over := probeArg{trace: t}, false, 0.0
	if err := c.Unpack(nameParam, &probe, "outermost?", &outermost, "over??", intoNumber(&over)); err != nil {
		return trace.Spans{}, err
	}
	spans := t.Spans(probe.selection)
	if p, known := t.Probe(probe.name); known && spans.Len() == 0 && !p.Returns && !t.Window().Imported && !t.IsFrame() {
		c.Console.Warn("no_returns", "%s has no spans, because its returns were not recorded; arm it with ret = True", p.Name)
	}
	if outermost {
		spans = spans.Outermost()
	}
	if over > 0 {
		spans = spans.Over(over)
	}
	return spans, nil
}

func traceFrames(t *trace.Trace, c *Call) (starlark.Value, error) {
	marker := probeArg{trace: t}
	if err := c.Unpack("marker", &marker); err != nil {
		return nil, err
	}
	frames := t.Frames(marker.name)
	return sequenceOf("Frames", traceClass(), frames.Len(), frames.At), nil
}

func tracePending(t *trace.Trace, c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	return newTrace(t.Pending()), nil
}

func traceVerdict(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: t}
	if err := c.Unpack("name", &probe); err != nil {
		return nil, err
	}
	return verdictClass().New(t.Verdict(probe.name)), nil
}

// namedProbe is what a Class wraps if its values may stand for a probe's name.
type namedProbe interface{ probeName() string }

// probeName returns the name that a string or a probe stands for.
func probeName(v starlark.Value) (string, bool) {
	if p, ok := unwrapAs[namedProbe](v); ok {
		return p.probeName(), true
	}
	return starlark.AsString(v)
}

// probeArg unpacks the name of one of a trace's probes. Left out, it selects all.
type probeArg struct {
	trace     *trace.Trace
	name      string
	selection trace.Selection
}

func (a *probeArg) Unpack(v starlark.Value) error {
	name, ok := probeName(v)
	if !ok {
		return fmt.Errorf("got %s, want a probe or its name", v.Type())
	}
	// Only a string can be a typing slip. And text lists only the probes that
	// fired, so there a name may rightly be missing.
	_, typed := v.(starlark.String)
	if _, known := a.trace.Probe(name); typed && !known && !a.trace.Window().Imported {
		hint := suggest.Hint(name, a.trace.Names())
		if hint == "" {
			hint = "; its .names lists those that it has"
		}
		return advisef("the trace has no probe named %q%s", name, hint)
	}
	a.name, a.selection = name, trace.Named(name)
	return nil
}
