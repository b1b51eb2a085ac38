package page

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"probesh/internal/ui/console"
)

// name is a function's name, ready to show. Short is empty if Whole is short enough.
type name struct {
	Whole string `json:"whole"`
	Short string `json:"short,omitempty"`
}

// longestName is the length, in characters, up to which a name is shown whole.
const longestName = 56

func newName(raw string) name {
	whole := console.Escape(raw)
	if utf8.RuneCountInString(whole) <= longestName {
		return name{Whole: whole}
	}
	// A function's own name comes last, so it is the outer scopes that give way.
	short := []rune(foldBrackets(whole))
	if len(short) <= longestName {
		return name{whole, string(short)}
	}
	tail := string(short[len(short)-longestName+1:])
	if scope := strings.Index(tail, "::"); scope >= 0 && scope < len(tail)/2 {
		tail = tail[scope:]
	}
	return name{whole, "…" + tail}
}

// Shown is the name as a table has it.
func (n name) Shown() string { return cmp.Or(n.Short, n.Whole) }

// foldBrackets puts an ellipsis for each long list of parameters or template arguments.
func foldBrackets(text string) string {
	const longestKept = 12
	var folded strings.Builder
	depth, opened, copied := 0, 0, 0
	for i, c := range []byte(text) {
		switch {
		case i == 0: // in Rust's <T as Trait>::f, the bracket holds the type
		case isOperatorSign(text, i):
		case c == '<' || c == '(' || c == '[':
			if depth == 0 {
				opened = i
			}
			depth++
		case (c == '>' || c == ')' || c == ']') && depth > 0:
			depth--
			isGoReceiver := text[opened+1] == '*'
			if depth == 0 && i-opened-1 > longestKept && !isGoReceiver {
				folded.WriteString(text[copied:opened+1] + "…")
				copied = i
			}
		}
	}
	return folded.String() + text[copied:]
}

// isOperatorSign reports whether text[i] is a < or > that brackets nothing, as in operator<< or ->.
func isOperatorSign(text string, i int) bool {
	if text[i] != '<' && text[i] != '>' {
		return false
	}
	before := text[:i]
	for _, lead := range []string{"operator", "operator" + text[i:i+1], "operator<=", "-"} {
		if strings.HasSuffix(before, lead) {
			return true
		}
	}
	return false
}

// keepApart gives their whole names back to those that shortening made alike, such as overloads.
func keepApart(names []*name) {
	alike := map[string]int{}
	for _, n := range names {
		alike[n.Shown()]++
	}
	for _, n := range names {
		if alike[n.Shown()] > 1 {
			n.Short = ""
		}
	}
}
