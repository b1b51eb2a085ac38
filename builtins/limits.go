package builtins

import (
	"fmt"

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

// guardedUniverse returns those of Starlark's own builtins that collect what
// they are given, each behind checkRanges.
func guardedUniverse() starlark.StringDict {
	guarded := starlark.StringDict{}
	for _, name := range []string{"bytes", "enumerate", "list", "reversed", "set", "sorted", "tuple", "zip"} {
		original := starlark.Universe[name].(*starlark.Builtin)
		guarded[name] = starlark.NewBuiltin(name, func(
			thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple,
		) (starlark.Value, error) {
			collected := args
			if name == "zip" {
				collected = shortest(args)
			}
			if err := checkRanges(name, collected, kwargs); err != nil {
				return nil, err
			}
			return original.CallInternal(thread, args, kwargs)
		})
	}
	return guarded
}

// shortest returns the one argument that decides the length of a zip, if there are any.
func shortest(args starlark.Tuple) starlark.Tuple {
	var found starlark.Tuple
	for i, arg := range args {
		if found == nil || starlark.Len(arg) < starlark.Len(found[0]) {
			found = args[i : i+1]
		}
	}
	return found
}
