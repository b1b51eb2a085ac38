package answer

import (
	"slices"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Table is rows whose cells are spelled already. If rows have Guides, it is a tree.
type Table struct {
	Title   string
	Columns []Column
	// Label is the column that names the rows.
	Label int
	Rows  []Row
	Omitted
}

// Column is a title, and what stands under it.
type Column struct {
	Title string
	// HasWords is false for a column of numbers, which keeps to the right.
	HasWords bool
}

// Row has a cell for each column.
type Row struct {
	Cells []string
	// Guides are the lines that lead to its label, one for each level of the tree above it.
	Guides []Guide
	// Share is its part of the whole, from 0 to 1, if the table has a column of shares.
	Share *float64
}

// Guide is a piece of the lines of a tree.
type Guide string

// A Fork leads to a row that has siblings below it, and a Last to one that has none.
// Beside the descendants of those rows, they go on as a Line and as Nothing.
const (
	Fork    Guide = "fork"
	Last    Guide = "last"
	Line    Guide = "line"
	Nothing Guide = "none"
)

// ChildGuides returns the Guides of one of a row's children.
func (r Row) ChildGuides(isLast bool) []Guide {
	goesOnAs := map[Guide]Guide{Fork: Line, Line: Line, Last: Nothing, Nothing: Nothing}
	var guides []Guide
	for _, guide := range r.Guides {
		guides = append(guides, goesOnAs[guide])
	}
	if isLast {
		return append(guides, Last)
	}
	return append(guides, Fork)
}

// Text implements Part. A table without rows has none.
func (t Table) Text(out *console.Stream) string {
	if len(t.Rows) == 0 {
		return ""
	}
	var table render.Table
	for _, column := range t.Columns {
		side := render.Right
		if column.HasWords {
			side = render.Left
		}
		table.Header, table.Align = append(table.Header, column.Title), append(table.Align, side)
	}
	drawn := map[Guide]string{Fork: "├ ", Last: "└ ", Line: "│ ", Nothing: "  "}
	for _, row := range t.Rows {
		cells := slices.Clone(row.Cells)
		for _, guide := range slices.Backward(row.Guides) {
			cells[t.Label] = drawn[guide] + cells[t.Label]
		}
		table.Rows = append(table.Rows, cells)
	}
	return titleLine(t.Title) + table.Render(out.Palette) + titleLine(t.More())
}
