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
			Params: `size="size", count="count", frees="frees", block="block"`,
			Doc: "Replays allocations and frees, and returns what is left. It knows the probes of `arm_allocators()`. " +
				"For an allocator that you arm yourself, the parameters name its values, by their labels. " +
				"The result has `.bytes`, `.blocks`, `.unknown` (allocations whose size or result is missing), " +
				"`.unknown_of` (the same by probe), `.allocators` (the files that have one armed), `.used` " +
				"(those that were called) and `.stacks`, largest first. Each of those has `.bytes`; `.blocks`; " +
				sumFields + ".",
			Args: []Arg{
				{"size", "the bytes that a call allocates, at the address that it returns"},
				{"count", "a factor of the size"},
				{"frees", "the address that a call frees"},
				{"block", "one of `ret_args`: the address that was allocated, where a call returns 0 for success"},
			},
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
	labels := bystack.UsualLabels
	if err := c.Unpack("size?", &labels.Size, "count?", &labels.Count, "frees?", &labels.Frees,
		"block?", &labels.Block); err != nil {
		return nil, err
	}
	heap := bystack.Unfreed(t, labels)
	unknown, unknownOf := 0, starlark.StringDict{}
	for name, calls := range heap.Unknown {
		unknown += calls
		unknownOf[name] = starlark.MakeInt(calls)
	}
	var bytes, blocks uint64
	for _, sum := range heap.Sums {
		bytes += sum.Amount
		blocks += sum.Count
	}
	return newStruct(starlark.StringDict{
		"bytes": starlark.MakeUint64(bytes), "blocks": starlark.MakeUint64(blocks),
		"unknown": starlark.MakeInt(unknown), "unknown_of": newDict(unknownOf),
		"allocators": stringList(heap.Allocators), "used": stringList(heap.Used),
		"stacks": sumList(heap.Sums, "blocks", "bytes"),
	}), nil
}

// sumList makes a struct of each sum, with the given names for its count and its amount.
func sumList(sums []*bystack.Sum, count, amount string) starlark.Value {
	const placesShown = 3
	shared := map[string]starlark.Value{} // many stacks have the same frames
	share := func(text string) starlark.Value {
		if shared[text] == nil {
			shared[text] = starlark.String(text)
		}
		return shared[text]
	}
	return listOf(sums, func(sum *bystack.Sum) starlark.Value {
		var functions, lines []string
		for _, frame := range sum.Frames() {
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
			"functions": listOf(functions, share), "lines": listOf(lines, share),
			"truncated": starlark.Bool(sum.Truncated),
		})
	})
}
