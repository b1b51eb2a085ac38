package builtins

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/ui/render"
)

// cellFormats says how a table spells its numbers. An empty spec is the usual way.
type cellFormats struct {
	floats   string
	byColumn []string
	byTitle  map[string]string
	// err is the first failure to apply one.
	err error
}

func (f *cellFormats) Unpack(v starlark.Value) error {
	spec := func(v starlark.Value) string {
		if v == starlark.None {
			return ""
		}
		return display(v)
	}
	switch v := v.(type) {
	case starlark.String:
		f.floats = string(v)
	case starlark.IterableMapping:
		f.byTitle = map[string]string{}
		for title, value := range starlark.Entries(v) {
			f.byTitle[display(title)] = spec(value)
		}
	case starlark.Iterable:
		for value := range starlark.Elements(v) {
			f.byColumn = append(f.byColumn, spec(value))
		}
	default:
		return fmt.Errorf("got %s, want a string, a list or a dict", v.Type())
	}
	return nil
}

func (f *cellFormats) spell(value starlark.Value, column int, header []string) string {
	spec := ""
	switch _, isFloat := value.(starlark.Float); {
	case column < len(f.byColumn):
		spec = f.byColumn[column]
	case f.byTitle != nil && column < len(header):
		spec = f.byTitle[header[column]]
	case isFloat:
		spec = f.floats
	}
	text, err := spellCell(value, spec)
	f.err = cmp.Or(f.err, err)
	return text
}

// spellCell applies a spec to a number. Anything else is spelled the usual way.
func spellCell(value starlark.Value, spec string) (string, error) {
	switch number, isNumber := starlark.AsFloat(value); {
	case !isNumber || spec == "":
		return cell(value), nil
	case spec == nanosecondUnit:
		return render.Duration(number), nil
	}
	return applyFormat(value, spec)
}

// check reports a format that failed, or that names no column of the finished table.
func (f *cellFormats) check(table render.Table) error {
	for title := range f.byTitle {
		if len(table.Rows) > 0 && !slices.Contains(table.Header, title) {
			return fmt.Errorf("formats names %q, which is not a column; the titles are %q", title, table.Header)
		}
	}
	return f.err
}
