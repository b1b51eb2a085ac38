package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/calltree"
	"probesh/internal/trace/stats"
)

func callTreeMethod() Method[*trace.Trace] {
	return Method[*trace.Trace]{Name: "call_tree", Fn: traceCallTree, Help: Help{
		Params: "name, depth=2, over=None",
		Doc: "Adds a timed probe's spans and those of the trace's call sites up into a tree. " +
			"The result has `.top`, the dict that `tree --json` prints; `.slow`, how many outermost calls it holds; " +
			"`.unreturned`, a dict from each callee to its calls that never came back; `.dropped`, how many sites were " +
			"disarmed to keep within the budget; `.bent`, how many calls they had slowed down; and `.unsampled`, " +
			"which says that no profile tells their time.",
		Args: []Arg{{"over", "only the calls that take this many nanoseconds"}},
	}}
}

func traceCallTree(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe, options, over := probeArg{trace: t}, calltree.Options{Depth: 2}, int64(-1)
	if err := c.Unpack("name", &probe, "depth?", &options.Depth, "over??", &over); err != nil {
		return nil, err
	}
	if over >= 0 {
		options.Over = &over
	}
	root, known := t.Probe(probe.name)
	if !known || !root.Returns {
		return nil, fmt.Errorf("%s: the returns of %s were not recorded; arm it with ret = True", c.Name, probe.name)
	}
	tree, err := calltree.Build(t, root, options)
	if err != nil {
		return nil, err
	}
	unreturned := starlark.StringDict{}
	for callee, calls := range tree.Unreturned {
		unreturned[callee] = starlark.MakeInt(calls)
	}
	return newStruct(starlark.StringDict{
		"top": nodeDict(tree.Top), "slow": starlark.MakeInt(tree.Slow), "unreturned": newDict(unreturned),
		"dropped": starlark.MakeInt(tree.Dropped), "bent": starlark.MakeInt(tree.Bent),
		"unsampled": starlark.Bool(tree.Unsampled),
	}), nil
}

func nodeDict(n *calltree.Node) starlark.Value {
	timing := summary{Summary: stats.OfInts(n.Durations)}
	overhead := n.Probe.Costs().Overhead
	if timing.N > 0 {
		overhead = min(overhead, int64(timing.P50.Float))
	}
	fields := starlark.StringDict{
		"name": starlark.String(n.Name), "source": stringOrNone(n.Source), "offset": starlark.MakeUint64(n.Probe.Offset),
		"calls": starlark.MakeInt(n.Calls), "timed": starlark.MakeInt(timing.N), "p50_ns": timing.orNone(timing.P50),
		"total_ns": starlark.MakeInt64(n.Total), "self_ns": starlark.MakeInt64(n.Self),
		"overhead_ns": nanosecondsOrNone(overhead), "probes_ns": starlark.MakeInt64(n.InProbes),
		"recursion": starlark.Bool(n.Recursion), "children": listOf(n.Children, nodeDict),
	}
	if n.Estimated {
		fields["estimated"], fields["overhead_ns"] = starlark.True, starlark.None
		if n.Calls == 0 {
			fields["calls"] = starlark.None
		}
	}
	return newDict(fields)
}

// newDict returns a dict of the fields, sorted by name.
func newDict(fields starlark.StringDict) *starlark.Dict {
	dict := starlark.NewDict(len(fields))
	for _, name := range fields.Keys() {
		_ = dict.SetKey(starlark.String(name), fields[name]) // a string can be a key
	}
	return dict
}
