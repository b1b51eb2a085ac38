package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// stackValue is a sequence of stack entries that knows whether it is whole.
type stackValue struct {
	*sequence
	truncated bool
}

func stackOf(e *trace.Event) starlark.Value {
	if e.Stack == nil {
		return starlark.None
	}
	frames := e.Stack.Frames
	entries := sequenceOf("Stack", stackEntryClass(), len(frames), func(i int) *trace.StackEntry { return frames[i] })
	return &stackValue{entries, e.Stack.Truncated}
}

const cutShort = "… (the stack is cut short)"

func (s *stackValue) AttrNames() []string { return []string{"truncated"} }

func (s *stackValue) Attr(name string) (starlark.Value, error) {
	if name != "truncated" {
		return nil, nil //nolint:nilnil // This is how Starlark is told of no such attribute.
	}
	return starlark.Bool(s.truncated), nil
}

func (s *stackValue) String() string {
	if s.truncated {
		return s.sequence.String() + " " + cutShort
	}
	return s.sequence.String()
}

// Show implements Shower.
func (s *stackValue) Show(screen *Screen) {
	s.sequence.Show(screen)
	if s.truncated {
		screen.Styled(console.Faint, cutShort)
	}
}

func stackEntryClass() *Class[*trace.StackEntry] {
	type F = *trace.StackEntry
	return declare("StackEntry", func() Class[F] {
		return Class[F]{
			Doc: "One frame of a call stack.",
			Attrs: []Attr[F]{
				{
					Name: "function",
					Doc:  "the function's name, or `None`",
					Get:  func(f F) starlark.Value { return stringOrNone(f.Function) },
				},
				{
					Name: "file",
					Doc:  "the program or library, or `None`",
					Get:  func(f F) starlark.Value { return stringOrNone(f.File) },
				},
				{
					Name: "offset",
					Doc:  "the offset in that file",
					Get:  func(f F) starlark.Value { return starlark.MakeUint64(f.Offset) },
				},
				{
					Name: "address",
					Doc:  "the address in the process",
					Get:  func(f F) starlark.Value { return starlark.MakeUint64(f.Address) },
				},
				{
					Name: "source",
					Doc:  "`file:line`, or `None`; with inlined code, the innermost line that is not in a system header",
					Get:  func(f F) starlark.Value { return stringOrNone(f.OwnLine().Source) },
				},
				{
					Name: "inlined",
					Doc:  "the names of the functions that are inlined there, innermost first",
					Get:  func(f F) starlark.Value { return stringList(f.InlinedNames()) },
				},
				{
					Name: "lines",
					Doc:  "a `(function, source)` for each inlined function, and then for the frame's own",
					Get:  func(f F) starlark.Value { return listOf(f.Lines(), linePair) },
				},
			},
			String: func(f F) string {
				if source := f.OwnLine().Source; source != "" {
					return f.Label() + " (" + source + ")"
				}
				return f.Label()
			},
			Columns: []string{"function", "source", "file"},
			Row:     func(f F) []string { return []string{f.Label(), f.OwnLine().Source, f.File} },
			Key:     func(f F) any { return fmt.Sprint(*f) },
		}
	})
}

func linePair(line trace.Line) starlark.Value {
	return starlark.Tuple{starlark.String(line.Function), stringOrNone(line.Source)}
}
