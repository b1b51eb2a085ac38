package render

import (
	"strings"

	"probesh/internal/ui/console"
)

// Wrap refills text to width columns, with indent before each line and a
// newline after it. Blank lines part paragraphs, and lines that are indented
// with spaces, such as examples, are kept as they are. Leading tabs are dropped:
// they are only the margin of a long string in Go source.
func Wrap(text, indent string, width int) string {
	var out strings.Builder
	var words []string
	flush := func() {
		for _, line := range console.Fill(words, width-len(indent)) {
			out.WriteString(indent + line + "\n")
		}
		words = nil
	}
	for line := range strings.Lines(strings.Trim(text, "\n")) {
		line = strings.TrimRight(strings.TrimLeft(line, "\t"), " \n")
		switch {
		case line == "":
			flush()
			out.WriteString("\n")
		case line[0] == ' ':
			flush()
			out.WriteString(indent + line + "\n")
		default:
			words = append(words, strings.Fields(line)...)
		}
	}
	flush()
	return out.String()
}

// Term is a name and what it means.
type Term struct{ Name, Meaning string }

// Terms lays out an indented list of names, each with its meaning wrapped
// beside it, or below it where the name is long.
func Terms(terms []Term, width int, palette console.Palette) string {
	const indent, longestBeside = "  ", 22
	nameWidth := 0
	for _, term := range terms {
		if w := console.TextWidth(term.Name); w <= longestBeside {
			nameWidth = max(nameWidth, w)
		}
	}
	hanging := indent + strings.Repeat(" ", nameWidth) + columnGap
	var out strings.Builder
	for _, term := range terms {
		out.WriteString(indent + palette.Paint(console.Accent, term.Name))
		meaning := Wrap(term.Meaning, hanging, width)
		if w := console.TextWidth(term.Name); w <= nameWidth && meaning != "" {
			out.WriteString(strings.TrimPrefix(meaning, hanging[:len(indent)+w]))
		} else {
			out.WriteString("\n" + meaning)
		}
	}
	return out.String()
}
