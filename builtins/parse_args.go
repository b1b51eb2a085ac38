package builtins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/ui/flags"
)

// collectParameters flattens parameters and lists of them, a few levels deep:
// a list may hold itself.
func collectParameters(items starlark.Iterable, depth int) ([]parameter, error) {
	const maxDepth = 8
	var all []parameter
	// A flag takes the place of its namesake in an inner list, so a shared list can grow and break no script.
	own := map[string]bool{}
	for item := range starlark.Elements(items) {
		if p, ok := parameterClass().From(item); ok && p.subcommand == nil && p.Kind == flags.Flag {
			own[p.Name] = true
		}
	}
	for item := range starlark.Elements(items) {
		if p, ok := parameterClass().From(item); ok {
			all = append(all, p)
			continue
		}
		list, ok := item.(starlark.Iterable)
		if !ok || depth == maxDepth {
			return nil, fmt.Errorf("got %s, want what flag(), positional() or trailing() returns", item.Type())
		}
		inner, err := collectParameters(list, depth+1)
		if err != nil {
			return nil, err
		}
		isReplaced := func(p parameter) bool { return p.Kind == flags.Flag && own[p.Name] }
		all = append(all, slices.DeleteFunc(inner, isReplaced)...)
	}
	return all, nil
}

func parseArgs(c *Call) (starlark.Value, error) {
	spec, words := c.Script.spec(), c.Script.Argv
	err := starlark.UnpackArgs(c.Name, nil, c.Kwargs,
		"usage??", intoStrings(&spec.Usage), "examples??", intoStrings(&spec.Examples), "argv??", intoStrings(&words))
	if err != nil {
		return nil, err
	}
	params, err := collectParameters(c.Args, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	// A script may give --json a help of its own.
	ownJSON := slices.ContainsFunc(params, func(p parameter) bool { return p.Name == flags.JSONFlag })
	for _, common := range flags.Common() {
		if common.Name != flags.JSONFlag || !ownJSON {
			params = append(params, parameter{Param: common, field: common.Name})
		}
	}
	for _, p := range params {
		if p.subcommand != nil {
			spec.Subcommands = append(spec.Subcommands, p.subcommand.Subcommand)
		} else {
			spec.Params = append(spec.Params, p.Param)
		}
	}
	if err := spec.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	c.Script.parsed = &spec
	return c.applySpec(spec, params, words)
}

func (c *Call) applySpec(spec flags.Spec, params []parameter, words []string) (starlark.Value, error) {
	values, err := spec.Parse(words)
	if err != nil {
		return nil, err
	}
	if values.Has(flags.HelpFlag) {
		return nil, cmp.Or[error](spec.PrintHelp(c.Console.Out, values), ExitError{})
	}
	if values.Has(flags.VerboseFlag) {
		c.Console.SetVerbose(true)
	}
	if err := c.nameProcesses(params, values); err != nil {
		return nil, err
	}
	fields := fieldsOf(params, values)
	delete(fields, flags.HelpFlag)
	fields[flags.VerboseFlag] = starlark.Bool(c.Console.Verbose())
	return newStruct(fields), nil
}

// fieldsOf gives every parameter a field, whichever subcommand was chosen.
// Where two share a name, the one that is in effect has it.
func fieldsOf(params []parameter, values flags.Values) starlark.StringDict {
	fields := starlark.StringDict{}
	var own, chosen []parameter
	for _, p := range params {
		if p.subcommand == nil {
			own = append(own, p)
			continue
		}
		fields[subcommandField] = stringOrNone(values.Subcommand())
		if p.Name == values.Subcommand() {
			chosen = p.subcommand.params
		}
		for _, inner := range p.subcommand.params {
			fields[inner.field] = inner.value(nil)
		}
	}
	for _, p := range append(own, chosen...) {
		fields[p.field] = p.value(values[p.Name])
	}
	return fields
}

// spec describes the script's command line, but for its parameters.
func (s *Script) spec() flags.Spec {
	purpose, description, _ := strings.Cut(s.Doc, "\n")
	return flags.Spec{Command: s.Command, Purpose: purpose, Description: strings.Trim(description, "\n")}
}

func usageError(c *Call) (starlark.Value, error) {
	var message string
	if err := c.Unpack("message", &message); err != nil {
		return nil, err
	}
	problem := &flags.UsageError{Spec: c.Script.spec(), Problem: message}
	if c.Script.parsed != nil {
		problem.Spec = *c.Script.parsed
	}
	return nil, problem
}
