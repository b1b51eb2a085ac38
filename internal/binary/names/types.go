package names

import (
	"slices"
	"strings"
)

// similarLists compares lists of types as source code spells them with lists
// as a demangler does.
func similarLists(want, have string) bool {
	wanted, had := splitList(want), splitList(have)
	if want[0] == '<' && len(wanted) > 0 && len(wanted) < len(had) {
		had = had[:len(wanted)] // the rest may be default arguments
	}
	return slices.EqualFunc(wanted, had, similarTypes)
}

// similarTypes allows the typed one a leading const, the usual typedefs, and
// to leave out scopes and template arguments.
func similarTypes(typed, demangled string) bool {
	want, have := canonicalTokens(typed), tokens(strings.ReplaceAll(demangled, anonymousNamespace+"::", ""))
	for len(want) > 0 && len(have) > 0 {
		switch {
		case want[0] == have[0],
			want[0] == "string" && have[0] == "basic_string",
			isNumber(want[0]) && want[0] == strings.TrimRight(have[0], "ul"):
			want, have = want[1:], have[1:]
		case len(have) > 2 && have[1] == "::" && want[0] != "::":
			have = have[2:]
		case len(have) > 4 && have[0] == "go" && have[2] == "shape":
			have = have[4:]
		case have[0] == "<":
			have = skipArgs(have[1:])
		case have[0] == "," && want[0] == ">":
			want, have = want[1:], skipArgs(have)
		default:
			return false
		}
	}
	if len(have) > 0 && have[0] == "<" {
		have = skipArgs(have[1:])
	}
	return len(want) == 0 && len(have) == 0
}

// skipArgs returns what follows the end of the argument list that it starts in.
func skipArgs(rest []string) []string {
	for depth := 1; len(rest) > 0 && depth > 0; rest = rest[1:] {
		switch rest[0] {
		case "<":
			depth++
		case ">":
			depth--
		}
	}
	return rest
}

// canonicalTokens respells a type the way a demangler would.
func canonicalTokens(typed string) []string {
	all := tokens(strings.ReplaceAll(typed, anonymousNamespace+"::", ""))
	if len(all) > 1 && all[0] == "const" {
		all = moveConst(all[1:])
	}
	var canonical []string
	for i, token := range all {
		next := ""
		if i+1 < len(all) {
			next = all[i+1]
		}
		switch builtin := builtinOf(token); {
		case builtin != "":
			canonical = append(trimStd(canonical), strings.Fields(builtin)...)
		case token == "unsigned" && !slices.Contains([]string{"char", "short", "int", "long", "__int128"}, next):
			canonical = append(canonical, "unsigned", "int")
		case token == "struct", token == "class", token == "enum":
		case token == "int" && i > 0 && (all[i-1] == "long" || all[i-1] == "short"):
		default:
			canonical = append(canonical, token)
		}
	}
	return canonical
}

// moveConst puts a leading const after the type that it qualifies. On a
// parameter that is passed by value, it is not part of the signature.
func moveConst(rest []string) []string {
	for i := 0; i < len(rest); i++ {
		switch rest[i] {
		case "<":
			i = len(rest) - len(skipArgs(rest[i+1:])) - 1
		case "*", "&":
			return slices.Insert(rest, i, "const")
		}
	}
	return rest
}

func trimStd(before []string) []string {
	if n := len(before); n >= 2 && before[n-2] == "std" {
		return before[:n-2]
	}
	return before
}

// builtinOf returns what a standard typedef is on 64-bit Linux.
func builtinOf(typedef string) string {
	switch typedef {
	case "size_t", "uint64_t", "uintptr_t":
		return "unsigned long"
	case "ssize_t", "int64_t", "intptr_t", "ptrdiff_t", "off_t":
		return "long"
	case "uint32_t":
		return "unsigned int"
	case "int32_t":
		return "int"
	case "uint16_t":
		return "unsigned short"
	case "int16_t":
		return "short"
	case "uint8_t":
		return "unsigned char"
	case "int8_t":
		return "signed char"
	}
	return ""
}
