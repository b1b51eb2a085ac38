package builtins

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

// structValue is Starlark's struct, made safe to print. The library's own
// recurses until the process dies if a list in it holds the struct again.
type structValue struct {
	*starlarkstruct.Struct
	printing bool
}

func newStruct(fields starlark.StringDict) starlark.Value {
	return &structValue{Struct: starlarkstruct.FromStringDict(starlarkstruct.Default, fields)}
}

func makeStruct(c *Call) (starlark.Value, error) {
	if len(c.Args) > 0 {
		return nil, fmt.Errorf("%s: every field needs a name, as in struct(w = 640)", c.Name)
	}
	return &structValue{Struct: starlarkstruct.FromKeywords(starlarkstruct.Default, c.Kwargs)}, nil
}

func (s *structValue) String() string {
	if s.printing {
		return "struct(...)"
	}
	s.printing = true
	defer func() { s.printing = false }()
	return s.Struct.String()
}

// CompareSameType implements starlark.Comparable.
func (s *structValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return s.Struct.CompareSameType(op, other.(*structValue).Struct, depth)
}

// Show implements Shower.
func (s *structValue) Show(screen *Screen) {
	fields := s.AttrNames()
	for i, name := range fields {
		value, _ := s.Attr(name) // It has the names that it lists.
		fields[i] += " = " + value.String()
	}
	screen.items("struct(", ")", len(fields), fields)
}
