package builtins

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"go.starlark.net/starlark"

	"probesh/internal/ui/render"
)

// absent stands for None in a table.
const absent = "-"

// tabular is a value that has a row in a table of its kind, if it has columns.
type tabular interface {
	columns() []string
	row() []string
}

func printTable(c *Call) (starlark.Value, error) {
	var rows starlark.Iterable
	var builder tableBuilder
	err := c.Unpack("rows", &rows, "header??", intoStrings(&builder.Header), "align??", intoAlignments(&builder.Align),
		"formats??", &builder.formats)
	if err != nil {
		return nil, err
	}
	builder.fixedHeader = builder.Header != nil
	for row := range starlark.Elements(rows) {
		if err := c.Context().Err(); err != nil {
			return nil, err
		}
		if err := builder.add(row); err != nil {
			return nil, fmt.Errorf("%s: row %d: %w", c.Name, len(builder.Rows), err)
		}
	}
	if err := builder.formats.check(builder.Table); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	c.Console.Out.Printf("%s", builder.Render(c.Console.Out.Palette))
	return starlark.None, nil
}

func intoAlignments(target *[]render.Alignment) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		for _, mark := range display(v) {
			switch mark {
			case '<':
				*target = append(*target, render.Left)
			case '>':
				*target = append(*target, render.Right)
			default:
				return fmt.Errorf("got %s, want a < or a > for each column", v)
			}
		}
		return nil
	})
}

type tableBuilder struct {
	render.Table
	fixedHeader bool // else it grows with the keys that rows have
	formats     cellFormats
}

func (b *tableBuilder) add(row starlark.Value) error {
	if row, ok := row.(tabular); ok && row.columns() != nil && !b.fixedHeader {
		b.Header, b.Rows = row.columns(), append(b.Rows, row.row())
		return nil
	}
	var cells []string
	switch row := row.(type) {
	case starlark.IterableMapping:
		for key, value := range starlark.Entries(row) {
			cells = b.place(cells, display(key), value)
		}
	case starlark.Iterable:
		for value := range starlark.Elements(row) {
			cells = append(cells, b.formats.spell(value, len(cells), b.Header))
		}
	case starlark.String:
		return fmt.Errorf("got a string, want a list of cells: [%s]", row)
	case starlark.HasAttrs:
		for _, name := range row.AttrNames() {
			if b.fixedHeader && !slices.Contains(b.Header, name) {
				continue
			}
			value, err := row.Attr(name)
			if err != nil {
				return err
			}
			if _, isMethod := value.(starlark.Callable); !isMethod {
				cells = b.place(cells, name, value)
			}
		}
	default:
		return fmt.Errorf("got %s, want a list, a dict or a struct", row.Type())
	}
	b.Rows = append(b.Rows, cells)
	return nil
}

// place puts a value in the column with that title.
func (b *tableBuilder) place(cells []string, title string, value starlark.Value) []string {
	column := slices.Index(b.Header, title)
	if column < 0 {
		if b.fixedHeader {
			return cells
		}
		column, b.Header = len(b.Header), append(b.Header, title)
	}
	for len(cells) <= column {
		cells = append(cells, "")
	}
	cells[column] = b.formats.spell(value, column, b.Header)
	return cells
}

// cell spells a value for a table. Floats get the same number of decimals, so
// that their points line up, unless that would show one as zero.
func cell(value starlark.Value) string {
	switch value := value.(type) {
	case starlark.NoneType:
		return absent
	case starlark.Float:
		if size := math.Abs(float64(value)); size == 0 || (size >= 0.0005 && size < 1e15) {
			return strconv.FormatFloat(float64(value), 'f', 3, 64)
		}
		return strconv.FormatFloat(float64(value), 'g', 3, 64)
	}
	return display(value)
}
