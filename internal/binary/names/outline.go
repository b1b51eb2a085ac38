package names

import "strings"

// Outline appends to into the scopes and the name in a mangled C++ or legacy
// Rust symbol, without template arguments. It is some fifty times faster than
// the demangler, because it reads only the common forms: where it meets
// another, it returns the components so far, and false.
func Outline(symbol string, into []string) (components []string, complete bool) {
	rest, ok := strings.CutPrefix(symbol, "_Z")
	if !ok {
		return into, false
	}
	rest, nested := strings.CutPrefix(rest, "N")
	rest = strings.TrimLeft(rest, "rVKRO")
	if after, ok := strings.CutPrefix(rest, "St"); ok {
		into, rest = append(into, "std"), after
	}
	for rest != "" {
		switch c := rest[0]; {
		case c == 'E' && len(into) > 0:
			return into, !hasUnknownSuffix(symbol)
		case c == 'L':
			rest = rest[1:]
		case c == 'B':
			_, rest = cutSourceName(rest[1:])
		case c == 'I':
			rest = skipMangledArgs(rest)
		case c == 'C' && len(into) > 0 && len(rest) > 1 && isDigit(rest[1]):
			into, rest = append(into, into[len(into)-1]), rest[2:]
		case c == 'D' && len(into) > 0 && len(rest) > 1 && isDigit(rest[1]):
			into, rest = append(into, "~"+into[len(into)-1]), rest[2:]
		default:
			var name string
			if name, rest = cutSourceName(rest); name == "" || strings.ContainsAny(name, "$.") {
				return into, false
			}
			if into = appendScope(into, name); !nested {
				return into, !hasUnknownSuffix(symbol)
			}
		}
	}
	return into, false
}

func appendScope(into []string, name string) []string {
	switch {
	case strings.HasPrefix(name, "_GLOBAL__N"):
		return append(into, anonymousNamespace)
	case isRustHash(name):
		return into
	}
	return append(into, name)
}

func hasUnknownSuffix(symbol string) bool {
	base, _ := splitSuffixes(symbol)
	return strings.Contains(base, ".")
}

// cutSourceName reads a length and that many bytes. On failure, both results are empty.
func cutSourceName(text string) (name, rest string) {
	length, i := 0, 0
	for ; i < len(text) && isDigit(text[i]) && length <= len(text); i++ {
		length = length*10 + int(text[i]-'0')
	}
	if length == 0 || length > len(text)-i {
		return "", ""
	}
	return text[i : i+length], text[i+length:]
}

// skipMangledArgs returns what follows a list of template arguments, or
// nothing if the list holds more than types and plain literals.
func skipMangledArgs(text string) string {
	for depth := 0; text != ""; {
		switch c := text[0]; {
		case isDigit(c):
			_, text = cutSourceName(text)
		case c == 'I' || c == 'N' || c == 'J' || c == 'F':
			depth, text = depth+1, text[1:]
		case c == 'E':
			if depth, text = depth-1, text[1:]; depth == 0 {
				return text
			}
		case len(text) < 2:
			return ""
		case c == 'S' && text[1] >= 'a':
			text = text[2:]
		case c == 'S' || c == 'T' && text[1] < 'a':
			_, text, _ = strings.Cut(text, "_")
		case c == 'L' && text[1] >= 'a':
			_, text, _ = strings.Cut(text, "E")
		case c >= 'a' || strings.IndexByte("PROKVMB", c) >= 0:
			text = text[1:]
		default:
			return ""
		}
	}
	return ""
}
