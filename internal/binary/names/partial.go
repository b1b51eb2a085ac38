package names

import (
	"slices"
	"strings"
)

// Partial is the start of a name, to be completed.
type Partial struct {
	text   string
	scopes []string
	last   string // what follows the last ::
}

// ParsePartial takes apart what has been typed so far.
func ParsePartial(text string) *Partial {
	p := &Partial{text: text, last: text}
	if at := strings.LastIndex(text, "::"); at >= 0 {
		p.last = text[at+len("::"):]
		for _, c := range parsePath(strings.TrimPrefix(text[:at], "::")) {
			p.scopes = append(p.scopes, c.Base)
		}
	}
	return p
}

// Before returns the text that every completion follows.
func (p *Partial) Before() string { return strings.TrimSuffix(p.text, p.last) }

// Needles returns texts that the symbol of every completion contains.
func (p *Partial) Needles() []string { return literalWords(p.text) }

// NeedsMore reports whether a symbol is worth demangling, given the first
// components of its name: when what was typed reaches to the last of them.
func (p *Partial) NeedsMore(symbol string, start []string) bool {
	if len(start) == 0 {
		// Nobody completes the names of local entities, thunks or guards.
		return !strings.HasPrefix(symbol, "_ZZ") && !strings.HasPrefix(symbol, "_ZT") && !strings.HasPrefix(symbol, "_ZG")
	}
	if next, _ := p.Next(start[:len(start)-1], false); next != "" {
		return false
	}
	next, _ := p.Next(start, false)
	return next != "" || slices.Contains(p.scopes, start[len(start)-1])
}

// Next returns the component of path that continues the text, with "::" if it
// is a scope, or "". outer says that no scope was left out before the text.
func (p *Partial) Next(path []string, complete bool) (next string, outer bool) {
	for at := len(p.scopes); at < len(path); at++ {
		name := path[at]
		if !strings.HasPrefix(name, p.last) || !slices.Equal(path[at-len(p.scopes):at], p.scopes) {
			continue
		}
		phrase := strings.Contains(name, " ") && name != anonymousNamespace && !strings.HasPrefix(name, "operator")
		if phrase || strings.HasPrefix(name, "{") {
			return "", false // a lambda, or a name that the compiler made up
		}
		if at < len(path)-1 || !complete {
			name += "::"
		}
		return name, at == len(p.scopes)
	}
	return "", false
}

// NextGo returns a Go symbol up to the first dot or slash after the text, or "".
func (p *Partial) NextGo(symbol string) string {
	if !strings.HasPrefix(symbol, p.text[:min(len(p.text), 1)]) {
		return ""
	}
	name := renderGo(strings.TrimSuffix(symbol, ".abi0"), dropArgs)
	rest, ok := strings.CutPrefix(name, p.text)
	if !ok || strings.Contains(name, ":") {
		return ""
	}
	if end := strings.IndexAny(rest, "./"); end >= 0 {
		return name[:len(p.text)+end+1]
	}
	return name
}
