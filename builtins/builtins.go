// Package builtins is the Starlark face of probesh. Each builtin unpacks its
// arguments, calls into internal/ and wraps the result; its help text sits
// beside it, and is the source of both help() and docs/builtins.md.
package builtins

import (
	"go.starlark.net/starlark"
)

// groups lists every builtin, in the order of the manual.
func groups() []Group {
	return []Group{
		findingBuiltins(),
		armingBuiltins(),
		runningBuiltins(),
		readingBuiltins(),
		causeBuiltins(),
		sessionBuiltins(),
		answerBuiltins(),
		outputBuiltins(),
		helperBuiltins(),
		flagBuiltins(),
	}
}

// Group is the builtins and value types of one section of the manual.
type Group struct {
	Title string
	Defs  []Def
	Types []Type // each is a *Class
}

// Def declares a builtin.
type Def struct {
	Name string
	Help
	Fn func(*Call) (starlark.Value, error)
	// Value, in place of Fn, makes a name that is not a function.
	Value func(*Host) starlark.Value
}

// Help documents a builtin or a method. Its text is plain sentences, with code
// in backquotes; it is refilled to fit, so line breaks do not matter.
type Help struct {
	// Params is the signature between its parentheses: "file, debug=None".
	// Tab completes keyword arguments from it.
	Params string
	// Doc starts with one short sentence that can stand alone.
	Doc string
	// Args explains the parameters that Doc does not.
	Args []Arg
	// Example is lines of Starlark.
	Example string
	// Output is what Example prints. A test compares all but its figures.
	Output string
}

// Arg documents one parameter.
type Arg struct{ Name, Doc string }

// Predeclared returns the names that every script and module starts with.
func Predeclared(host *Host) starlark.StringDict {
	names := guardedUniverse()
	for _, group := range groups() {
		for _, def := range group.Defs {
			names[def.Name] = def.Bind(host)
		}
	}
	return names
}

// Bind returns the value that a script sees under the Def's name.
func (d Def) Bind(host *Host) starlark.Value {
	if d.Fn == nil {
		return d.Value(host)
	}
	return &Function{name: d.Name, help: d.Help, fn: d.Fn}
}
