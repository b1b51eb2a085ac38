package probe

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxFilter is the most bytes in a filter's text.
const MaxFilter = 4000

// ErrFilterSize is the error for a filter that is too long, or has a second line.
var ErrFilterSize = fmt.Errorf("a filter is one line of at most %d bytes", MaxFilter)

// ParseFilter reads a condition on the values with these labels. The Filter has
// its Text even after an error.
//
//	any        = all {("or" | "||") all}
//	all        = term {("and" | "&&") term}
//	term       = subject comparison literal | ("not" | "!") term | "(" any ")"
//	subject    = (label | "retval" | name) [".ustring" | ".function"]
//	comparison = "==" | "!=" | "<" | "<=" | ">" | ">=" | "&" | "~"
//	literal    = number | "True" | "False" | quoted text | "CPUS{" list "}" | name
func ParseFilter(text string, labels []string) (Filter, error) {
	p := filterParser{rest: strings.TrimSpace(text), labels: labels}
	if p.rest == "" || p.rest == "0" { // the kernel's way to write no filter
		return Filter{}, nil
	}
	if len(p.rest) > MaxFilter || strings.ContainsAny(p.rest, "\x00\n\r") {
		return Filter{Text: text}, ErrFilterSize
	}
	root := p.any()
	if p.skipSpace(); p.rest != "" {
		p.expected("and, or or the end")
	}
	if p.err == nil {
		p.err = root.Validate()
	}
	if p.err != nil {
		return Filter{Text: text}, p.err
	}
	return Filter{Text: text, Root: root}, nil
}

// filterParser keeps its first error, and goes on to the end without reading more.
type filterParser struct {
	rest   string
	labels []string
	err    error
}

func (p *filterParser) expected(what string) {
	switch {
	case p.err != nil:
	case p.rest == "":
		p.err = fmt.Errorf("expected %s at the end", what)
	default:
		p.err = fmt.Errorf("expected %s before %q", what, p.rest)
	}
	p.rest = ""
}

func (p *filterParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\v\f") }

// accept reads the first of the tokens that comes next. A word must end where the token does.
func (p *filterParser) accept(tokens ...string) bool {
	p.skipSpace()
	for _, token := range tokens {
		rest, found := strings.CutPrefix(p.rest, token)
		if found && (!isWordByte(token[len(token)-1]) || endsWord(rest)) {
			p.rest = rest
			return true
		}
	}
	return false
}

func endsWord(rest string) bool { return rest == "" || !isWordByte(rest[0]) }

func isWordByte(c byte) bool {
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// take reads a run of letters, digits, underscores and others.
func (p *filterParser) take(others string) string {
	n := 0
	for n < len(p.rest) && (isWordByte(p.rest[n]) || strings.IndexByte(others, p.rest[n]) >= 0) {
		n++
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

func (p *filterParser) any() *Condition { return p.series(Or, p.all, "or", "||") }

func (p *filterParser) all() *Condition { return p.series(And, p.term, "and", "&&") }

func (p *filterParser) series(op Test, part func() *Condition, joiners ...string) *Condition {
	parts := []*Condition{part()}
	for p.accept(joiners...) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &Condition{Op: op, Of: parts}
}

func (p *filterParser) term() *Condition {
	// A label comes first, since it may begin with a parenthesis.
	if index, found := p.label(); found {
		return p.comparison(Subject{Source: Argument, Index: index})
	}
	switch {
	case p.accept(RetvalLabel):
		return p.comparison(Subject{Source: Result})
	case p.accept("not", "!"):
		return &Condition{Op: Not, Of: []*Condition{p.term()}}
	case p.accept("("):
		inner := p.any()
		if !p.accept(")") {
			p.expected(`")"`)
		}
		return inner
	}
	name := p.take("")
	if name == "" {
		p.expected("the name of a value")
	}
	return p.comparison(Subject{Name: name})
}

// label reads the longest label that comes next.
func (p *filterParser) label() (index int, found bool) {
	p.skipSpace()
	longest := 0
	for i, label := range p.labels {
		rest, ok := strings.CutPrefix(p.rest, label)
		if ok && endsWord(rest) && len(label) > longest {
			index, longest = i, len(label)
		}
	}
	p.rest = p.rest[longest:]
	return index, longest > 0
}

func (p *filterParser) comparison(subject Subject) *Condition {
	for _, view := range []View{AsUserString, AsFunction} {
		if p.accept(view.String()) {
			subject.View = view
		}
	}
	// Each sign is tried before any that it begins with.
	for _, op := range []Test{Equal, Unequal, LessOrEqual, Less, GreaterOrEqual, Greater, SharesBits, Matches} {
		if !strings.HasPrefix(p.rest, "&&") && p.accept(op.String()) {
			return &Condition{Op: op, Subject: subject, Against: p.literal(subject)}
		}
	}
	p.expected("a comparison, such as == or >,")
	return nil
}

func (p *filterParser) literal(subject Subject) Literal {
	switch {
	case p.accept("True", "true"):
		return Literal{Number: 1}
	case p.accept("False", "false"):
		return Literal{}
	case p.accept(`"`):
		return p.until(`"`, TextLiteral)
	case p.accept("'"):
		return p.until("'", TextLiteral)
	case p.accept("CPUS{"):
		return p.until("}", CPUsLiteral)
	}
	before := p.rest
	word := p.take("-.")
	if n, err := strconv.ParseUint(word, 0, 64); err == nil {
		return Literal{Number: n}
	}
	if n, err := strconv.ParseInt(word, 0, 64); err == nil {
		return Literal{Kind: NegativeLiteral, Number: uint64(n)}
	}
	if subject.View == AsFunction && word != "" {
		return Literal{Kind: FunctionLiteral, Text: word}
	}
	p.rest = before
	p.expected("a whole number or quoted text")
	return Literal{}
}

func (p *filterParser) until(closing string, kind LiteralKind) Literal {
	text, rest, closed := strings.Cut(p.rest, closing)
	p.rest = rest
	if !closed {
		p.expected("a closing " + closing)
	}
	return Literal{Kind: kind, Text: text}
}
