package names

import (
	"slices"
	"strings"
)

// ParseGo takes apart the name of a function that Go's linker wrote.
func ParseGo(symbol string) *Name {
	base := strings.TrimSuffix(strings.TrimSuffix(symbol, ".abi0"), ".abiinternal")
	n := &Name{Symbol: symbol, Base: base, Text: base, Language: Go, Path: parseGoPath(base)}
	// Only the instances for shapes hold a generic function's code. Any other
	// second symbol of a name is a wrapper, or is what a wrapper calls.
	n.Forwarder = !strings.Contains(base, "[go.shape.")
	if len(n.Path) == 0 {
		n.Path = Path{{Base: symbol}}
	}
	return n
}

// PointerReceiver reports whether this is a Go method of the form (*T).M.
func (n *Name) PointerReceiver() bool {
	return slices.ContainsFunc(n.Path, func(c Component) bool { return c.Pointer })
}

// parseGoPath splits at the slashes of an import path and at every dot.
func parseGoPath(text string) Path {
	var path Path
	for rest := strings.ReplaceAll(text, "%2e", "."); rest != ""; {
		end := 0
		for end < len(rest) && rest[end] != '.' && rest[end] != '/' {
			if rest[end] == '(' || rest[end] == '[' {
				end += groupLength(rest[end:])
			} else {
				end++
			}
		}
		path = append(path, goComponent(strings.TrimSpace(rest[:end])))
		rest = rest[min(end+1, len(rest)):]
	}
	return path
}

func goComponent(text string) (c Component) {
	if strings.HasPrefix(text, "(") {
		text, c.Pointer = strings.CutPrefix(strings.TrimSpace(inside(text)), "*")
	}
	c.Base = text
	if open := strings.IndexByte(text, '['); open > 0 {
		c.Base, c.Args = text[:open], text[open:]
	}
	return c
}

func renderGo(text string, style argStyle) string {
	open := strings.IndexByte(text, '[')
	if style == keepArgs || open < 0 {
		return text
	}
	// What the compiler generates for an array type has brackets, and no type arguments.
	if open == 0 || !isWordByte(text[open-1]) || strings.HasPrefix(text, "type:") {
		return text
	}
	args := ""
	if style == elideArgs {
		args = "[" + anyArgs + "]"
	}
	return text[:open] + args + renderGo(text[open+groupLength(text[open:]):], style)
}
