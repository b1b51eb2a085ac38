package builtins

import (
	"fmt"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/binary/symbols"
	"probesh/internal/ui/console"
)

func symbolClass() *Class[*symbols.Symbol] {
	type S = *symbols.Symbol
	return declare("Symbol", func() Class[S] {
		return Class[S]{
			Doc: "A function, a place or a static marker in one file, ready for `arm()`.",
			Attrs: []Attr[S]{
				{
					Name: "name",
					Doc:  "the qualified name, without a signature",
					Get:  func(s S) starlark.Value { return starlark.String(s.Name) },
				},
				{
					Name: "spelling",
					Doc:  "the name with what it takes for `resolve()` to find this one alone",
					Get:  func(s S) starlark.Value { return starlark.String(s.Spelling()) },
				},
				{
					Name: "mangled",
					Doc:  "the linker's name, or `None`",
					Get:  func(s S) starlark.Value { return stringOrNone(s.Mangled) },
				},
				{
					Name: "file",
					Doc:  "the path of the program or library",
					Get:  func(s S) starlark.Value { return starlark.String(s.Binary.File.Path) },
				},
				{
					Name: "offset",
					Doc:  "the file offset of the main entry",
					Get:  func(s S) starlark.Value { return starlark.MakeUint64(s.Offset) },
				},
				{
					Name: "address",
					Doc:  "its link-time address, as `nm` prints it",
					Get:  func(s S) starlark.Value { return starlark.MakeUint64(s.Address) },
				},
				{
					Name: "size",
					Doc:  "the bytes of code there; 0 for a place",
					Get:  func(s S) starlark.Value { return starlark.MakeUint64(s.Size) },
				},
				{
					Name: "build_id",
					Doc:  "the file's build-id, or `None`",
					Get:  func(s S) starlark.Value { return stringOrNone(s.Binary.File.BuildID) },
				},
				{Name: "inlined", Doc: "whether it exists only as inlined copies",
					Get: func(s S) starlark.Value { return starlark.Bool(s.Entries[0].Inlined && s.Kind == symbols.Function) }},
				{Name: "sites", Doc: "the file offsets of all its entries", Get: sitesOf},
				{Name: "source", Doc: "`file:line`, or `None` without debug information", Try: sourceOf},
				{Name: "end", Doc: "the Symbol at which a pair ends; else `None`", Get: func(s S) starlark.Value {
					return symbolOrNone(s.End)
				}},
				{Name: "callee", Doc: "the function that a call site calls, if it is in this file; else `None`",
					Get: func(s S) starlark.Value { return symbolOrNone(s.Callee()) }},
				{Name: "params", Doc: "its Params, without `this`; empty if neither DWARF nor a signature tells", Try: paramsOf},
			},
			String: func(s S) string {
				return fmt.Sprintf("<Symbol %s at %s+%#x>", s.Spelling(), filepath.Base(s.Binary.File.Path), s.Offset)
			},
			Show:    showSymbol,
			Columns: []string{"offset", "size", "function", "source"},
			Row:     symbolRow,
			Key:     func(s S) any { return s.Identity() },
		}
	})
}

func sitesOf(s *symbols.Symbol) starlark.Value {
	return listOf(s.Entries, func(e symbols.Entry) starlark.Value { return starlark.MakeUint64(e.Offset) })
}

func sourceOf(s *symbols.Symbol) (starlark.Value, error) {
	position, err := s.Source()
	if err != nil || position.Line == 0 {
		return starlark.None, err
	}
	return starlark.String(position.String()), nil
}

// sourceText is for display, where damaged debug information must not hide the rest.
func sourceText(s *symbols.Symbol) string {
	source, _ := sourceOf(s)
	text, _ := starlark.AsString(source)
	return text
}

func symbolRow(s *symbols.Symbol) []string {
	_, source := filepath.Split(sourceText(s))
	return []string{fmt.Sprintf("%#x", s.Offset), fmt.Sprint(s.Size), s.Spelling(), source}
}

func showSymbol(s *symbols.Symbol, screen *Screen) {
	place := fmt.Sprintf("%#x", s.Offset)
	if s.Size > 0 {
		place += fmt.Sprintf(", %d bytes", s.Size)
	}
	if len(s.Entries) > 1 {
		place += fmt.Sprintf("; %d sites in all", len(s.Entries))
	}
	var declared []string
	params, _ := s.Params()
	for _, p := range params {
		declared = append(declared, p.String())
	}
	screen.Styled(console.Strong, "%s", s.Spelling())
	screen.Fields("file", s.Binary.File.Path, "offset", place,
		"source", sourceText(s), "params", strings.Join(declared, ", "))
}

// param is a parameter, with what arm() needs to fetch it.
type param struct {
	symbols.Param
	symbol *symbols.Symbol
	index  int
}

func paramsOf(s *symbols.Symbol) (starlark.Value, error) {
	declared, err := s.Params()
	if err != nil {
		return nil, err
	}
	params := make([]param, len(declared))
	for i, p := range declared {
		params[i] = param{p, s, i}
	}
	return paramClass().List(params), nil
}

func paramClass() *Class[param] {
	return declare("Param", func() Class[param] {
		return Class[param]{
			Doc: "A parameter of a function. `arm()` takes one in `args`.",
			Attrs: []Attr[param]{
				{
					Name: "name",
					Doc:  "its name, or `None` without DWARF",
					Get:  func(p param) starlark.Value { return stringOrNone(p.Name) },
				},
				{Name: "type", Doc: "its type, as text", Get: func(p param) starlark.Value { return starlark.String(p.Type) }},
			},
			String:  param.String,
			Columns: []string{"name", "type"},
			Row:     func(p param) []string { return []string{p.Name, p.Type} },
			Key:     func(p param) any { return [2]any{p.symbol.Identity(), p.index} },
		}
	})
}
