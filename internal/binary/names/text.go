package names

import "strings"

func trimSpace(text string) string { return strings.TrimLeft(text, " \t") }

// cutWord splits off a leading identifier or number, and the space after it.
func cutWord(text string) (word, rest string) {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end], trimSpace(text[end:])
}

// cutGroup splits off the bracketed group that text begins with, and the space
// after it. A group that is never closed takes all the text.
func cutGroup(text string) (group, rest string) {
	end := groupLength(text)
	return text[:end], trimSpace(text[end:])
}

// groupLength measures a bracketed group. Angle brackets count only outside
// all other kinds, where they cannot be comparisons.
func groupLength(text string) int {
	depth, angles := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case depth > 0 || c != '<' && c != '>':
		case strings.HasSuffix(text[:i], "operator") || c == '<' && i > 0 && text[i-1] == ')':
			i += operatorSymbolLength(text[i:]) - 1
		case c == '<':
			angles++
		case i == 0 || text[i-1] != '-' && !strings.HasPrefix(text[i:], ">=("):
			angles--
		}
		if depth <= 0 && angles <= 0 {
			return i + 1
		}
	}
	return len(text)
}

// inside returns a group without its brackets.
func inside(group string) string {
	if len(group) < 2 {
		return ""
	}
	return group[1 : len(group)-1]
}

// indexOutsideGroups is strings.Index, skipping what is in brackets.
func indexOutsideGroups(text, wanted string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], wanted) {
			return i
		}
		if strings.IndexByte("([{<", text[i]) >= 0 {
			i += groupLength(text[i:]) - 1
		}
	}
	return -1
}

// splitList returns the items of a bracketed list of types.
func splitList(group string) []string {
	var items []string
	rest := strings.TrimSpace(inside(group))
	if rest == "void" && group[0] == '(' {
		return nil
	}
	for rest != "" {
		comma := indexOutsideGroups(rest, ",")
		if comma < 0 {
			return append(items, rest)
		}
		if comma > 0 { // binutils leaves a gap for an empty pack
			items = append(items, strings.TrimSpace(rest[:comma]))
		}
		rest = trimSpace(rest[comma+1:])
	}
	return items
}

// sameText compares, ignoring spaces.
func sameText(a, b string) bool {
	for a != b {
		a, b = trimSpace(a), trimSpace(b)
		if a == "" || b == "" || a[0] != b[0] {
			return a == b
		}
		n := 1
		for n < len(a) && n < len(b) && a[n] == b[n] {
			n++
		}
		a, b = a[n:], b[n:]
	}
	return true
}

// tokens splits a type into words, "::" and single marks.
func tokens(text string) []string {
	var all []string
	for text = trimSpace(text); text != ""; {
		word, rest := cutWord(text)
		if word == "" {
			word = text[:1]
			if strings.HasPrefix(text, "::") {
				word = "::"
			}
			rest = trimSpace(text[len(word):])
		}
		all, text = append(all, word), rest
	}
	return all
}

// words returns the identifiers and numbers in text.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}
