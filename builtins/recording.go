package builtins

import (
	"errors"
	"io"
	"syscall"

	"go.starlark.net/starlark"

	"probesh/internal/base/atomicfile"
	"probesh/internal/session"
	"probesh/internal/trace"
	"probesh/internal/trace/answer"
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
			Doc:    "Writes the whole trace and the run's warnings to one file, which `load_trace()` opens on any machine.",
		}},
		exportMethod(),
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
		c.Console.Warn("unread_lines", "%s: skipped %s that could not be read; the first is line %d: %q",
			path, render.Plural(unread.Count, "line"), unread.Line, unread.Text)
	}
	for _, doubt := range answer.Doubts(t) {
		c.Console.Warn(doubt.Code, "%s: %s", path, doubt.Text)
	}
	return newTrace(t), nil
}

func joinTraces(c *Call) (starlark.Value, error) {
	var parts []*trace.Trace
	if err := c.Unpack("traces", intoTraces(&parts)); err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, errors.New(c.Name + ": the list is empty; give it at least one Trace")
	}
	return newTrace(trace.Join(parts)), nil
}

func saveTrace(t *trace.Trace, c *Call) (starlark.Value, error) {
	return (&draft{Answer: answer.Answer{Trace: t}, host: c.Host}).save(c)
}

func isStandardOutput(path string) bool { return path == "-" || path == "/dev/stdout" }

// writeOutput writes a file, or standard output. Ctrl-C abandons it.
func writeOutput(c *Call, path string, fill func(io.Writer) error) error {
	if isStandardOutput(path) {
		if err := fill(c.Console.Out); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil // the console has seen it, and it decides the exit status
	}
	return atomicfile.Write(c.Context(), path, fill)
}
