package builtins

import (
	"errors"
	"fmt"
	"io"

	"go.starlark.net/starlark"

	"probesh/internal/base/atomicfile"
	"probesh/internal/session"
	"probesh/internal/trace"
	"probesh/internal/trace/export"
	"probesh/internal/trace/page"
	"probesh/internal/trace/tracefile"
	"probesh/internal/ui/render"
)

func loadTraceBuiltin() Def {
	return Def{Name: "load_trace", Fn: loadTrace, Help: Help{
		Params: "path",
		Doc: "Reads a saved trace, ftrace text or `perf script` text, which may be gzipped. " +
			"It needs neither root nor the binaries. In text, an event `X_ret` or `X__return` is the return of `X`. " +
			"Text names only the probes that fired, so asking it for another name gives nothing, and is not an error. " +
			"A recording that would take more than `configure(memory_mb=…)` is refused.",
		Example: `stats(load_trace("phone.trace").durations("frame"))`,
	}}
}

func joinTracesBuiltin() Def {
	return Def{Name: "join_traces", Fn: joinTraces, Help: Help{
		Params: "traces",
		Doc: "Makes one Trace of a list of them. " +
			"A call that began in one read and ended in the next becomes a span, unless events were dropped between.",
		Example: `join_traces([read_trace(seconds = 1) for _ in range(5)]).save("five.trace")`,
	}}
}

func recordingMethods() []Method[*trace.Trace] {
	return []Method[*trace.Trace]{
		{Name: "save", Fn: saveTrace, Help: Help{
			Params: "path",
			Doc:    "Writes the whole trace to one file, which `load_trace()` opens on any machine.",
		}},
		{Name: "export", Fn: exportTrace, Help: Help{
			Params: "path, format=None, tree=None, stacks=None, warnings=[], tables=[]",
			Doc:    "Writes the trace as a page to look at, or for another tool.",
			Args: []Arg{
				{"path", "a file, or `\"-\"` for standard output"},
				{"format", "`\"html\"` (.html), `\"chrome\"` (.json), `\"pprof\"` (.pprof), `\"folded\"` (.folded), " +
					"`\"folded-time\"`, `\"csv\"` (.csv) or `\"jsonl\"` (.jsonl); by default the extension decides"},
				{"tree", "for the page, a call tree in the form that `tree --json` prints"},
				{"stacks", "for the page's flame graph, stacks in the form that `leaks --json` prints"},
				{"warnings", "strings to show at the top of the page"},
				{"tables", "a script's own results for the page: dicts of a `title`, a `header` and `rows`, " +
					"in which each cell is a string"},
			},
		}},
	}
}

func loadTrace(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	limits, err := c.Session.Configure(func(*session.Limits) {})
	if err != nil {
		return nil, err
	}
	t, unread, err := tracefile.Open(c.Context(), path, limits.MemoryBytes)
	if err != nil {
		return nil, err
	}
	if unread.Count > 0 {
		c.Console.Warnf("%s: skipped %s that could not be read; the first is line %d: %q",
			path, render.Plural(unread.Count, "line"), unread.Line, unread.Text)
	}
	if lost := spellLost(t); lost != "" {
		c.Console.Warnf("%s: %s while it was recorded, so counts are too low, and no span crosses the gap", path, lost)
	}
	if t.Window().Truncated {
		c.Console.Warnf("%s: recording stopped at the memory limit, so the end is missing", path)
	}
	return newTrace(t), nil
}

func joinTraces(c *Call) (starlark.Value, error) {
	var items starlark.Iterable
	if err := c.Unpack("traces", &items); err != nil {
		return nil, err
	}
	var parts []*trace.Trace
	for item := range starlark.Elements(items) {
		part, ok := traceClass().From(item)
		if !ok {
			return nil, fmt.Errorf("%s: item %d is a %s, want a Trace", c.Name, len(parts), item.Type())
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil, errors.New(c.Name + ": the list is empty; give it at least one Trace")
	}
	return newTrace(trace.Join(parts)), nil
}

func saveTrace(t *trace.Trace, c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	return starlark.None, writeOutput(c, path, func(w io.Writer) error { return tracefile.Write(w, t) })
}

func exportTrace(t *trace.Trace, c *Call) (starlark.Value, error) {
	var path, name string
	var findings page.Findings
	var blocks []blocksOfStack
	err := c.Unpack("path", &path, "format??", &name, "tree??", fromJSON(c, &findings.Tree),
		"stacks??", fromJSON(c, &blocks), "warnings??", fromJSON(c, &findings.Warnings),
		"tables??", fromJSON(c, &findings.Tables))
	if err != nil {
		return nil, err
	}
	format, err := export.Choose(name, path)
	if err != nil {
		return nil, err
	}
	if format.Name == export.HTML {
		findings.Stacks = stacksOfBlocks(blocks)
		format = export.Page(findings)
	}
	return starlark.None, writeOutput(c, path, func(w io.Writer) error { return format.Write(w, t) })
}

func isStandardOutput(path string) bool { return path == "-" || path == "/dev/stdout" }

// writeOutput writes a file, or standard output. Ctrl-C abandons it.
func writeOutput(c *Call, path string, fill func(io.Writer) error) error {
	if isStandardOutput(path) {
		return fill(c.Console.Out)
	}
	return atomicfile.Write(c.Context(), path, fill)
}
