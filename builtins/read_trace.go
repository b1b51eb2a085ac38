package builtins

import (
	"go.starlark.net/starlark"

	"probesh/internal/session"
)

func readTraceBuiltin() Def {
	return Def{Name: "read_trace", Fn: readTrace, Help: Help{
		Params: "seconds=None, until=None, fresh=False, check=True",
		Doc: `Returns a Trace of the events since the last read. It first waits for ` + "`seconds` or `until`" + `,
			whichever comes first; with neither it returns at once. Ctrl-C ends the wait, and keeps the events.`,
		Args: []Arg{
			{"until", "a Process, whose exit ends the wait"},
			{"fresh", "drop what was recorded before this call"},
			{"check", "give each silent probe's verdict on standard error, and fail if a control is silent"},
		},
		Example: `trace = read_trace(until = launch(["ls", "/"], stdout = "/dev/null"), seconds = 5)`,
	}}
}

func readTrace(c *Call) (starlark.Value, error) {
	options := session.ReadOptions{Check: true}
	if err := c.Unpack("seconds??", intoLimit(&options.Wait), "until??", processClass().Into(&options.Until),
		"fresh??", &options.Fresh, "check??", &options.Check); err != nil {
		return nil, err
	}
	ctx, end := c.Wait()
	defer end()
	t, err := c.Session.Read(ctx, options)
	if err != nil {
		return nil, err
	}
	return newTrace(t.WithNotes(c.Console.NotesOfRun())), nil
}
