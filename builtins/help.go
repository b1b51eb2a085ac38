package builtins

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"probesh/internal/base/suggest"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
	"probesh/scripts"
)

const (
	tourSteps = `sym = resolve("libc", "malloc")   # find a function
arm(sym, ret = True)              # first arm it,
p = launch(["ls", "/"])           # then launch the program
t = read_trace(until = p)         # wait, and take the events
hist(t.durations("malloc"))       # look at them`

	starlarkSpec = "https://github.com/google/starlark-go/blob/master/doc/spec.md"
)

func showHelp(c *Call) (starlark.Value, error) {
	var topic starlark.Value
	if err := c.Unpack("topic??", &topic); err != nil {
		return nil, err
	}
	screen := NewScreen(c.Console.Out)
	switch topic := topic.(type) {
	case nil:
		screen.tour()
	case starlark.String:
		if err := screen.explainName(string(topic)); err != nil {
			return nil, err
		}
	default:
		screen.explain(topic)
	}
	c.Console.Out.Printf("%s", screen)
	return starlark.None, nil
}

func (p *Screen) tour() {
	p.Paragraph("", "probesh speaks Starlark, a small Python. A measurement has five steps:")
	p.code(tourSteps)
	p.Line("")
	var sections []string
	for _, group := range groups() {
		var names []string
		for _, def := range group.Defs {
			names = append(names, def.Name)
		}
		sections = append(sections, group.Title, strings.Join(names, " "))
	}
	p.Fields(sections...)
	p.Line("")
	p.Paragraph("", "help(arm) explains a builtin, and help(t) a value. "+
		"Tab completes names, also inside the strings of resolve().")
}

// explainName explains a builtin, a type, or a method given as "Trace.spans".
func (p *Screen) explainName(name string) error {
	var known []string
	for _, group := range groups() {
		defs := slices.Clone(group.Defs)
		for _, class := range group.Types {
			help := class.describe()
			if strings.EqualFold(help.name, name) && !slices.ContainsFunc(defs, func(d Def) bool { return d.Name == name }) {
				p.typeHelp(help)
				return nil
			}
			known = append(known, help.name)
			for _, method := range help.methods {
				method.Name = help.name + "." + method.Name
				defs = append(defs, method)
			}
		}
		for _, def := range defs {
			if def.Name == name {
				p.defHelp(def)
				return nil
			}
			known = append(known, def.Name)
		}
	}
	if value, ok := starlark.Universe[name]; ok {
		p.explain(value)
		return nil
	}
	hint := suggest.Hint(name, known)
	if hint == "" {
		hint = "; help() lists the builtins"
	}
	return fmt.Errorf("there is no help on %q%s", name, hint)
}

func (p *Screen) explain(value starlark.Value) {
	switch value := value.(type) {
	case *Function:
		p.defHelp(Def{Name: value.name, Help: value.help})
	case Type:
		p.typeHelp(value.describe())
	case *starlark.Function:
		p.signature(value.Name(), strings.Join(parametersOf(value), ", "))
		p.Paragraph("  ", scripts.Dedent(value.Doc()))
	case *starlark.Builtin:
		p.Paragraph("", value.Name()+"() is part of Starlark, and much as in Python. See "+starlarkSpec)
	case *starlarkstruct.Module:
		if p.explainName(value.Name) != nil {
			p.Styled(console.Strong, "module %s", value.Name)
		}
		p.Paragraph("  ", strings.Join(value.AttrNames(), ", "))
	default:
		p.Styled(console.Strong, "%s", value.Type())
		if value, ok := value.(starlark.HasAttrs); ok {
			p.Paragraph("  ", strings.Join(value.AttrNames(), ", "))
		}
	}
}

// signature adds a heading that breaks only between parameters.
func (p *Screen) signature(name, params string) {
	line := name + "("
	for i, param := range strings.SplitAfter(params+")", ", ") {
		if i > 0 && len(line)+len(strings.TrimSpace(param)) > p.width {
			p.Styled(console.Strong, "%s", strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(name)+1)
		}
		line += param
	}
	p.Styled(console.Strong, "%s", line)
}

func (p *Screen) defHelp(def Def) {
	if def.Value != nil {
		p.Styled(console.Strong, "%s", def.Name)
	} else {
		p.signature(def.Name, def.Params)
	}
	p.Paragraph("  ", plain(def.Doc))
	p.terms(def.Args)
	if def.Example != "" {
		p.code(def.Example)
	}
}

func (p *Screen) typeHelp(help typeHelp) {
	p.Styled(console.Strong, "%s", help.name)
	p.Paragraph("  ", plain(help.doc))
	var members []Arg
	for _, attr := range help.attrs {
		members = append(members, Arg{"." + attr.Name, attr.Doc})
	}
	for _, method := range help.methods {
		summary, _, _ := strings.Cut(strings.Join(strings.Fields(method.Doc), " "), ". ")
		members = append(members, Arg{"." + method.Name + "(" + method.Params + ")", strings.TrimSuffix(summary, ".") + "."})
	}
	p.terms(members)
}

func (p *Screen) terms(args []Arg) {
	if len(args) == 0 {
		return
	}
	terms := make([]render.Term, len(args))
	for i, arg := range args {
		terms[i] = render.Term{Name: arg.Name, Meaning: plain(arg.Doc)}
	}
	p.text.WriteString("\n" + render.Terms(terms, p.width, p.palette))
}

func (p *Screen) code(lines string) {
	p.Line("")
	for line := range strings.SplitSeq(strings.Trim(lines, "\n"), "\n") {
		p.Styled(console.Good, "    %s", line)
	}
}

// plain takes the marks for Markdown out of help text.
func plain(text string) string { return strings.ReplaceAll(text, "`", "") }

// parametersOf spells each of a function's parameters as its def does.
func parametersOf(fn *starlark.Function) []string {
	var params []string
	named := fn.NumParams()
	star := func(stars string, present bool) []string {
		if !present {
			return nil
		}
		named--
		name, _ := fn.Param(named)
		return []string{stars + name}
	}
	kwargs := star("**", fn.HasKwargs())
	varargs := star("*", fn.HasVarargs())
	if varargs == nil && fn.NumKwonlyParams() > 0 {
		varargs = []string{"*"}
	}
	for i := range named {
		name, _ := fn.Param(i)
		if value := fn.ParamDefault(i); value != nil {
			name += "=" + value.String()
		}
		params = append(params, name)
	}
	return append(slices.Insert(params, named-fn.NumKwonlyParams(), varargs...), kwargs...)
}

// Keywords returns the names that a call of fn may pass arguments by.
func Keywords(fn starlark.Value) []string {
	var params []string
	switch fn := fn.(type) {
	case *Function:
		params = strings.Split(fn.help.Params, ", ")
	case *starlark.Function:
		params = parametersOf(fn)
	}
	var names []string
	for _, param := range params {
		if name, _, _ := strings.Cut(param, "="); name != "" && name[0] != '*' {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
