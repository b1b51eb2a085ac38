package builtins

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"probesh/internal/base/memory"
	"probesh/internal/ui/render"
)

// CheckLength refuses a number of items that would not fit in memory as a list.
func CheckLength(items int) error {
	const bytesPerItem = 32 // its place in the list, and as much again while the list is copied
	if most := memory.Budget() / bytesPerItem; int64(items) > most {
		return fmt.Errorf("%s items do not fit in this machine's memory, which holds about %s; "+
			"take fewer, or go through them with a for loop", render.Count(items), render.Count(most))
	}
	return nil
}

// checkRanges refuses a range that is too long to be collected. It is the one
// value that can have more items than there is memory.
func checkRanges(function string, args starlark.Tuple, kwargs []starlark.Tuple) error {
	for _, pair := range kwargs {
		if err := checkRanges(function, pair[1:], nil); err != nil {
			return err
		}
	}
	for _, arg := range args {
		if arg.Type() != "range" {
			continue
		}
		if err := CheckLength(starlark.Len(arg)); err != nil {
			return fmt.Errorf("%s: %w", function, err)
		}
	}
	return nil
}

// deepestValue is the most levels that a value may nest to be spelled, or to be
// read as JSON. It is the limit of Go's own JSON decoder.
const deepestValue = 10_000

// checkNesting refuses values whose spelling would overflow the stack.
func checkNesting(function string, args starlark.Tuple, _ []starlark.Tuple) error {
	if nestsTooDeep(args, 0, map[starlark.Value]bool{}) {
		return fmt.Errorf("%s: the value nests more than %d levels deep; spell a part of it", function, deepestValue)
	}
	return nil
}

// nestsTooDeep looks into each list and dict only once, since one may hold itself.
func nestsTooDeep(v starlark.Value, depth int, seen map[starlark.Value]bool) bool {
	var inner starlark.Tuple
	switch v := v.(type) {
	case starlark.Tuple:
		inner = v
	case *starlark.List:
		if !seen[v] {
			seen[v], inner = true, slices.Collect(v.Elements())
		}
	case *starlark.Dict:
		if !seen[v] {
			seen[v], inner = true, slices.Concat(v.Items()...)
		}
	case *structValue:
		for _, name := range v.AttrNames() {
			field, _ := v.Attr(name) // It has the names that it lists.
			inner = append(inner, field)
		}
	}
	return slices.ContainsFunc(inner, func(item starlark.Value) bool {
		return depth > deepestValue || nestsTooDeep(item, depth+1, seen)
	})
}

// checkZip is checkRanges for the one argument that decides the length of a zip.
func checkZip(function string, args starlark.Tuple, _ []starlark.Tuple) error {
	if len(args) == 0 {
		return nil
	}
	byLength := func(a, b starlark.Value) int { return cmp.Compare(starlark.Len(a), starlark.Len(b)) }
	return checkRanges(function, starlark.Tuple{slices.MinFunc(args, byLength)}, nil)
}

// guardedUniverse returns those of Starlark's own builtins that could crash the
// runtime, each behind a check of its arguments.
func guardedUniverse() starlark.StringDict {
	guarded := starlark.StringDict{}
	for name, check := range map[string]func(string, starlark.Tuple, []starlark.Tuple) error{
		"bytes": checkRanges, "enumerate": checkRanges, "list": checkRanges, "reversed": checkRanges,
		"set": checkRanges, "sorted": checkRanges, "tuple": checkRanges, "zip": checkZip,
		"print": checkNesting, "repr": checkNesting, "str": checkNesting,
	} {
		original := starlark.Universe[name].(*starlark.Builtin)
		guarded[name] = starlark.NewBuiltin(name, func(
			thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple,
		) (starlark.Value, error) {
			if err := check(name, args, kwargs); err != nil {
				return nil, err
			}
			return original.CallInternal(thread, args, kwargs)
		})
	}
	return guarded
}
