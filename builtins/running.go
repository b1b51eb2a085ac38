package builtins

import (
	"fmt"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/kernel/procfs"
	"probesh/internal/target/launch"
	"probesh/internal/target/local"
)

func runningBuiltins() Group {
	specArgs := []Arg{
		{"argv", "the program and its arguments; no shell is involved"},
		{"env", "a dict of variables to add to the environment"},
		{"cwd", "the folder to start in"},
	}
	return Group{
		Title: "Running",
		Defs: []Def{
			{Name: "stop_scope", Fn: stopScope, Help: Help{
				Params: "glob, timeout=10",
				Doc: `Stops the user's matching systemd scopes, and returns their names once their processes are gone.
					A desktop runs each application in one. It refuses the scope that probesh itself runs in.`,
				Args:    []Arg{{"timeout", "the seconds after which what ignores SIGTERM is killed"}},
				Example: `stop_scope("app-*Epiphany-*.scope")`,
			}},
			{Name: "launch", Fn: launchProgram, Help: Help{
				Params: "argv, scope=None, env=None, cwd=None, stdout=None, stderr=None, jit=False",
				Doc: `Starts a traced program, and returns its Process.
					Its threads and descendants are traced too, from its first instruction on. Something must be armed first.
					When probesh ends it stops the program, unless that is in a scope.`,
				Args: append(specArgs[:len(specArgs):len(specArgs)],
					Arg{"scope", "run it in a new systemd user scope with this prefix, and with the desktop's environment"},
					Arg{"stdout", "a file for its output, in place of probesh's own; `\"/dev/stderr\"` is probesh's standard error"},
					Arg{"stderr", "likewise"},
					Arg{"jit", "ask JavaScriptCore, node and Python to name their generated code; the files go when probesh ends"}),
				Example: `proc = launch(["ls", "/"], stdout = "/dev/null")`,
			}},
			{Name: "attach", Fn: attach, Help: Help{
				Params: "pid",
				Doc: `Traces a running process, with its threads and descendants, and returns its Process.
					It looks for each probe in the process's memory, and warns of those that are not there.`,
				Example: "for pid in processes(\"WebKitWebProcess\"):\n    attach(pid)",
			}},
			{Name: "run", Fn: runHelper, Help: Help{
				Params: "argv, env=None, cwd=None, stdout=None, stderr=None, local=False",
				Doc: "Runs an untraced program to its end. The result has `.exit_code`, `.stdout` and `.stderr`; " +
					"a stream that was given a file is empty there.",
				Args:    append(slices.Clone(specArgs), Arg{"local", "with `--host`, run it on this machine, not on that one"}),
				Example: `run(["uname", "-r"]).stdout`,
			}},
			{Name: "launched", Fn: launched, Help: Help{
				Doc:     "Lists the Processes that were launched or attached, oldest first.",
				Example: "for proc in launched():\n    proc.stop()",
			}},
			{Name: "pid_of", Fn: pidOfWord, Help: Help{
				Params: "word",
				Doc: "Returns the pid that `--pid WORD` stands for: a number, or the name of one process. " +
					"Children with their parent's name do not count.",
				Example: `pid = catch(pid_of, "redis-server").value`,
			}},
			{Name: "processes", Fn: processes, Help: Help{
				Params:  "name",
				Doc:     "Lists the pids of the machine's running processes that have this command name.",
				Example: `processes("epiphany")`,
			}},
		},
		Types: []Type{processClass()},
	}
}

func stopScope(c *Call) (starlark.Value, error) {
	var glob string
	timeout := 10 * time.Second
	if err := c.Unpack("glob", &glob, "timeout??", intoSeconds(&timeout)); err != nil {
		return nil, err
	}
	names, err := c.Session.Target.StopScopes(c.Context(), glob, timeout)
	return stringList(names), err
}

// unpackSpec reads what launch() and run() share. second comes after argv, and last at the end.
func unpackSpec(c *Call, second, last []any) (spec launch.Spec, err error) {
	pairs := append([]any{"argv", intoArgv(&spec.Argv)}, second...)
	pairs = append(pairs, "env??", intoEnv(&spec.Env), "cwd??", &spec.Cwd)
	pairs = append(pairs, "stdout??", &spec.Stdout, "stderr??", &spec.Stderr)
	err = c.Unpack(append(pairs, last...)...)
	return spec, err
}

func intoArgv(target *[]string) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		if text, ok := v.(starlark.String); ok {
			return fmt.Errorf(`got a string, want a list of words, since no shell is involved: `+
				`write %s.split(), or ["sh", "-c", %[1]s]`, text)
		}
		return intoStrings(target).Unpack(v)
	})
}

func intoEnv(target *map[string]string) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		dict, ok := v.(*starlark.Dict)
		if !ok {
			return fmt.Errorf("got %s, want a dict from name to value", v.Type())
		}
		*target = map[string]string{}
		for key, value := range dict.Entries() {
			name, nameOK := starlark.AsString(key)
			text, textOK := starlark.AsString(value)
			if !nameOK || !textOK {
				return advisef("%s: %s is not a pair of strings; convert it with str()", key, value)
			}
			(*target)[name] = text
		}
		return nil
	})
}

func launchProgram(c *Call) (starlark.Value, error) {
	var scope string
	var jit bool
	spec, err := unpackSpec(c, []any{"scope??", &scope}, []any{"jit?", &jit})
	if err != nil {
		return nil, err
	}
	spec.JIT = jit
	p, err := c.Session.Launch(c.Context(), spec, scope)
	if err != nil {
		return nil, err
	}
	return processClass().New(p), nil
}

func attach(c *Call) (starlark.Value, error) {
	var pid int32
	if err := c.Unpack("pid", &pid); err != nil {
		return nil, err
	}
	p, err := c.Session.Attach(c.Context(), pid)
	if err != nil {
		return nil, err
	}
	return processClass().New(p), nil
}

func runHelper(c *Call) (starlark.Value, error) {
	var here bool
	spec, err := unpackSpec(c, nil, []any{"local?", &here})
	if err != nil {
		return nil, err
	}
	if c.Session.Interactive {
		spec.Mode = launch.Background
	}
	c.Console.Flush()
	machine := c.Session.Target
	if here {
		machine = local.Machine{}
	}
	result, err := machine.Run(c.Context(), spec)
	return newStruct(starlark.StringDict{
		"exit_code": starlark.MakeInt(result.ExitCode),
		"stdout":    starlark.String(result.Stdout),
		"stderr":    starlark.String(result.Stderr),
	}), err
}

func launched(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	return processClass().List(c.Session.Processes()), nil
}

func pidOfWord(c *Call) (starlark.Value, error) {
	var word string
	if err := c.Unpack("word", &word); err != nil {
		return nil, err
	}
	pid, err := c.pidOf(word)
	return starlark.MakeInt64(pid), err
}

func processes(c *Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack("name", &name); err != nil {
		return nil, err
	}
	named, err := c.Session.Target.Named(c.Context(), name)
	return listOf(named, func(p procfs.Status) starlark.Value { return starlark.MakeInt(int(p.PID)) }), err
}
