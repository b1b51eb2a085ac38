// Package plan turns a symbol, and what is to be recorded of it, into the sites
// and fetches of a probe.
package plan

import (
	"fmt"
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
	"probesh/internal/probe/variables"
)

// Arg is one value to record at each entry.
type Arg struct {
	Label string
	// Expr is an expression, $params or $vars.
	Expr string
	// Param stands in for an empty Expr, as an index in the symbol's Params.
	// It is otherwise -1.
	Param int
}

// Options say what a probe records.
type Options struct {
	Return bool
	Args   []Arg
	// Retval records the result, typed by the debug information unless
	// RetvalType names a type. Either implies Return.
	Retval     bool
	RetvalType string
	// Stack records the stack at each entry.
	Stack  bool
	Safety Safety
}

// Build plans a probe on sym. It loads debug information only for a value that
// is asked for by name, or a result without a type.
func Build(sym *symbols.Symbol, options Options) (_ *probe.Plan, err error) {
	defer sym.Binary.File.Guard(&err)()
	scopes := make([]*variables.Scope, len(sym.Entries))
	for i, entry := range sym.Entries {
		scopes[i] = variables.At(sym, entry)
	}
	args := options.Args
	if len(args) == 0 && sym.Kind == symbols.Marker {
		args = []Arg{{Expr: "$params"}}
	}
	columns, err := expand(sym, scopes, args)
	if err != nil {
		return nil, err
	}
	table, err := fill(sym, scopes, columns)
	if err != nil {
		return nil, err
	}
	plan := &probe.Plan{Arch: sym.Binary.File.Arch, Returns: options.Return || options.Retval || options.RetvalType != ""}
	if options.Stack {
		plan.Stack = probe.WholeStack
	}
	plan.Labels, plan.Warnings = table.settle()
	starts := make([]start, len(sym.Entries))
	for i, row := range table.rows {
		starts[i] = start{Entry: sym.Entries[i], Address: row.scope.Address, Args: row.fetches}
		if starts[i].Retval, err = retval(sym, row.scope, sym.Entries[i], options); err != nil {
			return nil, fmt.Errorf("cannot record the result of %s: %w", sym.Name, err)
		}
		for _, warning := range row.scope.Warnings {
			if !slices.Contains(plan.Warnings, warning) {
				plan.Warnings = append(plan.Warnings, warning)
			}
		}
	}
	if err := placeSites(plan, sym, starts, options.Safety); err != nil {
		return nil, err
	}
	return plan, nil
}

// retval returns nil where there is no result to record.
func retval(sym *symbols.Symbol, scope *variables.Scope, entry symbols.Entry, options Options) (*probe.Fetch, error) {
	if !options.Retval && options.RetvalType == "" || entry.Inlined || sym.Kind == symbols.Marker {
		return nil, nil
	}
	var given *probe.Type
	if options.RetvalType != "" {
		t, err := fetch.ParseType(options.RetvalType)
		if err != nil {
			return nil, err
		}
		given = &t
	}
	result, err := scope.Retval(given)
	return &result, err
}
