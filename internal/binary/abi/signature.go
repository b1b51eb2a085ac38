package abi

import (
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
)

// SignatureType returns the type that a demangled signature spells. A class or
// an enumeration that is passed by value is Opaque: the name does not say which
// it is, nor how large.
func SignatureType(arch elffile.Arch, name string) *dwarfinfo.Type {
	t := dwarfinfo.Type{Size: 8}
	bare := unqualified(name)
	switch last := bare[max(0, len(bare)-1):]; {
	case strings.HasSuffix(bare, "::*"):
	case last == "*":
		t.Kind, t.Elem = dwarfinfo.Pointer, referredType(arch, strings.TrimSuffix(bare, "*"))
	case last == "&":
		t.Kind, t.Elem = dwarfinfo.Reference, referredType(arch, strings.TrimRight(bare, "&"))
	case (last == ")" || last == "]") && pointsToDeclarator(bare), bare == "decltype(nullptr)":
		t.Kind, t.Elem = dwarfinfo.Pointer, &dwarfinfo.Type{}
	case isString(bare): // a class that must be copied by its own code is passed by its address
		t.Kind, t.Elem = dwarfinfo.Reference, dwarfinfo.Type{}.Named(bare)
	default:
		t = builtin(arch, bare)
	}
	return t.Named(name)
}

func referredType(arch elffile.Arch, name string) *dwarfinfo.Type {
	if isString(unqualified(name)) {
		return dwarfinfo.Type{}.Named(name)
	}
	return SignatureType(arch, name)
}

func isString(name string) bool {
	outermost, _, _ := strings.Cut(name, "<")
	isLibrarys := strings.HasPrefix(outermost, "std::") && strings.HasSuffix(outermost, "::basic_string")
	return isLibrarys && strings.HasSuffix(name, ">")
}

func unqualified(name string) string {
	for _, qualifier := range []string{" restrict", " __restrict", " volatile", " const", " volatile"} {
		name = strings.TrimSuffix(name, qualifier)
	}
	return name
}

// pointsToDeclarator reports whether a name is that of a pointer or reference
// to a function or an array, as in "void (*)(int)".
func pointsToDeclarator(name string) bool {
	depth := 0
	for i, r := range name {
		switch {
		case r == '<':
			depth++
		case r == '>':
			depth--
		case depth == 0 && (strings.HasPrefix(name[i:], "(*") || strings.HasPrefix(name[i:], "(&")):
			return true
		case depth == 0 && strings.HasPrefix(name[i:], "::*"):
			return false
		}
	}
	return false
}

func builtin(arch elffile.Arch, name string) dwarfinfo.Type {
	t := dwarfinfo.Type{Kind: dwarfinfo.Signed}
	base, unsigned := strings.CutPrefix(name, "unsigned ")
	switch base {
	case "char", "signed char", "char8_t":
		t.Size, t.Char = 1, name == "char" || name == "char8_t"
	case "short", "char16_t":
		t.Size = 2
	case "int", "wchar_t", "char32_t":
		t.Size = 4
	case "long", "long long":
		t.Size = 8
	case "__int128":
		t.Size = 16
	case "bool":
		return dwarfinfo.Type{Kind: dwarfinfo.Bool, Size: 1}
	case "float":
		return dwarfinfo.Type{Kind: dwarfinfo.Float, Size: 4}
	case "double":
		return dwarfinfo.Type{Kind: dwarfinfo.Float, Size: 8}
	case "long double":
		return dwarfinfo.Type{Kind: dwarfinfo.Float, Size: 16}
	case "void":
		return dwarfinfo.Type{Kind: dwarfinfo.Void}
	default:
		return dwarfinfo.Type{}
	}
	plain := name == "char" || name == "wchar_t"
	if unsigned || plain && arch == elffile.ARM64 || !plain && strings.HasSuffix(name, "_t") {
		t.Kind = dwarfinfo.Unsigned
	}
	return t
}
