package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
	"probesh/internal/probe/variables"
)

// column is one value that every entry is to record.
type column struct {
	label, text string
	request     fetch.Request
	// wildcard is the $params or $vars that asked for it. Such a value may be missing.
	wildcard string
}

// expand parses the arguments, and replaces $params and $vars by what they stand for.
func expand(sym *symbols.Symbol, scopes []*variables.Scope, args []Arg) (columns []column, err error) {
	for _, arg := range args {
		text := strings.TrimSpace(arg.Expr)
		if arg.Expr == "" && arg.Param >= 0 {
			text = fmt.Sprintf("$param%d", arg.Param)
		}
		if text == "$params" || text == "$vars" {
			columns, err = expandWildcard(columns, scopes, text)
		} else {
			c := column{label: cmp.Or(arg.Label, text), text: text}
			if c.request, err = fetch.Parse(text); err == nil {
				columns, err = with(columns, c)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("cannot fetch %q in %s: %w", text, sym.Name, err)
		}
	}
	return columns, nil
}

// expandWildcard fails only if no entry can list its variables.
func expandWildcard(columns []column, scopes []*variables.Scope, wildcard string) ([]column, error) {
	var failures []error
	for _, scope := range scopes {
		names, err := scope.Names(wildcard == "$vars")
		if err != nil {
			failures = append(failures, err)
		}
		for _, name := range names {
			request, err := fetch.Parse(name)
			// A variable may be called arg0, or something that no expression can spell.
			if err != nil || request.Op != fetch.Param && !scope.IsMarker() {
				request = fetch.Request{Expr: &fetch.Expr{Op: fetch.Name, Text: name}}
			}
			if columns, err = with(columns, column{name, name, request, wildcard}); err != nil {
				return nil, err
			}
		}
	}
	if len(failures) > 0 && len(failures) == len(scopes) {
		return nil, failures[0]
	}
	return columns, nil
}

// with adds a column, unless it is there already.
func with(columns []column, c column) ([]column, error) {
	at := slices.IndexFunc(columns, func(other column) bool { return other.label == c.label })
	switch {
	case at < 0:
		return append(columns, c), nil
	case columns[at].text != c.text:
		return nil, fmt.Errorf("the label %s is given to both %s and %s; choose another", c.label, columns[at].text, c.text)
	case c.wildcard == "":
		columns[at] = c
	}
	return columns, nil
}

// table has a fetch for each column at each entry.
type table struct {
	sym     *symbols.Symbol
	columns []column
	rows    []row
}

type row struct {
	scope   *variables.Scope
	fetches []probe.Fetch
	errs    []error // why a fetch is empty
}

// fill fails if a value that was asked for outright cannot be had at every entry.
func fill(sym *symbols.Symbol, scopes []*variables.Scope, columns []column) (*table, error) {
	t := &table{sym: sym, columns: columns}
	for i, scope := range scopes {
		r := t.bestRow(scope)
		for j, err := range r.errs {
			if _, malformed := errors.AsType[*fetch.FormError](err); malformed {
				return nil, err
			}
			if err != nil && columns[j].wildcard == "" {
				return nil, fmt.Errorf("cannot fetch %s in %s: %w", columns[j].text, describe(sym, sym.Entries[i]), err)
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
func (t *table) bestRow(entry *variables.Scope) (best row) {
	choices := []*variables.Scope{entry}
	if slices.ContainsFunc(t.columns, func(c column) bool { return entry.NamesParameter(c.request.Expr) }) {
		choices = entry.Choices()
	}
	least := 0
	for i, scope := range choices {
		r, cost := row{scope: scope}, 0
		for _, c := range t.columns {
			value, err := scope.Fetch(c.request)
			switch {
			case err == nil:
			case c.wildcard == "":
				cost += len(t.columns)
			default:
				value, cost = probe.Fetch{}, cost+1
			}
			r.fetches, r.errs = append(r.fetches, value), append(r.errs, err)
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

// settle removes the columns that no entry has, and returns the labels of the
// others and a warning for each that is missing anywhere.
func (t *table) settle() (labels, warnings []string) {
	kept := make([][]probe.Fetch, len(t.rows))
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
			warnings = append(warnings, fmt.Sprintf("%s is None at %d of the %d entries of %s: %v", c.label, len(missing), len(t.rows), t.sym.Name, missing[0]))
		}
		labels = append(labels, c.label)
		for i, r := range t.rows {
			kept[i] = append(kept[i], r.fetches[j])
		}
	}
	for i := range t.rows {
		t.rows[i].fetches = kept[i]
	}
	return labels, warnings
}
