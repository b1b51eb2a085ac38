package builtins

import (
	"fmt"
	"math"
	"time"

	"go.starlark.net/starlark"
)

// unpackFunc makes a function a target for Call.Unpack.
type unpackFunc func(starlark.Value) error

func (f unpackFunc) Unpack(v starlark.Value) error { return f(v) }

// intoSeconds unpacks a number of seconds, which may have a fraction.
func intoSeconds(target *time.Duration) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		seconds, ok := starlark.AsFloat(v)
		switch nanoseconds := seconds * float64(time.Second); {
		case !ok:
			return fmt.Errorf("got %s, want a number of seconds", v.Type())
		case seconds < 0 || math.IsNaN(seconds):
			return fmt.Errorf("got %s, want 0 seconds or more", v)
		case nanoseconds >= math.MaxInt64:
			*target = math.MaxInt64
		default:
			*target = time.Duration(nanoseconds)
		}
		return nil
	})
}

// intoStrings unpacks a list or tuple of strings.
func intoStrings(target *[]string) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		items, ok := v.(starlark.Iterable)
		if !ok {
			return fmt.Errorf("got %s, want a list of strings", v.Type())
		}
		*target = []string{}
		for item := range starlark.Elements(items) {
			text, ok := starlark.AsString(item)
			if !ok {
				return fmt.Errorf("item %d is %s (%s), want a string", len(*target), item, item.Type())
			}
			*target = append(*target, text)
		}
		return nil
	})
}

// listOf returns a list of the values, each converted by wrap.
func listOf[T any](values []T, wrap func(T) starlark.Value) *starlark.List {
	items := make([]starlark.Value, len(values))
	for i, v := range values {
		items[i] = wrap(v)
	}
	return starlark.NewList(items)
}

func stringList(values []string) *starlark.List {
	return listOf(values, func(s string) starlark.Value { return starlark.String(s) })
}

// stringOrNone makes absence explicit: an empty string becomes None.
func stringOrNone(s string) starlark.Value {
	if s == "" {
		return starlark.None
	}
	return starlark.String(s)
}
