package builtins

import (
	"fmt"
	"strings"

	"probesh/internal/ui/render"
)

// manualWidth is the width to which the manual's paragraphs are filled.
const manualWidth = 100

// manualText returns docs/builtins.md, made from the same text as help().
func manualText() string {
	var m manual
	m.printf("<!-- Made from the help text in builtins/ by: PROBESH_UPDATE=1 go test ./builtins -run Manual -->\n\n")
	m.printf("# Builtins\n\n")
	m.paragraph("Every script and loaded module has these names, beside [Starlark's own](" + starlarkSpec + "). " +
		"At the prompt, `help(arm)` shows the same text. Times are integer nanoseconds.")
	m.printf("| section | names |\n| --- | --- |\n")
	for _, group := range groups() {
		var links []string
		for _, def := range group.Defs {
			links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", def.Name))
		}
		m.printf("| %s | %s |\n", group.Title, strings.Join(links, " "))
	}
	m.printf("\n")
	for _, group := range groups() {
		m.printf("## %s\n\n", group.Title)
		for _, def := range group.Defs {
			m.def("###", def.Name, def)
		}
		for _, class := range group.Types {
			m.class(class.describe())
		}
	}
	return strings.TrimSuffix(m.String(), "\n")
}

type manual struct{ strings.Builder }

func (m *manual) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *manual) paragraph(text string) { m.printf("%s\n", render.Wrap(text, "", manualWidth)) }

func (m *manual) def(level, title string, def Def) {
	m.printf("%s %s\n\n", level, title)
	if def.Value == nil {
		m.printf("`%s(%s)`\n\n", def.Name, def.Params)
	}
	m.paragraph(def.Doc)
	m.table("argument", def.Args)
	if def.Example != "" {
		m.printf("```python\n%s\n```\n\n", strings.Trim(def.Example, "\n"))
	}
	if def.Output != "" {
		m.printf("```output\n%s\n```\n\n", def.Output)
	}
}

func (m *manual) class(help typeHelp) {
	m.printf("### The %s type\n\n", help.name)
	m.paragraph(help.doc)
	m.table("attribute", help.attrs)
	for _, method := range help.methods {
		m.def("####", help.name+"."+method.Name, method)
	}
}

func (m *manual) table(title string, rows []Arg) {
	if len(rows) == 0 {
		return
	}
	m.printf("| %s | meaning |\n| --- | --- |\n", title)
	for _, row := range rows {
		m.printf("| `%s` | %s |\n", row.Name, strings.ReplaceAll(strings.Join(strings.Fields(row.Doc), " "), "|", `\|`))
	}
	m.printf("\n")
}
