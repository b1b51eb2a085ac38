package builtins

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
)

func partMethods() []Method[*draft] {
	page := Arg{"page", "`False` leaves it off the page, whose sections on the trace may show the same"}
	top := Arg{"top", "show only so many, and say how many more there are"}
	return []Method[*draft]{
		{Name: "text", Fn: (*draft).text, Help: Help{Params: "line, page=True", Doc: "Adds a line.", Args: []Arg{page}}},
		{Name: "table", Fn: (*draft).table, Help: Help{
			Params: `rows, columns, title="", label=None, top=None, children=None, page=True`,
			Doc:    "Adds a table of dicts or structs, as a rule those of the JSON. Without rows it is left out.",
			Args: []Arg{
				{"columns", "a dict from each title to a key such as `\"a.p50_ns\"`, or to a function of the row, " +
					"or to a pair of either and a format. That is a spec of `format()`, or `\"ns\"` for a duration, " +
					"which a key that ends in `_ns` implies, or `\"share\"` for a part of 1, which the page draws as a bar"},
				{"label", "the title of the column that names the rows; by default the first"},
				top,
				{"children", "the key or function that gives the rows under a row, which makes the table a tree"},
				page,
			},
		}},
		{Name: "hist", Fn: (*draft).hist, Help: Help{
			Params: `values, unit=None, log=None, title="", page=True`,
			Doc:    "Adds a histogram, like that of `hist()`.", Args: []Arg{page},
		}},
		{Name: "stacks", Fn: (*draft).stacks, Help: Help{
			Params: "stacks, heading, top=None",
			Doc:    "Adds a list of stacks, each of which has `lines`, as from `Trace.stacks()`.",
			Args:   []Arg{{"heading", "the key or function that gives the line above a stack"}, top},
		}},
		{Name: "flame", Fn: (*draft).flame, Help: Help{
			Params: "stacks, weights",
			Doc: "Gives the page a flame graph in place of that of the trace's calls. " +
				"Each stack has `functions`, innermost first, and may have `truncated`.",
			Args: []Arg{{"weights", "a dict from the name of each way to weigh a stack to its key. " +
				"A key that ends in `_ns` is a time, one that ends in `bytes` a size, and any other a count"}},
		}},
		answerCausesMethod(),
		{Name: "distributions", Fn: (*draft).distributions, Help: Help{
			Params: `names, a, b, title_a="", title_b=""`,
			Doc:    "Has the page set the durations of some probes in two lists of Traces side by side.",
		}},
	}
}

func (d *draft) add(part answer.Part, isOnPage bool) {
	if !isOnPage {
		part = answer.TextOnly{Part: part}
	}
	d.Parts = append(d.Parts, part)
}

func (d *draft) text(c *Call) (starlark.Value, error) {
	line, isOnPage := "", true
	if err := c.Unpack("line", &line, "page?", &isOnPage); err != nil {
		return nil, err
	}
	d.add(answer.Paragraph(line), isOnPage)
	return starlark.None, nil
}

func (d *draft) hist(c *Call) (starlark.Value, error) {
	title, isOnPage := "", true
	histogram, err := unpackHistogram(c, "title?", &title, "page?", &isOnPage)
	if err != nil {
		return nil, err
	}
	histogram.Title = title
	d.add(histogram, isOnPage)
	return starlark.None, nil
}

func (d *draft) stacks(c *Call) (starlark.Value, error) {
	var stacks starlark.Iterable
	var heading starlark.Value
	top := -1
	if err := c.Unpack("stacks", &stacks, "heading", &heading, "top??", &top); err != nil {
		return nil, err
	}
	shown, omitted := firstOf(stacks, top)
	list := answer.Stacks{Omitted: omitted}
	for _, stack := range shown {
		title, err := c.pick(stack, heading)
		if err != nil {
			return nil, err
		}
		var lines []string
		if err := intoStrings(&lines).Unpack(fieldOf(stack, "lines")); err != nil {
			return nil, fmt.Errorf("%s: the lines of a stack: %w", c.Name, err)
		}
		if len(lines) == 0 {
			lines = []string{"(no stack was recorded)"}
		}
		list.Shown = append(list.Shown, answer.Stack{Heading: display(title), Lines: lines})
	}
	d.add(list, true)
	return starlark.None, nil
}

func (d *draft) flame(c *Call) (starlark.Value, error) {
	var stacks starlark.Iterable
	var weights *starlark.Dict
	if err := c.Unpack("stacks", &stacks, "weights", &weights); err != nil {
		return nil, err
	}
	var names, keys []string
	for name, key := range weights.Entries() {
		names, keys = append(names, display(name)), append(keys, display(key))
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf(`%s: weights is empty; give it one, as in {"calls": "calls"}`, c.Name)
	}
	d.add(flameOf(stacks, names, keys), true)
	return starlark.None, nil
}

// flameOf reads the stacks only when a page is written.
func flameOf(stacks starlark.Iterable, names, keys []string) answer.Flame {
	var flame answer.Flame
	for i, key := range keys {
		unit := answer.Count
		if strings.HasSuffix(key, "_ns") {
			unit = answer.Nanoseconds
		} else if strings.HasSuffix(key, "bytes") {
			unit = answer.Bytes
		}
		flame.Measures = append(flame.Measures, answer.Measure{Name: names[i], Unit: unit})
	}
	flame.All = func(yield func([]string, []int64) bool) {
		for stack := range starlark.Elements(stacks) {
			var functions []string
			_ = intoStrings(&functions).Unpack(fieldOf(stack, "functions")) // without any, it weighs only in the whole
			if fieldOf(stack, "truncated").Truth() {
				functions = append(functions, "[truncated]")
			}
			weights := make([]int64, len(keys))
			for i, key := range keys {
				weights[i] = max(0, int64(numberOrZero(fieldOf(stack, key))))
			}
			if !yield(functions, weights) {
				return
			}
		}
	}
	return flame
}

func (d *draft) distributions(c *Call) (starlark.Value, error) {
	var both answer.Comparison
	if err := c.Unpack("names", intoStrings(&both.Functions), "a", intoTraces(&both.A.Runs),
		"b", intoTraces(&both.B.Runs), "title_a?", &both.A.Title, "title_b?", &both.B.Title); err != nil {
		return nil, err
	}
	d.add(both, true)
	return starlark.None, nil
}

func intoTraces(target *[]*trace.Trace) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		items, ok := v.(starlark.Iterable)
		if !ok {
			return fmt.Errorf("got %s, want a list of Traces", v.Type())
		}
		for item := range starlark.Elements(items) {
			t, ok := traceClass().From(item)
			if !ok {
				return fmt.Errorf("item %d is a %s, want a Trace", len(*target), item.Type())
			}
			*target = append(*target, t)
		}
		return nil
	})
}

// firstOf returns the first top items, or all if that is negative.
func firstOf(items starlark.Iterable, top int) ([]starlark.Value, answer.Omitted) {
	all := slices.Collect(starlark.Elements(items))
	if top < 0 || top >= len(all) {
		return all, 0
	}
	return all[:top], answer.Omitted(len(all) - top)
}

// pick returns what a key or a function takes from a row.
func (c *Call) pick(row, picker starlark.Value) (starlark.Value, error) {
	if _, isFunction := picker.(starlark.Callable); isFunction {
		return starlark.Call(c.Thread, picker, starlark.Tuple{row}, nil)
	}
	return fieldOf(row, display(picker)), nil
}

// fieldOf follows a path such as "a.p50_ns" through dicts and attributes. What is missing is None.
func fieldOf(row starlark.Value, path string) starlark.Value {
	var value starlark.Value
	switch row := row.(type) {
	case starlark.Mapping:
		if found, has, _ := row.Get(starlark.String(path)); has {
			value = found
		}
	case starlark.HasAttrs:
		value, _ = row.Attr(path)
	}
	if first, rest, isPath := strings.Cut(path, "."); value == nil && isPath {
		return fieldOf(fieldOf(row, first), rest)
	}
	if value == nil {
		return starlark.None
	}
	return value
}

func numberOrZero(v starlark.Value) float64 {
	number, _ := starlark.AsFloat(v)
	return number
}
