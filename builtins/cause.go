package builtins

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/causes"
)

func causeClass() *Class[*causes.Cause] {
	type C = *causes.Cause
	return declare("Cause", func() Class[C] {
		return Class[C]{
			Doc: "Time in one state, for one reason, in one chain of functions. Its attributes are its JSON keys.",
			Attrs: []Attr[C]{
				{Name: "state", Doc: "`running`, `runnable` or `blocked`; `unknown` where records were lost or never made",
					Get: func(c C) starlark.Value { return starlark.String(c.State) }},
				{Name: "reason", Get: func(c C) starlark.Value { return starlark.String(c.Reason) },
					Doc: "running: `code`, `syscall`, `page_fault`, `interrupt`. Runnable: `preempted`, `woken`, `throttled`. " +
						"Blocked: `futex`, `pipe`, `socket`, `poll`, `disk`, `page_fault`, `sleep`, `gpu`, `other`"},
				{Name: "ns", Doc: "its time", Get: func(c C) starlark.Value { return starlark.MakeInt64(c.NS) }},
				{Name: "excess_ns", Doc: "how much of that typical calls do not spend there, or `None` if there are none to go by",
					Get: func(c C) starlark.Value { return intIf(c.IsCompared, c.Excess) }},
				{Name: "functions", Doc: "the program's stack, innermost first, with inlined functions as entries of their own",
					Get: func(c C) starlark.Value { return stringList(c.Functions()) }},
				{Name: "truncated", Doc: "whether the outer functions are missing",
					Get: func(c C) starlark.Value { return starlark.Bool(c.Truncated) }},
				{Name: "source", Doc: "the heaviest line, in the innermost frame of the user's own code, or `None`",
					Get: func(c C) starlark.Value { return stringOrNone(c.Own().Source) }},
				{Name: "kernel", Doc: "the heaviest kernel stack, innermost first; empty if there is none",
					Get: func(c C) starlark.Value { return stringList(c.Kernel) }},
				{Name: "samples", Doc: "how many samples it rests on; 0 unless it is running",
					Get: func(c C) starlark.Value { return starlark.MakeInt(c.Samples) }},
				{Name: "culprit", Get: culpritOf,
					Doc: "the thread that ended the wait or had the CPU; `None` where a timer or a device ended the wait"},
			},
			String: func(c C) string {
				return fmt.Sprintf("<Cause %s: %s, %s in %s>", c.State, c.Reason, spellDuration(c.NS), whereOf(c))
			},
			Columns: []string{"time", "where", "what"},
			Row: func(c C) []string {
				return []string{spellDuration(c.NS), whereOf(c), causes.Row{Cause: c, AllSamples: c.Samples}.What()}
			},
			Key: func(c C) any { return c },
		}
	})
}

func whereOf(c *causes.Cause) string { return cmp.Or(c.Where(), "(no stack)") }

func intIf(isKnown bool, n int64) starlark.Value {
	if !isKnown {
		return starlark.None
	}
	return starlark.MakeInt64(n)
}

func causeList(list []causes.Cause) *starlark.List {
	values := make([]starlark.Value, len(list))
	for i := range list {
		values[i] = causeClass().New(&list[i])
	}
	return starlark.NewList(values)
}

func culpritOf(c *causes.Cause) starlark.Value {
	if c.Culprit == nil {
		return starlark.None
	}
	return culpritClass().New(c.Culprit)
}

func culpritClass() *Class[*causes.Culprit] {
	type C = *causes.Culprit
	return declare("Culprit", func() Class[C] {
		return Class[C]{
			Doc: "A thread that held another up.",
			Attrs: append(threadAttrs(func(c C) trace.Thread { return c.Thread }),
				Attr[C]{Name: "ns", Doc: "how much of the Cause is its doing",
					Get: func(c C) starlark.Value { return starlark.MakeInt64(c.NS) }},
				Attr[C]{Name: "causes", Doc: "what it did meanwhile, which has culprits in turn",
					Get: func(c C) starlark.Value { return causeList(c.Causes()) }}),
			String: func(c C) string { return "<Culprit " + causes.Who(c.Thread) + ">" },
			Key:    func(c C) any { return c },
		}
	})
}

// threadAttrs say who a value's thread is.
func threadAttrs[T any](of func(T) trace.Thread) []Attr[T] {
	asEvent := func(v T) *trace.Event { return &trace.Event{Thread: of(v)} }
	return slices.DeleteFunc(callAttrs(asEvent), func(a Attr[T]) bool {
		return !slices.Contains([]string{"pid", "tid", "comm", "goroutine"}, a.Name)
	})
}

// causeRows describes causes for people, as the rows of a table. Each row's culprits are its children.
func causeRows(rows []causes.Row) *starlark.List {
	return listOf(rows, func(row causes.Row) starlark.Value {
		chain, _ := stepRows(row.Chain(), 1)
		return newStruct(starlark.StringDict{
			"ns": starlark.MakeInt64(row.Total), "calls": intIf(row.Calls > 0, int64(row.Calls)), "chain": chain,
			"where": starlark.String(whereOf(row.Cause)), "what": starlark.String(row.What()),
			"cause": causeClass().New(row.Cause),
		})
	})
}

// stepRows nests the first steps, as far as they are at a depth or deeper, and returns the rest.
func stepRows(steps []causes.Step, depth int) (*starlark.List, []causes.Step) {
	var rows []starlark.Value
	for len(steps) > 0 && steps[0].Depth == depth {
		step := steps[0]
		var chain *starlark.List
		chain, steps = stepRows(steps[1:], depth+1)
		blank := starlark.String("")
		rows = append(rows, newStruct(starlark.StringDict{
			"ns": blank, "calls": blank, "where": blank, "chain": chain,
			"what": starlark.String(spellDuration(step.NS) + "  " + step.Text),
		}))
	}
	return starlark.NewList(rows), steps
}
