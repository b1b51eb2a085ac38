package builtins

import (
	"fmt"
	"strconv"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
)

func analysisMethods() []Method[*trace.Trace] {
	return []Method[*trace.Trace]{
		{Name: "total", Fn: traceTotal, Help: Help{
			Params: "name",
			Doc:    "Adds up the time in a probe's spans. Recursion counts once, and each thread counts.",
		}},
		{Name: "overhead", Fn: traceOverhead, Help: Help{
			Params: "name, nested=False",
			Doc:    "Returns the nanoseconds that a probe itself added to each of its spans, or `None` if that is not known.",
			Args:   []Arg{{"nested", "add the cost of the probes that are hit within a typical span"}},
		}},
		{Name: "group", Fn: traceGroup, Help: Help{
			Params: "name, by, mask=None",
			Doc: `Sorts a probe's calls by a value. It returns a dict from each value to a Trace, most calls first.
				A call's entry and return stay together, and a call that lacks the value is under ` + "`None`.",
			Args: []Arg{{"by", "a label of `args` or `ret_args`, or else `\"retval\"`, `\"comm\"`, `\"pid\"`, " +
				"`\"tid\"`, `\"cpu\"`, `\"goroutine\"`, `\"callee\"`, or `\"caller\"`, which needs a stack"},
				{"mask", "a regular expression; what it matches in a string counts as `?`, as the numbers in a query might"}},
			Example: `{comm: calls.count() for comm, calls in trace.group("malloc", "comm").items()}`,
		}},
		callTreeMethod(),
	}
}

func traceTotal(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: t}
	if err := c.Unpack("name", &probe); err != nil {
		return nil, err
	}
	return starlark.MakeInt64(t.Spans(probe.selection).Total()), nil
}

// costOf gives no more digits than mean anything.
func costOf(t *trace.Trace) starlark.Value {
	cost, known := t.Window().Usage.Cost()
	if !known {
		return starlark.None
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(cost, 'g', 2, 64), 64)
	return starlark.Float(rounded)
}

func traceOverhead(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe, nested := probeArg{trace: t}, false
	if err := c.Unpack("name", &probe, "nested?", &nested); err != nil {
		return nil, err
	}
	p, known := t.Probe(probe.name)
	if !known || !p.Returns {
		return starlark.None, nil
	}
	overhead := p.Costs().Overhead
	if nested && overhead > 0 {
		overhead += t.Spans(probe.selection).NestedCost()
	}
	return nanosecondsOrNone(overhead), nil
}

func traceGroup(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe, by := probeArg{trace: t}, ""
	mask := &pattern{}
	if err := c.Unpack("name", &probe, "by", &by, "mask??", patternCache{}.into(&mask)); err != nil {
		return nil, err
	}
	groups, err := t.Group(probe.name, by, mask.anywhere)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	byKey := starlark.NewDict(len(groups))
	for _, g := range groups {
		if err := byKey.SetKey(starlarkValue(g.Key), newTrace(g.Calls)); err != nil {
			return nil, err
		}
	}
	return byKey, nil
}

func groupTitleAttr() Attr[*trace.Trace] {
	return Attr[*trace.Trace]{Name: "title", Get: groupTitle,
		Doc: "for a Trace from `group()`, its value as people read it, such as an enum's name; else `None`"}
}

func groupTitle(t *trace.Trace) starlark.Value {
	key, label, isGroup := t.GroupKey()
	if !isGroup {
		return starlark.None
	}
	probe, _ := t.Probe(t.Names()[0])
	if label == "retval" {
		label = trace.RetvalLabel
	}
	if name, isNamed := probe.EnumName(label, key); isNamed {
		return starlark.String(name)
	}
	if key.Kind() == trace.String {
		return starlark.String(key.String())
	}
	return starlark.String(spellValue(key))
}

func originAttr() Attr[*trace.Trace] {
	return Attr[*trace.Trace]{Name: "origin", Get: originOf,
		Doc: "where it was recorded: `.host`, `.kernel`, `.arch`, `.engine`, `.command`, and `.time`, " +
			"when it began, in RFC 3339; each is `None` if unknown"}
}

// timeOfDay is RFC 3339, to the millisecond.
const timeOfDay = "2006-01-02T15:04:05.000Z07:00"

func originOf(t *trace.Trace) starlark.Value {
	origin, began := t.Window().Origin, ""
	if origin.Epoch != 0 {
		began = time.Unix(0, origin.Epoch+t.Window().Start).Format(timeOfDay)
	}
	return newStruct(starlark.StringDict{
		"host": stringOrNone(origin.Host), "kernel": stringOrNone(origin.Kernel), "arch": stringOrNone(origin.Arch),
		"engine": stringOrNone(origin.Engine), "command": stringOrNone(origin.Command), "time": stringOrNone(began),
	})
}
