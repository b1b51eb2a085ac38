package flags

import (
	"encoding/json"
	"strings"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Synopsis returns the ways to call the command, each as a whole line. Unless
// the Spec gives its own, they are made from the parameters and the subcommands.
func (s Spec) Synopsis() []string {
	var lines []string
	forms := s.Usage
	if len(forms) == 0 {
		for _, sub := range s.Subcommands {
			lines = append(lines, s.within(sub).Synopsis()...)
		}
	}
	if len(forms) == 0 && !s.needsSubcommand() {
		words := []string{"[FLAGS]"}
		for _, p := range s.Params {
			if p.Kind == Flag && p.Required {
				words = append(words, p.Spelling())
			}
		}
		for _, p := range append(s.ofKind(Positional), s.ofKind(Trailing)...) {
			if p.Required {
				words = append(words, p.Spelling())
			} else {
				words = append(words, "["+p.Spelling()+"]")
			}
		}
		forms = []string{strings.Join(words, " ")}
	}
	for _, form := range forms {
		lines = append(lines, strings.TrimSpace(s.Command+" "+form))
	}
	return lines
}

// UsageText returns the Synopsis under a "usage:" label.
func (s Spec) UsageText() string {
	return "usage: " + strings.Join(s.Synopsis(), "\n       ") + "\n"
}

// Spelling is the parameter as it is typed: "--seconds S" or "PATTERN...".
func (p Param) Spelling() string {
	switch {
	case p.Kind == Trailing:
		return "-- " + p.Label() + "..."
	case p.Kind == Flag && p.Type != Bool:
		return p.Label() + " " + p.placeholder()
	case p.Repeated:
		return p.Label() + "..."
	}
	return p.Label()
}

// Explanation is the parameter's help, with its choices and its default.
func (p Param) Explanation() string {
	var notes []string
	if len(p.Choices) > 0 {
		notes = append(notes, "one of "+strings.Join(p.Choices, ", "))
	}
	if p.Default != "" {
		notes = append(notes, "default: "+p.Default)
	}
	if p.Repeated && p.Kind == Flag {
		notes = append(notes, "may be repeated")
	}
	if len(notes) == 0 {
		return p.Help
	}
	return strings.TrimSpace(p.Help + " (" + strings.Join(notes, "; ") + ")")
}

// PrintHelp answers --help: for a person, or with --json, for a program.
func (s Spec) PrintHelp(out *console.Stream, values Values) error {
	if values.Has(JSONFlag) {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(s)
	}
	const widest = 100
	out.Printf("%s", s.help(min(out.Width(), widest), out.Palette))
	return nil
}

func (s Spec) help(width int, palette console.Palette) string {
	var sections []string
	add := func(title, body string) {
		if body == "" {
			return
		}
		if title != "" {
			body = palette.Paint(console.Strong, title) + "\n" + body
		}
		sections = append(sections, body)
	}
	var scripts []render.Term
	for _, script := range s.Scripts {
		scripts = append(scripts, render.Term{Name: script.Name, Meaning: script.Purpose})
	}
	var subcommands []render.Term
	for _, sub := range s.Subcommands {
		subcommands = append(subcommands, render.Term{Name: sub.Name, Meaning: sub.Help})
		for _, term := range terms(sub.Params) {
			subcommands = append(subcommands, render.Term{Name: "  " + term.Name, Meaning: term.Meaning})
		}
	}
	add("", render.Wrap(s.Purpose, "", width))
	add("", s.UsageText())
	add("", render.Wrap(s.Description, "", width))
	add("scripts:", render.Terms(scripts, width, palette))
	add("subcommands:", render.Terms(subcommands, width, palette))
	add("arguments:", render.Terms(terms(append(s.ofKind(Positional), s.ofKind(Trailing)...)), width, palette))
	add("flags:", render.Terms(terms(s.ofKind(Flag)), width, palette))
	if len(s.Examples) > 0 {
		add("examples:", "  "+strings.Join(s.Examples, "\n  ")+"\n")
	}
	return strings.Join(sections, "\n")
}

func terms(params []Param) []render.Term {
	var list []render.Term
	for _, p := range params {
		name := p.Spelling()
		if p.Short != "" {
			name = "-" + p.Short + ", " + name
		}
		list = append(list, render.Term{Name: name, Meaning: p.Explanation()})
	}
	return list
}
