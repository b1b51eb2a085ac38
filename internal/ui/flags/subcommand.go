package flags

import (
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
)

// Subcommand is a word that may come first among the positionals. Its own
// positionals then take the place of the command's, and its flags join them.
type Subcommand struct {
	Name   string  `json:"name"`
	Help   string  `json:"help"`
	Params []Param `json:"params,omitempty"`
}

// subcommandKey is no parameter's name, for it has a space.
const subcommandKey = " subcommand"

// Subcommand returns the name of the one that was given, or "".
func (v Values) Subcommand() string { return strings.Join(v[subcommandKey], "") }

// within returns the command line that follows a subcommand.
func (s Spec) within(sub Subcommand) Spec {
	shared := slices.DeleteFunc(slices.Clone(s.Params), func(p Param) bool { return p.Kind == Positional })
	return Spec{Command: s.Command + " " + sub.Name, Params: slices.Concat(sub.Params, shared)}
}

func (s Spec) subcommandNames() []string {
	var names []string
	for _, sub := range s.Subcommands {
		names = append(names, sub.Name)
	}
	return names
}

// needsSubcommand is true if the command has nothing to do without one.
func (s Spec) needsSubcommand() bool { return len(s.Subcommands) > 0 && len(s.ofKind(Positional)) == 0 }

func (s Spec) checkSubcommands() error {
	for i, sub := range s.Subcommands {
		if slices.Index(s.subcommandNames(), sub.Name) < i {
			return fmt.Errorf("the subcommand %q is declared twice", sub.Name)
		}
		if err := s.within(sub).Check(); err != nil {
			return fmt.Errorf("in the subcommand %q: %w", sub.Name, err)
		}
	}
	return nil
}

// positional takes a word that is no flag. The first may name a subcommand.
func (p *parser) positional(word string) {
	names := p.spec.subcommandNames()
	i := slices.Index(names, word)
	switch {
	case len(p.positionals) > 0 || len(names) == 0:
	case i >= 0:
		p.values[subcommandKey] = []string{word}
		p.spec = p.spec.within(p.spec.Subcommands[i])
		return
	case p.spec.needsSubcommand() || suggest.Hint(word, names) != "" && p.spec.ofKind(Positional)[0].accept(word) != nil:
		p.fail("%q is none of %s%s", word, strings.Join(names, ", "), suggest.Hint(word, names))
	}
	p.positionals = append(p.positionals, word)
}
