package interp

import (
	"cmp"
	"regexp"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/base/suggest"
)

// habit is something that works in Python, and what to write here.
type habit struct{ pattern, advice string }

func adviceFor(text string, habits []habit) string {
	for _, h := range habits {
		if regexp.MustCompile(h.pattern).MatchString(text) {
			return "; " + h.advice
		}
	}
	return ""
}

// adviseOnSyntax adds a next step to a syntax error, going by its line.
func adviseOnSyntax(message, line string) string {
	// What strings and comments hold is not code.
	code := regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|#.*`).ReplaceAllStringFunc(line, func(text string) string {
		if text[0] == '#' {
			return ""
		}
		return `""`
	})
	return "syntax error: " + message + cmp.Or(adviceFor(code, []habit{
		{`\b[fF]""`, `Starlark has no f-strings: write "%s" % x or "{}".format(x), and format(x, ".2f") for a precision`},
		{`^\s*(try|except|finally)\b`, "Starlark has no try: r = catch(lambda: ...) gives r.value and r.error"},
		{`^\s*(import|from)\s`,
			`Starlark has no import: json, math, re and time are built in, ` +
				`and load("file.star", "name") takes a name from a file`},
		{`^\s*raise\b`, `Starlark has no raise: call fail("message")`},
		{`^\s*assert\b`, `Starlark has no assert: write if not ok: fail("message")`},
		{`^\s*class\s`, "Starlark has no classes: use struct(x = 1) or a dict"},
		{`^\s*(global|nonlocal)\s`, "a function cannot assign to an outer variable: keep the value in a list or a dict"},
		{`^\s*del\s`, "Starlark has no del: use .pop()"},
		{`^\s*with\s`, "Starlark has no with: probesh cleans up by itself when it ends"},
		{`\byield\b`, "Starlark has no generators: return a list"},
		{`\bis\b`, "Starlark has no is: write == or !="},
		{`^\s*print\s+[^\s(=]`, "print is a function: write print(x)"},
		{`[\w)\]]\s*\*\*`, "Starlark has no **: use math.pow(x, y), or 1 << n"},
		{`""\s*""`, "strings side by side are not joined: put + or a comma between them"},
		{`^\s*(probesh|sudo)\s+[\w-]`, `this is Starlark, not a shell: run(["ls", "-l"]) runs a command`},
	}), adviceFor(message, []habit{
		{`^got for, want`, "Starlark has no generator expressions: put [ ] around it"},
		{`does not associate with`, "write a < b and b < c"},
	}))
}

// advise adds a next step to one of Starlark's own errors. names are the
// globals that a misspelt one may have been meant for.
func advise(message string, names []string) string {
	if name, ok := undefinedName(message); ok {
		return adviseOnName(message, name, append(names, starlark.Universe.Keys()...))
	}
	if message == "Starlark stack overflow" {
		return "the recursion is too deep; check that it has a case that ends it, or use a while loop"
	}
	return message + adviceFor(message, []habit{
		{`^unknown conversion %[-+ #.\d]|format spec features not supported`,
			`for a width or a precision, use format(x, "8.2f")`},
		{`^string value is not iterable|got string, want iterable`,
			"use .elems() for its characters, or .split() for its words"},
		{`^list has no \.sort `, "use sorted(x)"},
		{`^list has no \.reverse `, "use reversed(x)"},
		{`^string has no \.(ljust|rjust|center|zfill) `, `use format(x, ">10")`},
		{`^module has no \.dumps? `, "use json.encode(x)"},
		{`^module has no \.loads? `, "use json.decode(text)"},
		{`^load: name \w+ not found in module lib/|^cannot load lib/(calltree|overhead)\.star`,
			"a tool that was copied from an earlier probesh needs that release's lib/ beside it: see CHANGELOG.md"},
		{`^print: unexpected keyword argument "?file`, "eprint() prints to standard error"},
		{`^print: unexpected keyword argument "?(end|flush)`, "print() always writes a whole line"},
		{`^local variable \w+ referenced before assignment`,
			"a function cannot assign to a global: keep the value in a list or a dict"},
		{`^unknown binary op: (string \+ (int|float)|(int|float) \+ string)$`, "convert the number with str()"},
	})
}

// undefinedName recognises a name that is unknown: to the resolver in a file,
// or when it is reached at the prompt.
func undefinedName(message string) (string, bool) {
	match := regexp.MustCompile(`^(?:undefined:|internal error: predeclared variable) (\S+)`).FindStringSubmatch(message)
	if match == nil {
		return "", false
	}
	return strings.TrimPrefix(match[1], aliasPrefix), true
}

func adviseOnName(message, name string, names []string) string {
	// The resolver knows the locals, but not the builtins.
	if _, guess, ok := strings.Cut(message, "(did you mean "); ok && !strings.HasPrefix(guess, aliasPrefix) {
		names = append(names, strings.TrimSuffix(guess, "?)"))
	}
	return "undefined: " + name + cmp.Or(adviceFor(name, []habit{
		{`^isinstance$`, `compare type(x) with a name, such as "int"`},
		{`^(map|filter)$`, "use a list comprehension"},
		{`^open$`, "use read_file(path), or write_file(path, text)"},
		{`^datetime$`, "use time.now()"},
		{`^(sys|os|subprocess)$`, "argv, env(), exit(), sleep() and run() are built in"},
		{`^(null|nil)$`, "write None"},
		{`^quit$`, "call exit()"},
		{`^__name__$`, "a script runs from its top: call main() directly"},
	}), suggest.Hint(name, names), "; assign it first, or see help() for the builtins")
}
