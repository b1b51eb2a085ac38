package repl

import (
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"probesh/builtins"
	"probesh/internal/ui/lineedit"
	"probesh/interp"
	"probesh/scripts"
)

// completer finds what the end of some code may become. It never calls
// anything that the code names: Tab must have no effects.
type completer struct {
	names *interp.Namespace
	// strings lists what a string argument may be.
	strings func(builtins.StringArgument) []string
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (c completer) complete(code string) lineedit.Completion {
	s := scanCode(code)
	var word string
	var candidates []string
	switch {
	case s.comment:
	case s.quote != "":
		word = code[s.content:]
		candidates = c.inString(code, s)
	default:
		head := strings.TrimRightFunc(code, isNameRune)
		word = code[len(head):]
		candidates = c.afterHead(head, word, s)
	}
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, word) })
	slices.Sort(candidates)
	return lineedit.Completion{Word: word, Candidates: slices.Compact(candidates)}
}

// afterHead lists the names that may follow head.
func (c completer) afterHead(head, word string, s scan) []string {
	if receiver, isAttr := strings.CutSuffix(head, "."); isAttr {
		if value, ok := c.valueEnding(receiver).(starlark.HasAttrs); ok {
			return slices.Clone(value.AttrNames())
		}
		return nil
	}
	var keywords []string
	if call, ok := c.enclosingCall(head, s.brackets); ok && strings.TrimSpace(call.current) == "" {
		for i, name := range call.parameters {
			if _, given := call.arguments[name]; !given && i >= call.positionals {
				keywords = append(keywords, name+"=")
			}
		}
	}
	if word == "" && len(keywords) > 0 {
		return keywords
	}
	reserved := strings.Fields("and break continue def elif else for if in lambda load not or pass return while")
	return slices.Concat(keywords, c.names.Names(), reserved)
}

func (c completer) inString(code string, s scan) []string {
	before := code[:s.content-len(s.quote)]
	call, _ := c.enclosingCall(before, s.brackets)
	argument := builtins.StringArgument{
		Function: call.name, Receiver: call.receiver, Prefix: code[s.content:], Others: map[string]string{},
	}
	argument.Parameter, _ = splitKeyword(call.current)
	if argument.Parameter == "" && call.positionals < len(call.parameters) {
		argument.Parameter = call.parameters[call.positionals]
	}
	for name, text := range call.arguments {
		if value, ok := c.value(text).(starlark.String); ok {
			argument.Others[name] = string(value)
		}
	}
	// What would need an escape cannot be completed by adding to the text.
	return slices.DeleteFunc(c.strings(argument), func(candidate string) bool {
		return strings.ContainsAny(candidate, s.quote+`\`) || strings.ContainsFunc(candidate, unicode.IsControl)
	})
}

// openCall is a call whose arguments are being typed.
type openCall struct {
	name        string
	receiver    starlark.Value // of a method
	parameters  []string
	arguments   map[string]string // the code of those that are finished, by parameter
	positionals int               // how many of them have no keyword
	current     string            // the code of the unfinished one
}

// enclosingCall describes the innermost call that is open at the end of code.
func (c completer) enclosingCall(code string, brackets []bracket) (openCall, bool) {
	for _, b := range slices.Backward(brackets) {
		if code[b.at] != '(' {
			continue
		}
		head := code[:b.at]
		call := openCall{name: head[len(strings.TrimRightFunc(head, isNameRune)):], arguments: map[string]string{}}
		if receiver, isMethod := strings.CutSuffix(head, "."+call.name); isMethod {
			call.receiver = c.valueEnding(receiver)
		}
		if callee, ok := c.valueEnding(head).(starlark.Callable); ok {
			call.name, call.parameters = callee.Name(), builtins.Keywords(callee)
		}
		start := b.at + 1
		for _, comma := range b.commas {
			name, text := splitKeyword(code[start:comma])
			if name == "" && call.positionals < len(call.parameters) {
				name = call.parameters[call.positionals]
				call.positionals++
			}
			call.arguments[name], start = text, comma+1
		}
		call.current = code[start:]
		return call, true
	}
	return openCall{}, false
}

// splitKeyword parts an argument into its keyword, if it has one, and the rest.
func splitKeyword(argument string) (name, rest string) {
	argument = strings.TrimSpace(argument)
	name = firstWord(argument)
	rest, ok := strings.CutPrefix(strings.TrimSpace(argument[len(name):]), "=")
	if !ok || strings.HasPrefix(rest, "=") {
		return "", argument
	}
	return name, rest
}

// valueEnding returns the value of the operand that code ends with, such as
// spans[0].args, or nil.
func (c completer) valueEnding(code string) starlark.Value {
	start := len(code)
	for {
		head := strings.TrimRightFunc(code[:start], func(r rune) bool { return isNameRune(r) || r == '.' })
		if !strings.HasSuffix(head, "]") {
			return c.value(code[len(head):])
		}
		open := scanCode(head[:len(head)-1]).brackets
		if len(open) == 0 {
			return nil
		}
		start = open[len(open)-1].at
	}
}

// value evaluates code that only looks things up, and otherwise returns nil.
func (c completer) value(code string) starlark.Value {
	expr, err := scripts.Dialect().ParseExpr("", strings.TrimSpace(code), 0)
	if err != nil {
		return nil
	}
	harmless, names := true, starlark.StringDict{}
	syntax.Walk(expr, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Ident:
			if value := c.names.Get(node.Name); value != nil {
				names[node.Name] = value
			}
		case *syntax.BinaryExpr:
			harmless = harmless && node.Op == syntax.PLUS
		case nil, *syntax.Literal, *syntax.DotExpr, *syntax.IndexExpr, *syntax.UnaryExpr, *syntax.ListExpr:
		default:
			harmless = false
		}
		return harmless
	})
	if !harmless {
		return nil
	}
	value, err := starlark.EvalExprOptions(scripts.Dialect(), new(starlark.Thread), expr, names)
	if err != nil {
		return nil
	}
	return value
}
