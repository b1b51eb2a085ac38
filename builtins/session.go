package builtins

import (
	"go.starlark.net/starlark"

	"probesh/internal/keeper/wire"
	"probesh/internal/session/doctor"
)

func sessionBuiltins() Group {
	return Group{Title: "The session", Defs: []Def{
		statusBuiltin(),
		{Name: "configure", Fn: configure, Help: Help{
			Params: "buffer_kb=None, memory_mb=None, scheduling=None, engine=None, " +
				"stack_kb=None, string_bytes=None, children=None, budget=None",
			Doc: "Changes how probes are recorded, and returns a struct of all the settings.",
			Args: []Arg{
				{"buffer_kb", "the size of the kernel's buffer for each CPU: 4 MiB by default, " +
					"or 16 MiB with stacks or `everywhere=True`. " +
					"It cannot change while events are being recorded"},
				{"memory_mb", "the most that one trace may take: 4 GiB by default, or half of the machine's memory. " +
					"At the limit recording stops until the next read, and the trace keeps what it has"},
				{"scheduling", "record context switches too, which gives spans `.on_cpu`, `.preempted` and `.blocked`"},
				{"engine", "`\"auto\"`, `\"bpf\"` or `\"ftrace\"`; `$PROBESH_ENGINE` gives the default. " +
					"The result's `.engine` is the one in use"},
				{"stack_kb", "how much of a stack the `bpf` engine copies: 64 by default, and 1024 at most"},
				{"string_bytes", "a longer string is cut there, and ends in `...`: 4096 by default, and 65536 at most"},
				{"children", "`False` traces only the launched or attached processes themselves, with their threads. " +
					"Under `bpf`, other processes then get no breakpoints"},
				{"budget", "how much CPU time the probes that probesh chooses by itself may add, in percent: " +
					"10 by default, or `\"none\"`"},
			},
			Example: "configure(memory_mb = 512)",
		}},
		{Name: "keep", Fn: keep, Help: Help{
			Params: "name",
			Doc: `Lets the armed probes outlive probesh, until a later one resumes and disarms them.
				To catch a program that is started in between, arm with ` + "`everywhere=True`.",
			Example: "keep(\"overnight\")\ndisarm()  # ends it",
		}},
		{Name: "resume", Fn: resume, Help: Help{
			Params: "name",
			Doc: `Takes up a kept session, and returns its Probes. The next read has what is still unread.
				The session stays kept until ` + "`disarm()`.",
			Example: "if \"overnight\" in kept():\n    resume(\"overnight\")",
		}},
		{Name: "kept", Fn: kept, Help: Help{Doc: "Lists the names of the kept sessions.", Example: "kept()"}},
		{Name: "sessions", Fn: sessions, Help: Help{
			Doc: "Lists the sessions that any probesh has in the kernel. Each has an `.id`, " +
				"`.live` (whether a probesh is using it) and `.kept` (its name, or `None`).",
			Example: "[s.id for s in sessions() if not s.live]",
		}},
		{Name: "discard", Fn: discard, Help: Help{
			Params:  "id",
			Doc:     "Removes the probes and buffers of a session that no probesh is using.",
			Example: "for s in sessions():\n    if s.kept == \"overnight\":\n        discard(s.id)",
		}},
		{Name: "diagnose", Fn: diagnose, Help: Help{
			Doc: "Tries what works on this machine, with real probes on probesh itself. Each result has a `.name`, " +
				"`.ok`, `.essential`, `.detail` and `.remedy`. Nothing else may be armed.",
			Example: "disarm()\n[check.name for check in diagnose() if not check.ok]",
		}},
	}}
}

func keep(c *Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack("name", &name); err != nil {
		return nil, err
	}
	return starlark.None, c.Session.Keep(name)
}

func resume(c *Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack("name", &name); err != nil {
		return nil, err
	}
	resumed, err := c.Session.Resume(c.Context(), name)
	return listOf(resumed, c.newProbe), err
}

func kept(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	all, err := c.Session.Inventory.Sessions(c.Context())
	return stringList(all.KeptNames()), err
}

func sessions(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	all, err := c.Session.Inventory.Sessions(c.Context())
	return listOf(all, func(s wire.SessionStatus) starlark.Value {
		return newStruct(starlark.StringDict{
			"id": starlark.String(s.ID), "live": starlark.Bool(s.Live), "kept": stringOrNone(s.Kept),
		})
	}), err
}

func discard(c *Call) (starlark.Value, error) {
	var id string
	if err := c.Unpack("id", &id); err != nil {
		return nil, err
	}
	return starlark.None, c.Session.Inventory.Discard(c.Context(), id)
}

func diagnose(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	checks, err := doctor.Examine(c.Context(), c.Session)
	return listOf(checks, func(check doctor.Check) starlark.Value {
		return newStruct(starlark.StringDict{
			"name": starlark.String(check.Name), "ok": starlark.Bool(check.OK), "essential": starlark.Bool(check.Essential),
			"detail": starlark.String(check.Detail), "remedy": stringOrNone(check.Remedy),
		})
	}), err
}
