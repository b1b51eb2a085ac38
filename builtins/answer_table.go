package builtins

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/trace/answer"
)

// shareFormat marks a column whose numbers are parts of 1.
const shareFormat = "share"

// deepestTree stops a row that is among its own children.
const deepestTree = 200

// column says how to get a cell from a row.
type column struct {
	title string
	// picker is a key, or a function of the row.
	picker starlark.Value
	format string
}

// keyColumn returns the column of a key, whose name may tell its format.
func keyColumn(title, key string) column {
	if strings.HasSuffix(key, "_ns") {
		return column{title, starlark.String(key), nanosecondUnit}
	}
	return column{title, starlark.String(key), ""}
}

// tableLayout says how to make an answer's table of a script's rows.
type tableLayout struct {
	columns []column
	// children picks the rows under a row. It is nil unless the table is a tree.
	children starlark.Value
}

// Unpack reads the columns.
func (l *tableLayout) Unpack(v starlark.Value) error {
	columns, isDict := v.(*starlark.Dict)
	if !isDict || columns.Len() == 0 {
		return fmt.Errorf(`got %s, want a dict from each title to a key, as in {"function": "name"}`, v)
	}
	for title, picker := range columns.Entries() {
		next := column{title: display(title), picker: picker}
		if key, isKey := picker.(starlark.String); isKey {
			next = keyColumn(next.title, string(key))
		} else if pair, isPair := picker.(starlark.Tuple); isPair && len(pair) == 2 {
			next.picker, next.format = pair[0], display(pair[1])
		}
		l.columns = append(l.columns, next)
	}
	return nil
}

func (d *draft) table(c *Call) (starlark.Value, error) {
	var rows starlark.Iterable
	var layout tableLayout
	var title, label string
	top, isOnPage := -1, true
	if err := c.Unpack("rows", &rows, "columns", &layout, "title?", &title, "label??", &label, "top??", &top,
		"children??", &layout.children, "page?", &isOnPage); err != nil {
		return nil, err
	}
	shown, omitted := firstOf(rows, top)
	table, err := layout.fill(c, shown)
	if err != nil {
		return nil, err
	}
	table.Title, table.Omitted = title, omitted
	if label != "" {
		table.Label = slices.IndexFunc(layout.columns, func(each column) bool { return each.title == label })
	}
	if table.Label < 0 {
		return nil, fmt.Errorf("%s: label is %q, which is the title of no column", c.Name, label)
	}
	d.add(table, isOnPage)
	return starlark.None, nil
}

func (l *tableLayout) fill(c *Call, rows []starlark.Value) (answer.Table, error) {
	var table answer.Table
	for _, each := range l.columns {
		table.Columns = append(table.Columns, answer.Column{Title: each.title})
	}
	for _, row := range rows {
		if err := l.addRow(c, &table, row, nil); err != nil {
			return table, err
		}
	}
	return table, nil
}

func (l *tableLayout) addRow(c *Call, table *answer.Table, source starlark.Value, guides []answer.Guide) error {
	if len(guides) > deepestTree {
		return fmt.Errorf("%s: the rows nest more than %d deep; is one among its own children?", c.Name, deepestTree)
	}
	row := answer.Row{Guides: guides}
	for i, each := range l.columns {
		value, err := c.pick(source, each.picker)
		if err != nil {
			return err
		}
		format := each.format
		if format == shareFormat {
			format, row.Share = ".1%", new(min(max(numberOrZero(value), 0), 1))
		}
		text, err := spellCell(value, format)
		if err != nil {
			return fmt.Errorf("%s: the column %q: %w", c.Name, each.title, err)
		}
		_, isWords := value.(starlark.String)
		isWords = isWords && text != ""
		table.Columns[i].HasWords = table.Columns[i].HasWords || isWords
		row.Cells = append(row.Cells, text)
	}
	table.Rows = append(table.Rows, row)
	if l.children == nil {
		return nil
	}
	picked, err := c.pick(source, l.children)
	children, _ := picked.(starlark.Indexable)
	for i := 0; err == nil && children != nil && i < children.Len(); i++ {
		err = l.addRow(c, table, children.Index(i), row.ChildGuides(i == children.Len()-1))
	}
	return err
}
