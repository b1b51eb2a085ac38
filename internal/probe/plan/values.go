package plan

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
	"probesh/internal/probe/variables"
)

// table has a value for each column at each of a symbol's entries.
type table struct {
	sym     *symbols.Symbol
	columns []column
	rows    []row
}

// row is the values of one entry.
type row struct {
	entry symbols.Entry
	scope *variables.Scope
	// result is the scope that knows the type of its result.
	result *variables.Scope
	values []variables.Value
	errs   []error // why a value is absent
	// retArgs is what the entry's returns record, once the table is laid out.
	retArgs []probe.Fetch
}

// newTable fails if a value that was asked for outright cannot be had at every entry.
func newTable(sym *symbols.Symbol, options Options) (*table, error) {
	scopes := make([]*variables.Scope, len(sym.Entries))
	for i, entry := range sym.Entries {
		scopes[i] = variables.At(sym, entry)
	}
	columns, err := columnsOf(sym, scopes, options)
	if err != nil {
		return nil, err
	}
	t := &table{sym: sym, columns: columns}
	for i, scope := range scopes {
		r := t.bestRow(sym.Entries[i], scope)
		for j, err := range r.errs {
			_, malformed := errors.AsType[*fetch.FormError](err)
			switch c := columns[j]; {
			case malformed:
				return nil, err
			case err != nil && c.moment == asRetval:
				return nil, fmt.Errorf("cannot record the result of %s: %w", sym.Name, err)
			case err != nil && c.wildcard == "":
				return nil, fmt.Errorf("cannot fetch %s in %s: %w", c.text, describe(sym, r.entry), err)
			}
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

// describe names an entry so that it can be told from the symbol's others.
func describe(sym *symbols.Symbol, entry symbols.Entry) string {
	switch {
	case entry.Inlined && sym.Kind == symbols.Function:
		return fmt.Sprintf("the copy of %s that is inlined in %s", sym.Name, entry.Copy.Host.QualifiedName)
	case len(sym.Entries) > 1 && entry.Name != nil && entry.Name.Clone:
		return entry.Name.Symbol
	case len(sym.Entries) > 1:
		return fmt.Sprintf("%s at offset %#x", sym.Name, entry.Offset)
	}
	return sym.Name
}

// bestRow reads the values where the fewest are missing.
func (t *table) bestRow(entry symbols.Entry, first *variables.Scope) (best row) {
	choices := []*variables.Scope{first}
	if slices.ContainsFunc(t.columns, func(c column) bool { return first.NamesParameter(c.request.Expr) }) {
		choices = first.Choices()
	}
	least := 0
	for i, scope := range choices {
		r, cost := row{entry: entry, scope: scope, result: resultScope(t.sym, scope)}, 0
		for _, c := range t.columns {
			value, err := r.read(c)
			switch {
			case err == nil:
			case c.wildcard == "":
				cost += len(t.columns)
			default:
				cost++
			}
			r.values, r.errs = append(r.values, value), append(r.errs, err)
		}
		if i == 0 || cost < least {
			best, least = r, cost
		}
		if least == 0 {
			break
		}
	}
	return best
}

func (r *row) read(c column) (variables.Value, error) {
	switch {
	case c.moment == atEntry:
		return r.scope.Fetch(c.request)
	case r.entry.Inlined: // it has no return
		return variables.Value{}, nil
	case c.moment == asRetval:
		return r.result.Retval(c.request.Type)
	}
	return r.scope.FetchAtReturn(c.request)
}

// settle returns the columns that some entry has, and a warning for each that is missing anywhere.
func (t *table) settle() (kept []int, warnings []string) {
	for j, c := range t.columns {
		var missing []error
		for _, r := range t.rows {
			if r.errs[j] != nil {
				missing = append(missing, r.errs[j])
			}
		}
		if len(missing) == len(t.rows) {
			warnings = append(warnings, fmt.Sprintf("%s of %s leaves out %s: %v", c.wildcard, t.sym.Name, c.label, missing[0]))
			continue
		}
		if len(missing) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s is None at %d of the %d entries of %s: %v",
				c.label, len(missing), len(t.rows), t.sym.Name, missing[0]))
		}
		kept = append(kept, j)
	}
	for _, r := range t.rows {
		for _, warning := range r.scope.Warnings {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return kept, warnings
}
