package builtins

import (
	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/bystack"
	"probesh/internal/ui/render"
)

const sumFields = "`.functions`, innermost first; `.lines`, the same with their places, to print; and `.truncated`"

func byStackMethods() []Method[*trace.Trace] {
	return []Method[*trace.Trace]{
		{Name: "stacks", Fn: traceStacks, Help: Help{
			Params: "name=None",
			Doc: "Adds up calls by the functions on their stacks, and lists the sums, largest first. " +
				"Each has `.calls`; `.total`, the time of those with a span; " + sumFields + ".",
			Example: `[(each.calls, each.functions[1:3]) for each in trace.stacks("malloc")]`,
		}},
		{Name: "unfreed", Fn: traceUnfreed, Help: Help{
			Doc: "Replays allocations and frees, and returns what is left. " +
				"A call with an argument labelled `size`, times any `count`, allocates at the address that it returns, " +
				"or at its `ret_args` labelled `block` if it returns 0. One labelled `frees` frees that address. " +
				"An event of `sched:sched_process_exec` ends a process's heap, as does a call labelled `execs` " +
				"that does not return. " +
				"The result has `.bytes`, `.blocks`, `.unknown` (allocations whose result is missing) and `.stacks`, " +
				"largest first. Each of those has `.bytes`; `.blocks`; " + sumFields + ".",
			Example: `trace.unfreed().bytes`,
		}},
	}
}

func traceStacks(t *trace.Trace, c *Call) (starlark.Value, error) {
	probe := probeArg{trace: t}
	if err := c.Unpack("name??", &probe); err != nil {
		return nil, err
	}
	return sumList(bystack.Calls(t, probe.selection), "calls", "total"), nil
}

func traceUnfreed(t *trace.Trace, c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	heap := bystack.Unfreed(t)
	var bytes, blocks uint64
	for _, sum := range heap.Sums {
		bytes += sum.Amount
		blocks += sum.Count
	}
	return newStruct(starlark.StringDict{
		"bytes": starlark.MakeUint64(bytes), "blocks": starlark.MakeUint64(blocks),
		"unknown": starlark.MakeInt(heap.Unknown), "stacks": sumList(heap.Sums, "blocks", "bytes"),
	}), nil
}

// sumList makes a struct of each sum, with the given names for its count and its amount.
func sumList(sums []*bystack.Sum, count, amount string) starlark.Value {
	const placesShown = 3
	return listOf(sums, func(sum *bystack.Sum) starlark.Value {
		var functions, lines []string
		for _, frame := range sum.Frames {
			line := frame.Function
			if len(frame.Places) > 0 {
				line += " (" + render.Some(frame.Places, placesShown) + ")"
			}
			functions, lines = append(functions, frame.Function), append(lines, line)
		}
		if sum.Truncated {
			lines = append(lines, cutShort)
		}
		return newStruct(starlark.StringDict{
			count: starlark.MakeUint64(sum.Count), amount: starlark.MakeUint64(sum.Amount),
			"functions": stringList(functions), "lines": stringList(lines), "truncated": starlark.Bool(sum.Truncated),
		})
	})
}
