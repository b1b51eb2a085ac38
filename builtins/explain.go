package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/trace/causes"
)

func causeMethods() []Method[*trace.Trace] {
	over := Arg{"over", "nanoseconds, or a time such as `\"20ms\"`"}
	return []Method[*trace.Trace]{
		{Name: "causes", Fn: traceCauses, Help: Help{
			Params: "name=None, over=None",
			Doc: "Lists where the time of the traced threads went, or of a probe's calls, largest Cause first. With `over`, " +
				"it is that of the calls or stalls that take so long, ranked by what the others do not spend.",
			Args: []Arg{over},
		}},
		{Name: "stalls", Fn: traceStalls, Help: Help{
			Params: "over=None, unfinished=False",
			Doc:    "Lists each Stall that ends in the trace, by its start. A thread that only idles has none.",
			Args:   []Arg{over, {"unfinished", "add those that were still going on as the trace ended"}},
		}},
		{Name: "explain", Fn: traceExplain, Help: Help{
			Params: "name=None, over=None, against=None",
			Doc:    "Returns an Explanation of a probe's slow calls or, with no name, of the threads' stalls.",
			Args: []Arg{
				{"over", over.Doc + "; by default it is where calls begin to stand out"},
				{"against", "another Trace, whose calls of the probe then count as the typical ones"},
			},
		}},
		{Name: "overview", Fn: traceOverview, Help: Help{
			Doc: "Says where all the traced threads' time went: `.threads` and `.functions` as in the JSON of " +
				"`probesh profile`, and `.causes`, `.rows` and `.notes` as in an Explanation.",
		}},
	}
}

// profileOf returns a trace's profile, and the part of it that belongs to the trace.
func profileOf(t *trace.Trace) (*trace.Profile, trace.Interval, error) {
	if t.Profile() == nil || t.Profile().Period == 0 {
		return nil, trace.Interval{}, errNoProfile
	}
	return t.Profile(), t.Window().Extent(), nil
}

func traceCauses(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe, over := probeArg{trace: t}, int64(-1)
	if err := c.Unpack("name??", &probe, "over??", intoNanoseconds(&over)); err != nil {
		return nil, err
	}
	profile, during, err := profileOf(t)
	switch {
	case err != nil:
		return nil, err
	case over >= 0:
		return causeList(explanationOf(t, probe, max(over, 1)).Causes), nil
	case probe.name == "":
		return causeList(causes.OverviewOf(profile, during).Causes), nil
	}
	return causeList(causes.OfCalls(profile, t.Spans(probe.selection).Outermost())), nil
}

func traceStalls(t *trace.Trace, c *Call) (starlark.Value, error) {
	var over int64
	var unfinished bool
	if err := c.Unpack("over??", intoNanoseconds(&over), "unfinished?", &unfinished); err != nil {
		return nil, err
	}
	profile, during, err := profileOf(t)
	if err != nil {
		return nil, err
	}
	var all []stall
	for _, stalls := range causes.StallsOf(profile, during) {
		for i, each := range stalls.Times {
			isUnfinished := stalls.Unfinished && i == len(stalls.Times)-1
			if each.Length() >= over && (unfinished || !isUnfinished) {
				all = append(all, stall{timed{profile, stalls.Thread, each}, isUnfinished})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b stall) int { return cmp.Compare(a.during.From, b.during.From) })
	return sequenceOf("stalls", stallClass(), len(all), func(i int) stall { return all[i] }), nil
}

func traceExplain(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe, over := probeArg{trace: t}, int64(-1)
	var against *trace.Trace
	err := c.Unpack("name??", &probe, "over??", intoNanoseconds(&over), "against??", traceClass().Into(&against))
	if err != nil {
		return nil, err
	}
	profile, _, err := profileOf(t)
	if err != nil {
		return nil, err
	}
	over = max(0, cmp.Or(over, 1))
	if against == nil {
		return explanationClass().New(explanationOf(t, probe, over)), nil
	}
	other, _, err := profileOf(against)
	spans, others := t.Spans(probe.selection).Outermost(), against.Spans(probe.selection).Outermost()
	switch {
	case err != nil:
		return nil, fmt.Errorf("in the other run: %w", err)
	case probe.name == "":
		return nil, errors.New("two runs can be set against each other only by a function that both have timed")
	case others.Len() == 0:
		return nil, advisef("the other run has no timed call of %s", probe.name)
	}
	explained := causes.ExplainAgainst(profile, spans, over, other, others)
	return explanationClass().New(&explanation{Explanation: explained, trace: t, spans: &spans}), nil
}

// explanationOf takes a trace that has a profile. An over of 0 is chosen.
func explanationOf(t *trace.Trace, probe probeArg, over int64) *explanation {
	profile, during, _ := profileOf(t)
	if probe.name == "" {
		e := causes.ExplainStalls(profile, causes.StallsOf(profile, during), over)
		return &explanation{Explanation: e, trace: t, unfinished: func() note.List { return e.UnfinishedTurns(during) }}
	}
	spans := t.Spans(probe.selection).Outermost()
	unfinished := func() note.List { return causes.UnfinishedCalls(t, probe.name) }
	return &explanation{Explanation: causes.Explain(profile, spans, over), trace: t, spans: &spans, unfinished: unfinished}
}

func traceOverview(t *trace.Trace, c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	profile, during, err := profileOf(t)
	if err != nil {
		return nil, err
	}
	overview := causes.OverviewOf(profile, during)
	threads := listOf(overview.Threads, func(each causes.ThreadTime) starlark.Value {
		return newStruct(starlark.StringDict{
			"pid": starlark.MakeInt(int(each.Thread.PID)), "tid": starlark.MakeInt(int(each.Thread.TID)),
			"comm": starlark.String(each.Thread.Comm), "running_ns": starlark.MakeInt64(each.OnCPU),
			"runnable_ns": starlark.MakeInt64(each.Preempted), "blocked_ns": starlark.MakeInt64(each.Blocked),
		})
	})
	functions := listOf(overview.Functions, func(each causes.FunctionTime) starlark.Value {
		return newStruct(starlark.StringDict{
			"name":    starlark.String(each.Name),
			"self_ns": starlark.MakeInt64(each.Self), "total_ns": starlark.MakeInt64(each.Total),
		})
	})
	return newStruct(starlark.StringDict{
		"threads": threads, "functions": functions, "causes": causeList(overview.Causes),
		"rows": causeRows(causes.RowsOf(overview.Causes)), "notes": noteClass().List(overview.Notes()),
		"lost": starlark.MakeUint64(profile.Lost),
	}), nil
}
