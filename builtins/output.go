package builtins

import (
	"fmt"
	"iter"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/base/note"
	"probesh/internal/binary/names"
	"probesh/internal/trace/answer"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

func outputBuiltins() Group {
	return Group{Title: "Printing", Defs: []Def{{
		Name: "table", Fn: printTable,
		Help: Help{
			Params: "rows, header=None, align=None, formats=None",
			Doc: "Prints rows in aligned columns. Numbers keep to the right, None shows as `-`, " +
				"and control characters are escaped.",
			Args: []Arg{
				{"rows", "lists of cells; or dicts or structs, whose keys are the columns; or values such as Symbols and spans"},
				{"header", "a list of column titles; for dicts and structs, the keys to show"},
				{"align", "a `<` or a `>` for each column, as in `\"<>>\"`"},
				{"formats", "how to spell numbers: a spec of `format()`, or `\"ns\"` for durations. " +
					"One string is for all floats, a list has one or `None` for each column, and a dict goes by title"},
			},
			Example: `table([["malloc", 1200], ["free", 1187]], header = ["function", "calls"])`,
			Output: "function  calls\n" +
				"malloc     1200\n" +
				"free       1187",
		},
	}, {
		Name: "hist", Fn: printHistogram,
		Help: Help{
			Params: "values, unit=None, log=None",
			Doc:    "Prints a histogram of numbers. A bucket holds its lower edge, and not its upper one.",
			Args: []Arg{
				{"unit", "`\"ns\"` for durations, which `Trace.durations()` implies; any other string follows each edge"},
				{"log", "whether buckets grow; by default they do for durations, " +
					"and for values that span more than a factor of 100"},
			},
			Example: `hist([900, 1200, 1300, 48000], unit = "ns")`,
			Output: "  700 ns –   1 µs  1  25.0%  ████████\n" +
				"    1 µs – 1.5 µs  2  50.0%  ████████\n" +
				"…",
		},
	}, {
		Name: "show", Fn: showValue,
		Help: Help{
			Params: "value",
			Doc: "Prints a value as the prompt does. A Trace is a summary, a list of Symbols is a table, " +
				"and what is long is cut.",
			Example: `show(functions("libc", "str*cmp"))`,
			Output: " offset  size  function     source\n" +
				"…",
		},
	}, {
		Name: "format", Fn: formatValue,
		Help: Help{
			Params:  `value, spec=""`,
			Doc:     "Formats one value, as in Python. Starlark's own `%` and `.format()` know no widths or precisions.",
			Args:    []Arg{{"spec", "`[[fill]align][sign][#][0][width][,][.precision][type]`"}},
			Example: `print(format(3.14159, ">8.2f"), format(1234567, ","), format(255, "#06x"))`,
			Output:  "    3.14 1,234,567 0x00ff",
		},
	}, {
		Name: "format_duration", Fn: formatDuration,
		Help: Help{
			Params:  "ns",
			Doc:     "Spells nanoseconds to three figures, with a unit. None gives `-`.",
			Example: `print(format_duration(1250000))`,
			Output:  "1.25 ms",
		},
	}, {
		Name: "escape", Fn: escapeText,
		Help: Help{
			Params: "value",
			Doc: "Returns `str(value)` with its control characters spelled out. " +
				"Pass a traced program's strings and thread names through it before `print()`.",
			Example: `print(escape("two\nlines"))`,
			Output:  `two\nlines`,
		},
	}, {
		Name: "abridge", Fn: abridge,
		Help: Help{
			Params:  "name",
			Doc:     "Leaves the template arguments out of a function's name, if they make it too long to read.",
			Example: `print(abridge("std::vector<std::pair<long, long>, std::allocator<std::pair<long, long> > >::resize"))`,
			Output:  "std::vector<...>::resize",
		},
	}, {
		Name: "eprint", Fn: printToStderr,
		Help: Help{
			Params:  `*values, sep=" "`,
			Doc:     "Prints to standard error, apart from the results.",
			Example: `eprint("waiting for", 5, "seconds")`,
		},
	}, {
		Name: "stdout_is_stderr", Fn: stdoutIsStderr,
		Help: Help{
			Doc: "Tells whether results and warnings go to the same terminal, file or pipe, " +
				"where one need not repeat the other.",
			Example: `stdout_is_stderr()`,
		},
	}, {
		Name: "warn", Fn: warn,
		Help: Help{
			Params:  `*values, sep=" ", code="warning"`,
			Doc:     "Prints a warning to standard error, as probesh does its own. It becomes a Note of each Answer.",
			Example: `warn("no GPU tracepoints here")`,
		},
	}}}
}

// display is str(v).
func display(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.String:
		return string(v)
	case starlark.Bytes:
		return string(v)
	}
	return v.String()
}

// joinArgs spells the arguments as print() does. more are keyword arguments other than sep.
func joinArgs(c *Call, more ...any) (string, error) {
	separator := " "
	err := starlark.UnpackArgs(c.Name, nil, c.Kwargs, append([]any{"sep?", &separator}, more...)...)
	words := make([]string, len(c.Args))
	for i, arg := range c.Args {
		words[i] = display(arg)
	}
	return strings.Join(words, separator), err
}

func printToStderr(c *Call) (starlark.Value, error) {
	line, err := joinArgs(c)
	if err == nil {
		c.Console.Err.Printf("%s\n", line)
	}
	return starlark.None, err
}

func warn(c *Call) (starlark.Value, error) {
	code := string(note.Warning)
	text, err := joinArgs(c, "code?", &code)
	if err == nil {
		c.Console.Warn(note.Code(code), "%s", text)
	}
	return starlark.None, err
}

func stdoutIsStderr(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	return starlark.Bool(c.Console.Merged()), nil
}

func abridge(c *Call) (starlark.Value, error) {
	var name string
	err := c.Unpack("name", &name)
	return starlark.String(names.Abridge(name)), err
}

func escapeText(c *Call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.Unpack("value", &value); err != nil {
		return nil, err
	}
	return starlark.String(console.Escape(display(value))), nil
}

func formatDuration(c *Call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.Unpack("ns", &value); err != nil {
		return nil, err
	}
	if value == starlark.None {
		return starlark.String(absent), nil
	}
	ns, ok := starlark.AsFloat(value)
	if !ok {
		return nil, fmt.Errorf("%s: got %s, want a number of nanoseconds", c.Name, value.Type())
	}
	return starlark.String(render.Duration(ns)), nil
}

func formatValue(c *Call) (starlark.Value, error) {
	var value starlark.Value
	var spec string
	if err := c.Unpack("value", &value, "spec?", &spec); err != nil {
		return nil, err
	}
	text, err := applyFormat(value, spec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return starlark.String(text), nil
}

func applyFormat(value starlark.Value, spec string) (string, error) {
	format, err := render.ParseFormat(spec)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case starlark.Int:
		return format.Int(value.BigInt())
	case starlark.Float:
		return format.Float(float64(value))
	case starlark.Bool:
		if spec != "" { // Python then takes it for a number.
			return applyFormat(boolToInt(value), spec)
		}
	}
	return format.Text(display(value))
}

// nanosecondUnit is the unit that makes hist() treat values as durations.
const nanosecondUnit = "ns"

func printHistogram(c *Call) (starlark.Value, error) {
	histogram, err := unpackHistogram(c)
	if err == nil {
		c.Console.Out.Printf("%s", histogram.Text(c.Console.Out))
	}
	return starlark.None, err
}

// unpackHistogram reads the arguments of hist(), and any more, and counts the values.
func unpackHistogram(c *Call, more ...any) (answer.Histogram, error) {
	var values starlark.Iterable
	var unit string
	var log starlark.Value
	if err := c.Unpack(append([]any{"values", &values, "unit??", &unit, "log??", &log}, more...)...); err != nil {
		return answer.Histogram{}, err
	}
	label := func(x float64) string { return strings.TrimSpace(render.Number(x) + " " + console.Escape(unit)) }
	scale := render.AutoScale
	if _, _, areDurations := durationsIn(values); areDurations || unit == nanosecondUnit {
		label, scale = render.RoundDuration, render.Logarithmic
	}
	if log != nil {
		scale = render.Linear
		if log.Truth() {
			scale = render.Logarithmic
		}
	}
	var notNumber error
	histogram, err := render.NewHistogram(floats(values, &notNumber), scale)
	if notNumber != nil {
		err = notNumber
	}
	if err != nil {
		return answer.Histogram{}, fmt.Errorf("%s: %w", c.Name, err)
	}
	return answer.Histogram{Histogram: histogram, Label: label}, nil
}

// floats yields the values up to the first that is no number, which sets *err.
func floats(values starlark.Iterable, err *error) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		if n, at, ok := durationsIn(values); ok {
			for i := 0; i < n && yield(float64(at(i))); {
				i++
			}
			return
		}
		for item := range starlark.Elements(values) {
			x, ok := starlark.AsFloat(item)
			if !ok {
				*err = fmt.Errorf("got %s among the values, want only numbers", item.Type())
			}
			if !ok || !yield(x) {
				return
			}
		}
	}
}
