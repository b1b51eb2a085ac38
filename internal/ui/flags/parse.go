package flags

import (
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
)

// Values holds the words given for each parameter, by name, already checked
// against its type. A Bool flag that was given has one empty word.
type Values map[string][]string

// Has reports whether the parameter was given.
func (v Values) Has(name string) bool { return len(v[name]) > 0 }

// UsageError is a command line that is wrong.
type UsageError struct {
	Spec    Spec
	Problem string
}

func (e *UsageError) Error() string { return e.Problem }

// Parse reads a command line. Any error is a *UsageError. With --help nothing
// else is checked, since whoever asks for help has not got it right yet.
func (s Spec) Parse(words []string) (Values, error) {
	p := parser{spec: s, words: words, values: Values{}}
	p.scan()
	if p.values.Has(HelpFlag) {
		return p.values, nil
	}
	p.placePositionals()
	if p.spec.needsSubcommand() {
		p.fail("give one of %s", strings.Join(s.subcommandNames(), ", "))
	}
	for _, param := range p.spec.Params {
		if param.Required && !p.values.Has(param.Name) {
			p.fail("%s is missing", param.Label())
		}
	}
	if p.problem != "" {
		return nil, &UsageError{s, p.problem}
	}
	return p.values, nil
}

type parser struct {
	spec        Spec
	words       []string // those not yet read
	positionals []string
	values      Values
	problem     string // the first
}

func (p *parser) fail(format string, args ...any) {
	if p.problem == "" {
		p.problem = fmt.Sprintf(format, args...)
	}
}

func (p *parser) next() string {
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func (p *parser) scan() {
	rest := p.spec.ofKind(Rest)
	for done := false; !done && len(p.words) > 0; {
		switch {
		case p.words[0] == "--":
			p.next()
			p.trailing()
			done = true
		case isFlag(p.words[0]):
			done = p.flag(p.next())
		case len(rest) > 0:
			done = true
		default:
			p.positional(p.next())
		}
	}
	if len(rest) > 0 {
		p.values[rest[0].Name] = p.words
	} else {
		p.positionals = append(p.positionals, p.words...)
	}
}

// isFlag leaves out "-" and words such as -1 and -8(arg0), which are values.
func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] == '-' || isLetter(word[1]))
}

// trailing takes the words after "--". Where no parameter wants them, the
// dashes only end the flags.
func (p *parser) trailing() {
	for _, param := range p.spec.ofKind(Trailing) {
		if len(p.words) == 0 {
			p.fail("%s is missing after --", param.Label())
		}
		p.values[param.Name], p.words = p.words, nil
	}
}

// flag reads one flag with its value, and reports whether it is Final.
func (p *parser) flag(word string) bool {
	name, value, hasValue := strings.Cut(word, "=")
	flags := p.spec.ofKind(Flag)
	i := slices.IndexFunc(flags, func(f Param) bool { return name == f.Label() || name == "-"+f.Short })
	if i < 0 {
		p.unknown(name, flags)
		return false
	}
	flag := flags[i]
	switch {
	case flag.Type == Bool && hasValue:
		p.fail("%s takes no value", name)
	case flag.Type == Bool || hasValue:
	case len(p.words) == 0 || strings.HasPrefix(p.words[0], "--"):
		p.fail("%s needs a value: %s %s", name, name, flag.placeholder())
	default:
		value = p.next()
	}
	if flag.Type != Bool && !flag.Repeated && p.values.Has(flag.Name) {
		p.fail("%s is given twice", name)
	}
	p.add(flag, value)
	return flag.Final
}

func (p *parser) unknown(name string, flags []Param) {
	var labels []string
	for _, flag := range flags {
		labels = append(labels, flag.Label())
	}
	hint := suggest.Hint("--"+strings.TrimLeft(name, "-"), labels)
	if hint == "" && len(p.spec.ofKind(Trailing)) > 0 {
		hint = "; a command and its own flags go after --"
	}
	p.fail("there is no flag %s%s", name, hint)
}

func (p *parser) add(param Param, word string) {
	if err := param.accept(word); err != nil {
		p.fail("%v", err)
	}
	p.values[param.Name] = append(p.values[param.Name], word)
}

func (p *parser) placePositionals() {
	params := p.spec.ofKind(Positional)
	for _, word := range p.positionals {
		if len(params) == 0 {
			hint := ""
			if len(p.spec.ofKind(Trailing)) > 0 {
				hint = "; a command goes after --"
			}
			p.fail("unexpected argument %q%s", word, hint)
			return
		}
		p.add(params[0], word)
		if !params[0].Repeated {
			params = params[1:]
		}
	}
}
