package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"probesh/internal/ui/flags"
)

// subcommandField is where the result of parse_args() has the chosen subcommand.
const subcommandField = "subcommand"

func subcommandBuiltin() Def {
	return Def{Name: "subcommand", Fn: declareSubcommand, Help: Help{
		Params: `name, help, *parameters`,
		Doc: "Declares a word that may come first among the positionals, for `parse_args()`. " +
			"Its own flags join the script's after it, and its own positionals take the place of the script's. " +
			"The field `.subcommand` is the name that was given, or `None`. " +
			"A script that has no positionals of its own requires one.",
		Example: `args = parse_args(
    subcommand("start", "begin a run"),
    subcommand("measure", "time it", positional("seconds", default = 5)),
    argv = ["measure", "20"],
)
print(args.subcommand, args.seconds)`,
		Output: "measure 20",
	}}
}

// subcommand is what a parameter that stands for one holds.
type subcommand struct {
	flags.Subcommand
	params []parameter
}

func declareSubcommand(c *Call) (starlark.Value, error) {
	const ownArguments = 2
	var sub subcommand
	own, split := *c, min(ownArguments, len(c.Args))
	own.Args = c.Args[:split]
	err := own.Unpack("name", &sub.Name, "help", &sub.Help)
	if err != nil {
		return nil, err
	}
	sub.params, err = collectParameters(c.Args[split:], 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	for _, p := range sub.params {
		if p.subcommand != nil {
			return nil, fmt.Errorf("%s: %s cannot hold another subcommand; use a positional with choices", c.Name, sub.Name)
		}
		sub.Params = append(sub.Params, p.Param)
	}
	word := flags.Param{Kind: flags.Positional, Type: flags.String, Name: sub.Name, Metavar: sub.Name}
	if err := word.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return parameterClass().New(parameter{Param: word, subcommand: &sub}), nil
}
