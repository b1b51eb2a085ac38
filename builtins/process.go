package builtins

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/session"
)

func processClass() *Class[*session.Process] {
	type P = *session.Process
	return declare("Process", func() Class[P] {
		return Class[P]{
			Doc: "A program that was launched, or attached to.",
			Attrs: []Attr[P]{
				{Name: "pid", Doc: "its process id", Get: func(p P) starlark.Value { return starlark.MakeInt(int(p.PID)) }},
				{
					Name: "argv",
					Doc:  "its command; only its name, if it was attached",
					Get:  func(p P) starlark.Value { return stringList(p.Argv) },
				},
				{
					Name: "running",
					Doc:  "whether it has yet to exit",
					Get:  func(p P) starlark.Value { return starlark.Bool(p.Running()) },
				},
				{
					Name: "exit_code",
					Doc:  "its status, or 128 plus the signal that killed it; `None` while it runs, or if it was attached",
					Get:  exitCode,
				},
				{
					Name: "family", Link: true,
					Doc: "a Process that runs until this one and all its traced descendants have ended. " +
						"Give it to `until` for a program that may go into the background",
					Get: func(p P) starlark.Value { return processClass().New(p.Family()) },
				},
				{
					Name: "scope",
					Doc:  "the name of its systemd scope, or `None`",
					Get:  func(p P) starlark.Value { return stringOrNone(p.Scope) },
				},
			},
			Methods: []Method[P]{
				{Name: "wait", Fn: waitProcess, Help: Help{
					Params: "timeout=None", Doc: "Waits for it to exit, or for `timeout` seconds, and returns its `exit_code`.",
				}},
				{Name: "stop", Fn: stopProcess, Help: Help{
					Params: "timeout=2",
					Doc: "Ends it with SIGTERM, and with SIGKILL after `timeout` seconds. " +
						"A launched program's descendants end with it.",
				}},
			},
			String:  func(p P) string { return fmt.Sprintf("<Process %d %s: %s>", p.PID, p.Argv[0], processState(p)) },
			Columns: []string{"pid", "state", "command"},
			Row:     processRow,
			Key:     func(p P) any { return p },
		}
	})
}

func processRow(p *session.Process) []string {
	return []string{strconv.Itoa(int(p.PID)), processState(p), strings.Join(p.Argv, " ")}
}

func processState(p *session.Process) string {
	code, known := p.ExitCode()
	switch {
	case known:
		return fmt.Sprintf("exited with %d", code)
	case !p.Running():
		return "exited"
	case p.Attached():
		return "attached"
	case p.Scope != "":
		return "running in " + p.Scope
	}
	return "running"
}

func exitCode(p *session.Process) starlark.Value {
	code, known := p.ExitCode()
	return intIf(known, int64(code))
}

func waitProcess(p *session.Process, c *Call) (starlark.Value, error) {
	timeout := time.Duration(math.MaxInt64)
	if err := c.Unpack("timeout??", intoSeconds(&timeout)); err != nil {
		return nil, err
	}
	c.Console.Flush()
	select {
	case <-p.Done():
		p.Collect()
	case <-time.After(timeout):
	case <-c.Context().Done():
		return nil, context.Cause(c.Context())
	}
	return exitCode(p), nil
}

func stopProcess(p *session.Process, c *Call) (starlark.Value, error) {
	timeout := session.StopGrace
	if err := c.Unpack("timeout??", intoSeconds(&timeout)); err != nil {
		return nil, err
	}
	return starlark.None, p.Stop(timeout)
}
