package repl

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"probesh/interp"
	"probesh/scripts"
)

// lastValue is the variable that holds the value last shown.
const lastValue = "_"

// transcript is the statements that succeeded, for save_script().
type transcript struct {
	entries       []entry
	usesLastValue bool
}

type entry struct {
	code  string
	shown bool // it is an expression whose value the prompt showed
	tuple bool // one without parentheses, which a call would take apart
}

func (t *transcript) add(code string, shown bool) {
	file, err := scripts.Dialect().Parse("", code, 0)
	if err != nil || len(file.Stmts) == 0 {
		return
	}
	mentions := func(name string) bool {
		return slices.ContainsFunc(interp.Identifiers(file), func(id *syntax.Ident) bool { return id.Name == name })
	}
	e := entry{code: code, shown: shown}
	if statement, ok := file.Stmts[0].(*syntax.ExprStmt); ok && len(file.Stmts) == 1 {
		if word := firstWord(code); word == "help" || word == "save_script" {
			return // These belong to the exploring, and not to the script.
		}
		_, e.tuple = statement.X.(*syntax.TupleExpr)
	}
	t.usesLastValue = t.usesLastValue || mentions(lastValue)
	t.entries = append(t.entries, e)
}

// script returns a program that does, and prints, what the statements did.
func (t *transcript) script() string {
	var out strings.Builder
	out.WriteString("#!/usr/bin/env probesh\n")
	for _, e := range t.entries {
		code := strings.TrimRight(e.code, "\n")
		if strings.HasPrefix(code, "#!") {
			_, code, _ = strings.Cut(code, "\n")
		}
		switch {
		case !e.shown:
		case t.usesLastValue || e.tuple:
			code = lastValue + " = " + code + "\nshow(" + lastValue + ")"
		default:
			end := scanCode(code).end
			code = "show(" + strings.TrimSuffix(code[:end], ";") + ")" + code[end:]
		}
		out.WriteString(code + "\n")
	}
	return out.String()
}
