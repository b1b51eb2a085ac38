package builtins

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/trace/answer"
	"probesh/internal/trace/causes"
	"probesh/internal/trace/export"
)

func answerCausesMethod() Method[*draft] {
	return Method[*draft]{Name: "causes", Fn: (*draft).causes, Help: Help{
		Params: "explanation=None, top=10, source=True",
		Doc: "Has the page draw an Explanation: a flame graph of slow calls against typical ones, and a strip for each " +
			"slow call. Without one, it draws all the time of the trace's threads, also by thread and bottom-up.",
		Args: []Arg{
			{"top", "how many causes get their source, and how many calls a strip"},
			{"source", "show the lines around each cause, where this machine has the file"},
		},
	}}
}

func (d *draft) causes(c *Call) (starlark.Value, error) {
	var e *explanation
	top, withSource := 10, true
	if err := c.Unpack("explanation??", explanationClass().Into(&e), "top?", &top, "source?", &withSource); err != nil {
		return nil, err
	}
	top = max(top, 0)
	if e != nil {
		d.addSources(e.Causes, top, withSource)
		d.Parts = append(d.Parts, answer.SlowAgainstTypical(e.Explanation), slowCallsOf(e, top))
		return starlark.None, nil
	}
	if d.Trace == nil {
		return nil, errNoProfile
	}
	profile, during, err := profileOf(d.Trace)
	if err != nil {
		return nil, err
	}
	d.Parts = append(d.Parts, export.ProfileFlames(d.Trace)...)
	isWait := func(cause causes.Cause) bool { return cause.State != causes.Running }
	d.addSources(slices.DeleteFunc(causes.OverviewOf(profile, during).Causes, isWait), top, withSource)
	return starlark.None, nil
}

// addSources leaves out the causes that are next to nothing.
func (d *draft) addSources(list []causes.Cause, top int, isWanted bool) {
	const leastShare = 50
	if rows := causes.RowsOf(list); isWanted && len(rows) > 0 {
		least := rows[0].Total / leastShare
		rows = slices.DeleteFunc(rows[:min(top, len(rows))], func(row causes.Row) bool { return row.Total < least })
		d.Parts = append(d.Parts, answer.Sources(rows))
	}
}

func slowCallsOf(e *explanation, top int) (calls answer.SlowCalls) {
	for _, call := range e.Slow[:min(top, len(e.Slow))] {
		label, _ := starlark.AsString(fieldOf(slowCall{e, call}.span(), "call"))
		calls = append(calls, answer.SlowCall{
			Label: cmp.Or(label, "a stall"), Thread: call.Thread, During: call.Interval,
			Causes: e.CausesOf(call), Profile: e.trace.Profile(),
		})
	}
	return calls
}
