package names

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Glob is a shell pattern over function names: *, ? and [set], with \ to
// escape. Unlike in a path, * also matches slashes.
type Glob struct {
	whole, suffix *regexp.Regexp
	needles       []string
}

// ParseGlob compiles a pattern. A [ that opens no set stands for itself, as in operator[].
func ParseGlob(pattern string) (*Glob, error) {
	var expr, literal strings.Builder
	for rest := pattern; rest != ""; {
		piece, text, length := globPiece(rest)
		expr.WriteString(piece)
		literal.WriteString(text)
		rest = rest[length:]
	}
	whole, err := regexp.Compile(`(?s)^` + expr.String() + `$`)
	if err != nil {
		return nil, fmt.Errorf(`%q is not a valid pattern; `+
			`use *, ? and sets such as [a-z], and \ before one that is meant literally`, pattern)
	}
	suffix, err := regexp.Compile(`(?s)(::|\.|/)` + expr.String() + `$`)
	if err != nil {
		return nil, fmt.Errorf("the pattern %q is too complex: %w; simplify it", pattern, err)
	}
	return &Glob{whole: whole, suffix: suffix, needles: literalWords(literal.String())}, nil
}

// globPiece translates the start of a pattern. It also returns the literal
// text that this matches, a space for a wildcard, and how much it read.
func globPiece(pattern string) (expr, literal string, length int) {
	switch c := pattern[0]; {
	case c == '*':
		return ".*", " ", 1
	case c == '?':
		return ".", " ", 1
	case c == '\\' && len(pattern) > 1:
		return regexp.QuoteMeta(pattern[1:2]), pattern[1:2], 2
	case c == '[':
		partOfName := strings.HasPrefix(pattern, "[abi:") || strings.HasPrefix(pattern, "[...]")
		if end := strings.IndexByte(pattern, ']'); end > 1 && !partOfName {
			set, negated := pattern[1:end], ""
			if set[0] == '!' || set[0] == '^' {
				set, negated = set[1:], "^"
			}
			return "[" + negated + strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(set) + "]", " ", end + 1
		}
	}
	return regexp.QuoteMeta(pattern[:1]), pattern[:1], 1
}

// literalWords returns the words, or parts of words, in text that a symbol
// must contain if its demangled name does, longest first.
func literalWords(text string) []string {
	found := slices.DeleteFunc(words(text), func(word string) bool {
		return len(word) < 3 || !survivesMangling(word) || strings.Contains(vocabulary, word)
	})
	slices.SortStableFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// Needles returns texts that the symbol of every match contains.
func (g *Glob) Needles() []string { return g.needles }

// Match reports whether the pattern matches the whole of the name, mangled or
// not, with or without its signature and its template arguments.
func (g *Glob) Match(n *Name) bool { return g.match(g.whole, n) }

// MatchSuffix is Match for the name without some of its outer scopes.
func (g *Glob) MatchSuffix(n *Name) bool { return n.Language != C && g.match(g.suffix, n) }

func (g *Glob) match(pattern *regexp.Regexp, n *Name) bool {
	if n.Language == C {
		return pattern.MatchString(n.Text) ||
			n.Symbol != n.Text && (pattern.MatchString(n.Symbol) || pattern.MatchString(n.Base))
	}
	return pattern.MatchString(n.Symbol) || pattern.MatchString(n.Short()) || pattern.MatchString(n.Text) ||
		n.Base != n.Symbol && pattern.MatchString(n.Base) ||
		n.Path.Templated() && (pattern.MatchString(n.Generic()) || pattern.MatchString(n.AllInstances())) ||
		n.Language == CXX && pattern.MatchString(n.Full())
}
