package builtins

import (
	"fmt"
	"strings"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Shower is a value that can print itself for a person.
type Shower interface{ Show(*Screen) }

// Screen collects text for a person to read. It escapes control characters, so
// what is put on it may come straight from a traced program.
type Screen struct {
	palette console.Palette
	width   int
	text    strings.Builder
}

// NewScreen returns an empty screen that suits the stream.
func NewScreen(stream *console.Stream) *Screen {
	return &Screen{palette: stream.Palette, width: stream.Width()}
}

func (p *Screen) String() string { return p.text.String() }

// Line adds a line.
func (p *Screen) Line(format string, args ...any) {
	p.text.WriteString(console.Escape(fmt.Sprintf(format, args...)) + "\n")
}

// Styled adds a line in a style: Strong for a heading, Faint for an aside.
func (p *Screen) Styled(style console.Style, format string, args ...any) {
	p.text.WriteString(p.palette.Paint(style, console.Escape(fmt.Sprintf(format, args...))) + "\n")
}

// Paragraph adds text, refilled to the width of the screen.
func (p *Screen) Paragraph(indent, text string) {
	p.text.WriteString(render.Wrap(console.EscapeLines(text), indent, p.width))
}

// Fields adds an indented list of names and values, given in pairs. It leaves
// out those whose value is empty.
func (p *Screen) Fields(pairs ...string) {
	var terms []render.Term
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			terms = append(terms, render.Term{Name: console.Escape(pairs[i]), Meaning: console.Escape(pairs[i+1])})
		}
	}
	p.text.WriteString(render.Terms(terms, p.width, p.palette))
}

// maxRows is how much of a long table is shown: about a screen.
const maxRows = 20

// Table adds a table of n rows, cut to fit the screen. It asks only for the rows
// that it shows, and says how many it left out.
func (p *Screen) Table(header []string, n int, row func(i int) []string) {
	table := render.Table{Header: header, MaxWidth: p.width}
	for i := range min(n, maxRows) {
		table.Rows = append(table.Rows, row(i))
	}
	p.text.WriteString(table.Render(p.palette))
	if n > maxRows {
		p.Styled(console.Faint, "… and %s more", render.Count(n-maxRows))
	}
}
