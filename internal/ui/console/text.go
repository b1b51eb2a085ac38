package console

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Escape spells out whatever in s could move the cursor, restyle the terminal
// or reorder a line: control characters, direction overrides and bytes that
// are not UTF-8. Text from a traced program goes through it before it is shown.
func Escape(s string) string { return escape(s, unsafeRune) }

// EscapeLines is Escape for a message whose newlines and tabs are its own.
func EscapeLines(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && unsafeRune(r) })
}

// EscapeJSON respells, as \uXXXX, the characters that Escape would and that
// JSON allows raw. They occur only in its strings, so its value stays the same.
func EscapeJSON(encoded string) string {
	leftRaw := func(r rune) bool { return r >= ' ' && unsafeRune(r) }
	if !strings.ContainsFunc(encoded, leftRaw) {
		return encoded
	}
	var out strings.Builder
	for _, r := range encoded {
		if leftRaw(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(s string, unsafe func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unsafe(r) || (r == utf8.RuneError && size == 1) {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// TextWidth returns the columns that escaped, uncoloured text takes up.
func TextWidth(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return runewidth.StringWidth(s)
		}
	}
	return len(s)
}

// Truncate cuts s to at most width columns, and marks the cut.
func Truncate(s string, width int) string {
	if TextWidth(s) <= width {
		return s
	}
	return runewidth.Truncate(s, max(width, 1), "…")
}

// Fill joins words into lines of at most width columns. It breaks no word.
func Fill(words []string, width int) []string {
	var lines []string
	for _, word := range words {
		last := len(lines) - 1
		if last >= 0 && TextWidth(lines[last])+1+TextWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Message readies text to follow label on the stream: it escapes it and, on a
// terminal, breaks long lines between words. Indented lines are things to type
// or to paste, and stay whole.
func (s *Stream) Message(label, text string) string {
	text = EscapeLines(text)
	if !s.IsTerminal() {
		return text
	}
	lines := strings.Split(label+text, "\n")
	for i, line := range lines {
		if width := s.Width(); TextWidth(line) > width && line[0] != ' ' && line[0] != '\t' {
			lines[i] = strings.Join(Fill(strings.Split(line, " "), width), "\n")
		}
	}
	// Each break took the place of one space, so the label is as long as it was.
	return strings.Join(lines, "\n")[len(label):]
}
