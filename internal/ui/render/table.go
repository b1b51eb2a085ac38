package render

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"probesh/internal/ui/console"
)

// Alignment says which side of its column a cell keeps to.
type Alignment int

// With Auto, a column of numbers keeps right and any other keeps left.
const (
	Auto Alignment = iota
	Left
	Right
)

const (
	columnGap = "  "
	// minCutWidth is as narrow as a column is made to fit a terminal.
	minCutWidth = 16
)

// Table is rows of text in aligned columns. Control characters in its cells
// are shown escaped, so they may come straight from a traced program.
type Table struct {
	Header []string    // optional
	Rows   [][]string  // a short row ends in empty cells
	Align  []Alignment // by column; Auto where missing
	// MaxWidth, unless 0, has the widest text columns cut until the table
	// fits in that many terminal columns. Numbers are never cut.
	MaxWidth int
}

// Render returns the table's lines, each ended by a newline.
func (t Table) Render(palette console.Palette) string {
	columns := t.columns()
	t.fit(columns)
	var out strings.Builder
	if len(t.Header) > 0 {
		out.WriteString(palette.Paint(console.Strong, layOut(t.Header, columns)) + "\n")
	}
	for _, row := range t.Rows {
		out.WriteString(layOut(row, columns) + "\n")
	}
	return out.String()
}

type column struct {
	width          int
	numbers, words bool // what its rows hold
	right          bool
}

func (t Table) columns() []column {
	var columns []column
	for _, title := range t.Header {
		columns = append(columns, column{width: console.TextWidth(console.Escape(title))})
	}
	for _, row := range t.Rows {
		for i, cell := range row {
			if i == len(columns) {
				columns = append(columns, column{})
			}
			c := &columns[i]
			c.width = max(c.width, console.TextWidth(console.Escape(cell)))
			if isNumber(cell) {
				c.numbers = true
			} else if cell != "" && cell != "-" {
				c.words = true
			}
		}
	}
	for i := range columns {
		columns[i].right = columns[i].numbers && !columns[i].words
		if i < len(t.Align) && t.Align[i] != Auto {
			columns[i].right = t.Align[i] == Right
		}
	}
	return columns
}

// isNumber reports whether a cell is a number, perhaps with a unit after it.
func isNumber(cell string) bool {
	const longestUnit = 3
	number, unit, _ := strings.Cut(strings.TrimLeft(cell, "+-"), " ")
	if number == "" || number[0] < '0' || number[0] > '9' || len(unit) > longestUnit {
		return false
	}
	return strings.Trim(number, "0123456789abcdefx.,_+-%") == ""
}

func (t Table) fit(columns []column) {
	if t.MaxWidth <= 0 || len(columns) == 0 {
		return
	}
	excess := len(columnGap)*(len(columns)-1) - t.MaxWidth
	var cuttable []*column
	for i := range columns {
		excess += columns[i].width
		if columns[i].words {
			cuttable = append(cuttable, &columns[i])
		}
	}
	for ; excess > 0 && len(cuttable) > 0; excess-- {
		widest := slices.MaxFunc(cuttable, func(a, b *column) int { return a.width - b.width })
		if widest.width <= minCutWidth {
			return
		}
		widest.width--
	}
}

func layOut(row []string, columns []column) string {
	var line strings.Builder
	for i, cell := range row {
		if i > 0 {
			line.WriteString(columnGap)
		}
		cell = cut(console.Escape(cell), columns[i].width)
		line.WriteString(pad(cell, columns[i].width, columns[i].right))
	}
	return strings.TrimRight(line.String(), " ")
}

// cut shortens a cell to width columns. What tells paths apart is their end.
func cut(cell string, width int) string {
	excess := console.TextWidth(cell) - width
	if excess > 0 && strings.HasPrefix(cell, "/") {
		return runewidth.TruncateLeft(cell, excess+1, "…")
	}
	return console.Truncate(cell, width)
}

// pad fills text out to width columns with spaces, on its left if right is set.
func pad(text string, width int, right bool) string {
	spaces := strings.Repeat(" ", max(width-console.TextWidth(text), 0))
	if right {
		return spaces + text
	}
	return text + spaces
}
