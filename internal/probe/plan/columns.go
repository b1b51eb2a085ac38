package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe/fetch"
	"probesh/internal/probe/variables"
)

// column is one value that every call is to record.
type column struct {
	label, text string
	request     fetch.Request
	moment      moment
	// wildcard is the $params or $vars that asked for it. Such a value may be missing.
	wildcard string
}

// moment is when, and as what, a value is read.
type moment uint8

const (
	atEntry moment = iota
	asRetval
	atReturn
)

// retvalKey stands for the return value among the labels of Plan.Enums.
const retvalKey = "$ret"

// columnsOf returns the values that the options ask for, in the order of their moments.
func columnsOf(sym *symbols.Symbol, scopes []*variables.Scope, options Options) ([]column, error) {
	args := options.Args
	if len(args) == 0 && sym.Kind == symbols.Marker {
		args = []Arg{{Expr: "$params"}}
	}
	columns, err := expand(sym, scopes, args)
	if err != nil || sym.Kind == symbols.Marker {
		return columns, err
	}
	if options.wantsRetval() {
		result := column{label: retvalKey, moment: asRetval, request: fetch.Request{Expr: &fetch.Expr{Op: fetch.Result}}}
		if options.RetvalType != "" {
			t, err := fetch.ParseType(options.RetvalType)
			if err != nil {
				return nil, fmt.Errorf("cannot record the result of %s: %w", sym.Name, err)
			}
			result.request.Type = &t
		}
		columns = append(columns, result)
	}
	later, err := expand(sym, scopes, options.RetArgs)
	for _, c := range later {
		c.moment = atReturn
		columns = append(columns, c)
	}
	return columns, err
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
			c := column{label: name, text: name, request: request, wildcard: wildcard}
			if columns, err = with(columns, c); err != nil {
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
		return nil, fmt.Errorf("the label %s is given to both %s and %s; choose another",
			c.label, columns[at].text, c.text)
	case c.wildcard == "":
		columns[at] = c
	}
	return columns, nil
}
