package builtins

import (
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

func regexpBuiltin() Def {
	return Def{Name: "re", Value: regexpModule, Help: Help{
		Doc: "Regular expressions, called as in Python and written in [Go's syntax](https://pkg.go.dev/regexp/syntax), " +
			"which has flags such as `(?i)`, and neither look-around nor back-references. " +
			"`search`, `match` and `fullmatch` take `pattern, string`, and return a Match or `None`. " +
			"There are also `findall(pattern, string)`, `split(pattern, string, maxsplit=0)`, " +
			"`sub(pattern, repl, string, count=0)`, `escape(string)`, and `compile(pattern)`, whose result has " +
			"the same functions without their `pattern`. `repl` may hold `\\1` and `\\g<name>`, or be a function of the Match.",
		Example: `print(re.sub(r"\d+", "?", "SELECT 12, 7"), re.search(r"id=(\w+)", "/a?id=tea").group(1))`,
		Output:  "SELECT ?, ? tea",
	}}
}

// pattern is a regular expression, with the forms of it that are anchored.
type pattern struct{ anywhere, atStart, whole *regexp.Regexp }

func compilePattern(text string) (*pattern, error) {
	var forms []*regexp.Regexp
	for _, form := range []string{"%s", `\A(?:%s)`, `\A(?:%s)\z`} {
		compiled, err := regexp.Compile(fmt.Sprintf(form, text))
		if err != nil {
			return nil, advisef("%w; the syntax is Go's, which has neither look-around nor back-references", err)
		}
		forms = append(forms, compiled)
	}
	return &pattern{forms[0], forms[1], forms[2]}, nil
}

// patternCache spares a loop from compiling its pattern each time round.
type patternCache map[string]*pattern

func (cache patternCache) into(target **pattern) starlark.Unpacker {
	const most = 256
	return unpackFunc(func(v starlark.Value) (err error) {
		if compiled, ok := patternClass().From(v); ok {
			*target = compiled
			return nil
		}
		text, ok := starlark.AsString(v)
		if !ok {
			return fmt.Errorf("got %s, want a string", v.Type())
		}
		if len(cache) == most {
			clear(cache)
		}
		if cache[text] == nil {
			cache[text], err = compilePattern(text)
		}
		*target = cache[text]
		return err
	})
}

// regexpModule offers each method of a Pattern as a function that takes the pattern first.
func regexpModule(*Host) starlark.Value {
	cache, members := patternCache{}, starlark.StringDict{}
	add := func(name string, help Help, fn func(*Call) (starlark.Value, error)) {
		members[name] = &Function{name: "re." + name, help: help, fn: fn}
	}
	for _, method := range patternClass().Methods {
		add(method.Name, Help{Params: "pattern, " + method.Params, Doc: method.Doc}, func(c *Call) (starlark.Value, error) {
			var p *pattern
			first, rest := *c, *c
			split := min(1, len(c.Args))
			first.Args, first.Kwargs, rest.Args = c.Args[:split], nil, c.Args[split:]
			if err := first.Unpack("pattern", cache.into(&p)); err != nil {
				return nil, err
			}
			return method.Fn(p, &rest)
		})
	}
	add("compile", Help{Params: "pattern", Doc: "Returns a Pattern."}, func(c *Call) (starlark.Value, error) {
		var p *pattern
		err := c.Unpack("pattern", cache.into(&p))
		return patternClass().New(p), err
	})
	add("escape", Help{Params: "string", Doc: "Returns a pattern for the string itself."}, escapePattern)
	return &starlarkstruct.Module{Name: "re", Members: members}
}

func escapePattern(c *Call) (starlark.Value, error) {
	var text string
	err := c.Unpack("string", &text)
	return starlark.String(regexp.QuoteMeta(text)), err
}

func patternClass() *Class[*pattern] {
	type P = *pattern
	return declare("Pattern", func() Class[P] {
		return Class[P]{
			Doc: "A regular expression, from `re.compile()`.",
			Methods: []Method[P]{
				{Name: "search", Help: Help{Params: "string", Doc: "Returns the first Match, or `None`."},
					Fn: func(p P, c *Call) (starlark.Value, error) { return firstMatch(p.anywhere, c) }},
				{Name: "match", Help: Help{Params: "string", Doc: "Returns a Match at the string's start, or `None`."},
					Fn: func(p P, c *Call) (starlark.Value, error) { return firstMatch(p.atStart, c) }},
				{Name: "fullmatch", Help: Help{Params: "string", Doc: "Returns a Match of the whole string, or `None`."},
					Fn: func(p P, c *Call) (starlark.Value, error) { return firstMatch(p.whole, c) }},
				{Name: "findall", Fn: (*pattern).findAll, Help: Help{
					Params: "string", Doc: "Lists the matches' texts; with one group, its texts; with more, tuples of them.",
				}},
				{Name: "split", Fn: (*pattern).split, Help: Help{
					Params: "string, maxsplit=0", Doc: "Lists the pieces between the matches, and the matches' groups.",
				}},
				{Name: "sub", Fn: (*pattern).substitute, Help: Help{
					Params: "repl, string, count=0", Doc: "Replaces the matches, or the first `count` of them.",
				}},
			},
			String: func(p P) string { return "re.compile(" + starlark.String(p.anywhere.String()).String() + ")" },
			Key:    func(p P) any { return p.anywhere.String() },
		}
	})
}

func firstMatch(expression *regexp.Regexp, c *Call) (starlark.Value, error) {
	var text string
	if err := c.Unpack("string", &text); err != nil {
		return nil, err
	}
	bounds := expression.FindStringSubmatchIndex(text)
	if bounds == nil {
		return starlark.None, nil
	}
	return matchClass().New(&match{expression, text, bounds}), nil
}

// matches returns the first so many matches, or all if that is 0.
func (p *pattern) matches(text string, most int) []*match {
	if most == 0 {
		most = -1
	}
	var found []*match
	for _, bounds := range p.anywhere.FindAllStringSubmatchIndex(text, most) {
		found = append(found, &match{p.anywhere, text, bounds})
	}
	return found
}

func (p *pattern) findAll(c *Call) (starlark.Value, error) {
	var text string
	if err := c.Unpack("string", &text); err != nil {
		return nil, err
	}
	return listOf(p.matches(text, 0), func(m *match) starlark.Value {
		if groups := p.anywhere.NumSubexp(); groups <= 1 {
			return m.group(groups, starlark.String(""))
		}
		return m.groups(starlark.String(""))
	}), nil
}

func (p *pattern) split(c *Call) (starlark.Value, error) {
	var text string
	var most int
	if err := c.Unpack("string", &text, "maxsplit?", &most); err != nil {
		return nil, err
	}
	var pieces []starlark.Value
	from := 0
	for _, m := range p.matches(text, most) {
		pieces = append(pieces, starlark.String(text[from:m.bounds[0]]))
		pieces = append(pieces, m.groups(starlark.None)...)
		from = m.bounds[1]
	}
	return starlark.NewList(append(pieces, starlark.String(text[from:]))), nil
}

func (p *pattern) substitute(c *Call) (starlark.Value, error) {
	var replacement starlark.Value
	var text string
	var most int
	if err := c.Unpack("repl", &replacement, "string", &text, "count?", &most); err != nil {
		return nil, err
	}
	var out strings.Builder
	from := 0
	for _, m := range p.matches(text, most) {
		piece, err := m.replacement(c, replacement)
		if err != nil {
			return nil, err
		}
		out.WriteString(text[from:m.bounds[0]] + piece)
		from = m.bounds[1]
	}
	return starlark.String(out.String() + text[from:]), nil
}
