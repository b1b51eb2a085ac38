package names

import (
	"slices"
	"strings"
)

// Component is one step of a qualified name. Its parts keep their brackets.
type Component struct {
	Base       string // "Vec", "operator<<", "(anonymous namespace)", "{lambda(int)#1}"
	Args       string // "<int>", or Go's "[int]"
	Params     string // "(int, char)"
	Qualifiers string // "const &"
	Trait      string // the Rust trait that is implemented for the path up to here
	Pointer    bool   // a Go method's receiver is a pointer
}

// Path is a qualified name, outermost scope first.
type Path []Component

const anonymousNamespace = "(anonymous namespace)"

func (p Path) leaf() Component {
	if len(p) == 0 {
		return Component{}
	}
	return p[len(p)-1]
}

// Leaf returns the function's own name, without its scopes.
func (p Path) Leaf() string { return p.leaf().Base }

// Templated reports whether any component has template or type arguments.
func (p Path) Templated() bool {
	return slices.ContainsFunc(p, func(c Component) bool { return c.Args != "" })
}

type argStyle uint8

const (
	keepArgs argStyle = iota
	dropArgs
	elideArgs
)

// anyArgs, between the brackets, stands for the arguments of every instance.
const anyArgs = "..."

func (p Path) render(args argStyle, signature bool) string {
	const typical = 96
	var text strings.Builder
	text.Grow(typical)
	if slices.ContainsFunc(p, func(c Component) bool { return c.Trait != "" }) {
		text.WriteByte('<')
	}
	for i, c := range p {
		if i > 0 {
			text.WriteString("::")
		}
		text.WriteString(c.Base)
		text.WriteString(c.renderArgs(args))
		if signature || i < len(p)-1 && args != dropArgs {
			text.WriteString(c.Params)
			if c.Qualifiers != "" {
				text.WriteString(" " + c.Qualifiers)
			}
		}
		if c.Trait != "" {
			text.WriteString(" as " + c.Trait + ">")
		}
	}
	return text.String()
}

func (c Component) renderArgs(style argStyle) string {
	if c.Args == "" || style == dropArgs {
		return ""
	}
	args := c.Args
	if style == elideArgs {
		args = "<" + anyArgs + ">"
	}
	if strings.HasSuffix(c.Base, "<") {
		return " " + args
	}
	return args
}

// parsePath splits a C++ or Rust name, as a demangler prints it or a person
// types it. It drops a return type and ABI tags, and accepts anything.
func parsePath(text string) Path {
	path := make(Path, 0, min(strings.Count(text, "::")+1, 3))
	for rest := trimSpace(text); rest != ""; {
		before := len(rest)
		if rest[0] == '<' && len(path) == 0 {
			path, rest = parseSelfType(rest)
		} else {
			var c Component
			c, rest = parseComponent(rest)
			path = append(path, c)
		}
		if after, ok := strings.CutPrefix(rest, "::"); ok {
			rest = trimSpace(after)
		} else if rest != "" {
			// What came so far was a return type.
			path, rest = nil, strings.TrimLeft(rest, "*& \t")
		}
		if len(rest) == before {
			return Path{{Base: text}}
		}
	}
	return path
}

// parseSelfType reads Rust's <Type> or <Type as Trait>.
func parseSelfType(text string) (Path, string) {
	group, rest := cutGroup(text)
	self, trait := inside(group), ""
	if at := indexOutsideGroups(self, " as "); at >= 0 {
		self, trait = self[:at], self[at+len(" as "):]
	}
	path := Path{{Base: self}}
	if self != "" && isWordByte(self[0]) && indexOutsideGroups(self, " ") < 0 && !strings.HasPrefix(self, "fn(") {
		if parsed := parsePath(self); len(parsed) > 0 {
			path = parsed
		}
	}
	path[len(path)-1].Trait = trait
	return path, rest
}

func parseComponent(text string) (c Component, rest string) {
	c.Base, rest = cutBase(text)
	for strings.HasPrefix(rest, "[abi:") {
		_, rest = cutGroup(rest)
	}
	if after, ok := strings.CutPrefix(rest, "::<"); ok && !strings.HasPrefix(after, "impl ") {
		rest = rest[len("::"):]
	}
	if strings.HasPrefix(rest, "<") {
		c.Args, rest = cutGroup(rest)
	}
	if strings.HasPrefix(rest, "(") && !strings.HasPrefix(rest, anonymousNamespace) {
		c.Params, rest = cutGroup(rest)
		c.Qualifiers, rest = cutQualifiers(rest)
	}
	return c, rest
}

func cutBase(text string) (base, rest string) {
	if strings.IndexByte("({<[", text[0]) >= 0 {
		return cutGroup(text)
	}
	if name := trimSpace(text[1:]); text[0] == '~' && name != "" && name[0] != '~' {
		base, rest = cutBase(name)
		return "~" + base, rest
	}
	if base, rest = cutWord(text); base == "operator" {
		end := len(text) - len(rest) + operatorLength(rest)
		return strings.TrimSpace(text[:end]), trimSpace(text[end:])
	}
	return base, rest
}

// operatorLength measures what follows the word "operator".
func operatorLength(text string) int {
	if text == "" {
		return 0
	}
	if text[0] == '(' || text[0] == '[' {
		if group, _ := cutGroup(text); strings.TrimSpace(inside(group)) == "" {
			return len(group)
		}
		return 0
	}
	if n := operatorSymbolLength(text); n > 0 {
		return n
	}
	// new, delete, a literal's suffix or a conversion runs up to the parameters.
	end := indexOutsideGroups(text, "(")
	for end >= 0 && !startsParams(text[end:]) {
		group, _ := cutGroup(text[end:])
		next := indexOutsideGroups(text[end+len(group):], "(")
		if next < 0 {
			return len(text)
		}
		end += len(group) + next
	}
	if end < 0 {
		return len(text)
	}
	return end
}

// startsParams tells an operator's own parameters from brackets in the type that it converts to.
func startsParams(text string) bool {
	group, rest := cutGroup(text)
	return group != anonymousNamespace && !strings.HasPrefix(rest, "(")
}

func operatorSymbolLength(text string) int {
	for _, symbol := range []string{
		"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "->",
		"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
	} {
		if strings.HasPrefix(text, symbol) {
			return len(symbol)
		}
	}
	if text != "" && strings.IndexByte("+-*/%^&|~!=<>,", text[0]) >= 0 {
		return 1
	}
	return 0
}

func cutQualifiers(text string) (qualifiers, rest string) {
	for rest = text; ; {
		word, after := cutWord(rest)
		switch {
		case word == "const" || word == "volatile" || word == "restrict":
			rest = after
		case strings.HasPrefix(rest, "&"):
			rest = trimSpace(rest[1:])
		default:
			return strings.TrimSpace(text[:len(text)-len(rest)]), rest
		}
	}
}

// Abridge leaves the template arguments out of a name that they make too long to read.
func Abridge(name string) string {
	const readable = 60
	if len(name) <= readable {
		return name
	}
	if p := parsePath(name); p.Templated() {
		return p.render(elideArgs, false)
	}
	return name
}
