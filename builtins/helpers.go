package builtins

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.starlark.net/lib/math"
	starlarktime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"

	"probesh/internal/ui/flags"
	"probesh/scripts"
)

func helperBuiltins() Group {
	return Group{Title: "Helpers", Types: []Type{patternClass(), matchClass()}, Defs: []Def{{
		Name: "sum", Fn: sumValues,
		Help: Help{
			Params:  "values, start=0",
			Doc:     "Adds up the values. True counts as 1.",
			Example: "print(sum([1, 2, 3.5]))",
			Output:  "6.5",
		},
	}, {
		Name: "round", Fn: roundNumber,
		Help: Help{
			Params:  "number, ndigits=None",
			Doc:     "Rounds as Python does. A half goes to the even side, and without `ndigits` the result is an int.",
			Example: "print(round(2.5), round(3.14159, 2))",
			Output:  "2 3.14",
		},
	}, {
		Name: "hex", Fn: hexOf,
		Help: Help{
			Params:  "n",
			Doc:     "Spells an int in hexadecimal, after `0x`.",
			Example: "print(hex(4096))",
			Output:  "0x1000",
		},
	}, {
		Name: "struct", Fn: makeStruct,
		Help: Help{
			Params:  "**fields",
			Doc:     "Makes a record with the given fields.",
			Example: "size = struct(w = 640, h = 480)\nprint(size.w)",
			Output:  "640",
		},
	}, {
		Name: "catch", Fn: catch,
		Help: Help{
			Params: "fn, *args, **kwargs",
			Doc: "Calls `fn`, and returns a struct with `.value` and `.error`. It stands in for `try`: " +
				"`.error` is the message if the call failed, and else None. " +
				"`exit()`, `usage_error()` and Ctrl-C still end the script.",
			Example: `found = catch(lambda: resolve("libc", "no_such_function"))
if found.error:
    print("skipped:", found.error)`,
		},
	}, {
		Name: "sleep", Fn: sleep,
		Help: Help{
			Params:  "seconds",
			Doc:     "Waits, while events go on being recorded. Ctrl-C stops the script.",
			Example: "sleep(0.01)",
		},
	}, {
		Name: "env", Fn: lookUpEnv,
		Help: Help{
			Params: "name=None, default=None",
			Doc: "Returns an environment variable, or `default` if it is not set. " +
				"Without a name, returns them all as a dict.",
			Example: `print(env("HOME", "/"))`,
		},
	}, {
		Name: "exit", Fn: exit,
		Help: Help{
			Params:  "status=0",
			Doc:     "Cleans up and ends probesh. A string in place of the status goes to standard error, and the status is 1.",
			Example: "exit(0)",
		},
	}, {
		Name: "finish_first", Fn: finishFirst,
		Help: Help{
			Doc: "From here on, SIGTERM, SIGHUP and a closed output end each wait, as Ctrl-C does, and not the script. " +
				"So it can still report and save. Its status stays that of the signal, and a second signal stops it.",
			Example: "finish_first()",
		},
	}, {
		Name: "script_source", Fn: scriptSource,
		Help: Help{
			Params:  "name",
			Doc:     "Returns the text of a script or module that is bundled or on `$PROBESH_PATH`.",
			Example: `print(script_source("show"))`,
		},
	}, {
		Name: "save_script", Fn: saveScript,
		Help: Help{
			Params: "path",
			Doc: "At the prompt, writes the statements that succeeded as a script. " +
				"A value that the prompt showed is passed to `show()`.",
			Example: `save_script("frames.star")`,
		},
	}, {
		Name: "help", Fn: showHelp,
		Help: Help{
			Params:  "topic=None",
			Doc:     "Explains a builtin, a method, a value's type or a name. Without one, gives a short tour.",
			Example: "help(hist)",
		},
	}, writeFileBuiltin(), readFileBuiltin(), jsonBuiltin(), regexpBuiltin(), {
		Name: "time", Value: func(*Host) starlark.Value { return starlarktime.Module },
		Help: Help{
			Doc: "[Starlark's time module](https://pkg.go.dev/go.starlark.net/lib/time), for the time of day. " +
				"`time.now()` has `.year` to `.nanosecond`, `.unix`, `.unix_nano` and `.format(layout)`, " +
				"whose layout spells 15:04:05 on 2006-01-02 as you want it. Two times differ by a duration, with `.seconds`.",
			Example: `print(time.now().format("2006-01-02 15:04:05"))`,
			Output:  "2026-03-14 09:26:53",
		},
	}, {
		Name: "math", Value: func(*Host) starlark.Value { return math.Module },
		Help: Help{
			Doc: "Starlark's math module. It has `ceil`, `floor`, `sqrt`, `pow`, `exp`, `log`, `pi` and more, " +
				"which `dir(math)` lists.",
			Example: "print(math.sqrt(2))",
			Output:  "1.4142135623730951",
		},
	}}}
}

// ExitError is how exit() ends a script. It is not a failure.
type ExitError struct{ Status int }

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Status) }

func exit(c *Call) (starlark.Value, error) {
	var value starlark.Value = starlark.MakeInt(0)
	if err := c.Unpack("status??", &value); err != nil {
		return nil, err
	}
	if message, ok := value.(starlark.String); ok {
		c.Console.Notef("%s", string(message))
		return nil, ExitError{1}
	}
	var status uint8
	if starlark.AsInt(boolToInt(value), &status) != nil {
		return nil, fmt.Errorf("%s: got %s, want a status from 0 to 255, or a message", c.Name, value)
	}
	return nil, ExitError{int(status)}
}

func finishFirst(c *Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	if !c.Session.Interactive { // the prompt has no end to run to
		c.Interrupts.FinishFirst()
	}
	return starlark.None, nil
}

func catch(c *Call) (starlark.Value, error) {
	if len(c.Args) == 0 {
		return nil, fmt.Errorf("%s: there is nothing to call; write catch(lambda: ...)", c.Name)
	}
	if _, ok := c.Args[0].(starlark.Callable); !ok {
		return nil, fmt.Errorf("%s: got %s, want a function; write catch(lambda: ...)", c.Name, c.Args[0].Type())
	}
	value, err := starlark.Call(c.Thread, c.Args[0], c.Args[1:], c.Kwargs)
	result := starlark.StringDict{"value": value, "error": starlark.None}
	if err != nil {
		// A Stream fails by cancelling the thread. Any other reason for that is in the context.
		c.Thread.Uncancel()
		if c.Context().Err() != nil || errors.As(err, new(ExitError)) || errors.As(err, new(*flags.UsageError)) {
			return nil, err
		}
		result = starlark.StringDict{"value": starlark.None, "error": starlark.String(Message(err))}
	}
	return newStruct(result), nil
}

// Message returns an error's text, without the label that fail() or a failed Stream puts on it.
func Message(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "fail: "), "Starlark computation cancelled: ")
}

func sleep(c *Call) (starlark.Value, error) {
	var duration time.Duration
	if err := c.Unpack("seconds", intoSeconds(&duration)); err != nil {
		return nil, err
	}
	c.Console.Flush()
	select {
	case <-time.After(duration):
		return starlark.None, nil
	case <-c.Context().Done():
		return nil, c.Context().Err()
	}
}

func lookUpEnv(c *Call) (starlark.Value, error) {
	var name string
	var fallback starlark.Value = starlark.None
	if err := c.Unpack("name??", &name, "default?", &fallback); err != nil {
		return nil, err
	}
	if len(c.Args)+len(c.Kwargs) == 0 {
		return environment()
	}
	if value, ok := os.LookupEnv(name); ok {
		return starlark.String(value), nil
	}
	return fallback, nil
}

func environment() (starlark.Value, error) {
	all := new(starlark.Dict)
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if err := all.SetKey(starlark.String(name), starlark.String(value)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func scriptSource(c *Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack("name", &name); err != nil {
		return nil, err
	}
	source, err := scripts.Find(name)
	if err != nil {
		return nil, err
	}
	return starlark.String(source.Text), nil
}
