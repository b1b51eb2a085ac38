// Package answer holds what a tool has found: a headline, notes, parts such as tables,
// and the trace behind them. This package makes the terminal's text of that, and
// package page makes the HTML.
package answer

import (
	"strings"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// Answer is a tool's result. Each field may be empty. Its text is not yet escaped.
type Answer struct {
	Headline string
	Notes    note.List
	Parts    []Part
	Trace    *trace.Trace
}

// Part is a piece of an Answer, such as a Paragraph or a Table.
type Part interface {
	// Text returns its lines for a terminal. A part that only a page can show has none.
	Text(out *console.Stream) string
}

// TextOnly is a part that the page leaves out, because its sections on the trace show the same.
type TextOnly struct{ Part }

// Text returns the headline and the parts, with an empty line before each that is more than a Paragraph.
func (a *Answer) Text(out *console.Stream) string {
	var text strings.Builder
	text.WriteString(titleLine(a.Headline))
	for _, part := range a.Parts {
		if hidden, isHidden := part.(TextOnly); isHidden {
			part = hidden.Part
		}
		lines := part.Text(out)
		if _, isParagraph := part.(Paragraph); !isParagraph && lines != "" && text.Len() > 0 {
			text.WriteString("\n")
		}
		text.WriteString(lines)
	}
	return text.String()
}

func titleLine(title string) string {
	if title == "" {
		return ""
	}
	return console.Escape(title) + "\n"
}
