package builtins

import (
	"cmp"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/ui/flags"
)

func flagBuiltins() Group {
	return Group{
		Title: "Script arguments",
		Types: []Type{parameterClass()},
		Defs: []Def{{
			Name:  "argv",
			Help:  Help{Doc: "The script's arguments, as a list of strings, without its own name."},
			Value: func(h *Host) starlark.Value { return stringList(h.Script.Argv) },
		}, {
			Name: "parse_args", Fn: parseArgs,
			Help: Help{
				Params: "*parameters, usage=None, examples=None, argv=None",
				Doc: "Parses the script's arguments, and returns a struct with a field for each parameter. " +
					"A flag replaces one of the same name in a list. " +
					"Flags may come before or after positionals. Every script also gets `--json` (the field `.json`), " +
					"`--verbose`, and `--help`, which starts with the docstring at the top of the script. " +
					"Wrong usage ends the script with status 64.",
				Args: []Arg{
					{"parameters", "from `flag()`, `positional()`, `trailing()` and `subcommand()`, or lists of them, " +
						"which scripts can share through `load()`"},
					{"usage", "a list of the forms that may follow the script's name, in place of the generated one"},
					{"examples", "a list of command lines for `--help`"},
					{"argv", "the words to parse, in place of the script's"},
				},
				Example: `args = parse_args(
    positional("file", "a library or program", type = "path"),
    flag("top", "show N rows", default = 10, metavar = "N"),
    trailing("command", "the program to trace"),
    argv = ["libc", "--top", "3", "--", "ls", "-l"],
)
print(args.file, args.top, args.command, args.json)`,
			},
		}, {
			Name: "flag", Fn: declareFlag,
			Help: Help{
				Params: `name, help="", type=None, default=None, metavar=None, choices=None, ` +
					`repeated=False, required=False, short=None, field=None`,
				Doc: "Declares `--name` for `parse_args()`. With no type, default, metavar or choices it is a switch, " +
					"True or False.",
				Args: []Arg{
					{"type", "`\"string\"`, `\"path\"`, `\"output\"` (a path that can be written), `\"int\"`, `\"float\"`, " +
						"`\"process\"` (a pid, or the name of one process, which gives its pid), " +
						"`\"seconds\"` (a float, not negative), `\"duration\"` (such as `1.5ms`, which gives nanoseconds) " +
						"or `\"bool\"`; else that of the default"},
					{"metavar", "what stands for the value in the help"},
					{"choices", "a list of the words allowed"},
					{"repeated", "it may be given many times, and its value is a list"},
					{"short", "a letter, for `-x`"},
					{"field", "its name in the result; else the flag's, with `_` for `-`"},
				},
				Example: `flag("seconds", "stop after S seconds", type = "seconds", metavar = "S")`,
			},
		}, {
			Name: "positional", Fn: declarePositional,
			Help: Help{
				Params: `name, help="", type=None, default=None, metavar=None, choices=None, repeated=False, required=None`,
				Doc: "Declares a positional argument for `parse_args()`. " +
					"It is required unless it has a default or `required = False`. The rest is as for `flag()`.",
				Example: `positional("patterns", "globs", metavar = "PATTERN", repeated = True)`,
			},
		}, {
			Name: "trailing", Fn: declareTrailing,
			Help: Help{
				Params:  `name, help="", required=False`,
				Doc:     "Declares the words after `--` for `parse_args()`. Its value is a list, which is empty without them.",
				Example: `trailing("command", "the program to launch")`,
			},
		}, subcommandBuiltin(), {
			Name: "usage_error", Fn: usageError,
			Help: Help{
				Params: "message",
				Doc:    "Ends the script with the message, its usage line and status 64.",
				Example: `if len(argv) > 1:
    usage_error("give one file at most")`,
			},
		}},
	}
}

// parameter is a flags.Param with what only Starlark needs of it.
type parameter struct {
	flags.Param
	field    string
	fallback starlark.Value // the value when it is not given; may be nil
	// subcommand is set if the parameter stands for one.
	subcommand *subcommand
}

func parameterClass() *Class[parameter] {
	return declare("Parameter", func() Class[parameter] {
		return Class[parameter]{
			Doc:    "A part of a command line, for `parse_args()`.",
			String: func(p parameter) string { return "<Parameter " + p.Spelling() + ">" },
		}
	})
}

// pairs lists the arguments that flag() and positional() share, for Unpack.
func (p *parameter) pairs(more ...any) []any {
	return append([]any{
		"name", &p.Name, "help?", &p.Help, "type??", intoType(&p.Type), "default??", &p.fallback,
		"metavar??", &p.Metavar, "choices??", intoStrings(&p.Choices), "repeated?", &p.Repeated,
	}, more...)
}

// intoType takes a type's name, or the function that converts to it, as `int`.
func intoType(target *flags.Type) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		name, ok := starlark.AsString(v)
		if convert, isBuiltin := v.(*starlark.Builtin); isBuiltin {
			name = convert.Name()
		} else if !ok {
			return fmt.Errorf("got %s, want the name of a type, such as \"int\"", v.Type())
		}
		if name == "str" {
			name = string(flags.String)
		}
		*target = flags.Type(name)
		return nil
	})
}

func declareFlag(c *Call) (starlark.Value, error) {
	p := parameter{Param: flags.Param{Kind: flags.Flag}}
	if err := c.Unpack(p.pairs("required?", &p.Required, "short??", &p.Short, "field??", &p.field)...); err != nil {
		return nil, err
	}
	p.Name = strings.TrimPrefix(p.Name, "--")
	return p.finish(c)
}

func declarePositional(c *Call) (starlark.Value, error) {
	p := parameter{Param: flags.Param{Kind: flags.Positional}}
	var required starlark.Value
	if err := c.Unpack(p.pairs("required??", &required)...); err != nil {
		return nil, err
	}
	p.Required = p.fallback == nil
	if required != nil {
		p.Required = bool(required.Truth())
	}
	return p.finish(c)
}

func declareTrailing(c *Call) (starlark.Value, error) {
	p := parameter{Param: flags.Param{Kind: flags.Trailing, Repeated: true}}
	if err := c.Unpack("name", &p.Name, "help?", &p.Help, "required?", &p.Required); err != nil {
		return nil, err
	}
	return p.finish(c)
}

// finish fills in what the declaration left to be inferred.
func (p *parameter) finish(c *Call) (starlark.Value, error) {
	p.field = cmp.Or(p.field, strings.ReplaceAll(p.Name, "-", "_"))
	p.Type = cmp.Or(p.Type, p.inferType())
	if p.fallback != nil && p.fallback.Truth() {
		p.Default = display(p.fallback)
	}
	if err := p.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return parameterClass().New(*p), nil
}

func (p *parameter) inferType() flags.Type {
	switch p.fallback.(type) {
	case starlark.Bool:
		return flags.Bool
	case starlark.Int:
		return flags.Int
	case starlark.Float:
		return flags.Float
	case nil:
		if p.Kind == flags.Flag && p.Metavar == "" && p.Choices == nil && !p.Repeated && !p.Required {
			return flags.Bool
		}
	}
	return flags.String
}

// value converts the words given for the parameter, which Parse has checked.
func (p *parameter) value(words []string) starlark.Value {
	switch {
	case len(words) == 0 && p.Type == flags.Duration && p.fallback != nil && p.fallback.Type() == "string":
		return p.convert(display(p.fallback))
	case len(words) == 0 && p.fallback != nil:
		return p.fallback
	case p.Type == flags.Bool:
		return starlark.Bool(len(words) > 0)
	case p.Repeated:
		return listOf(words, p.convert)
	case len(words) == 0:
		return starlark.None
	}
	return p.convert(words[0])
}

func (p *parameter) convert(word string) starlark.Value {
	if n, err := flags.ParseInt(word); (p.Type == flags.Int || p.Type == flags.Process) && err == nil {
		return starlark.MakeInt64(n)
	}
	if f, err := flags.ParseFloat(word); (p.Type == flags.Float || p.Type == flags.Seconds) && err == nil {
		return starlark.Float(f)
	}
	if d, err := flags.ParseDuration(word); p.Type == flags.Duration && err == nil {
		return starlark.MakeInt64(d.Nanoseconds())
	}
	return starlark.String(word)
}
