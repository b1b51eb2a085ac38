package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"strconv"
	"strings"
)

// spelling is a type as the source would write it, in two halves: a declared
// name would go between them. C++ types are spelled as in a demangled
// signature ("char const*"), so that a script can match either.
type spelling struct{ left, right string }

// maxSpelling bounds names, which can double in length with each level.
const maxSpelling = 4096

func (s spelling) String() string {
	text := s.left + s.right
	if strings.HasPrefix(s.right, "(") {
		text = s.left + " " + s.right
	}
	return text[:min(len(text), maxSpelling)]
}

// usualName turns GCC's names for the integer types into everyone else's.
func usualName(name string) string {
	if size, ok := strings.CutSuffix(name, " unsigned int"); ok {
		return "unsigned " + size
	}
	if strings.HasPrefix(name, "long ") || strings.HasPrefix(name, "short ") {
		return strings.TrimSuffix(name, " int")
	}
	return name
}

// tagged spells a struct, class, union or enumeration.
func (b typeBuilder) tagged(e die) spelling {
	if b.language != C && e.name() != "" {
		return spelling{left: e.qualifiedName()}
	}
	keyword := "struct "
	switch e.tag() {
	case dwarf.TagUnionType:
		keyword = "union "
	case dwarf.TagEnumerationType:
		keyword = "enum "
	}
	return spelling{left: keyword + cmp.Or(e.name(), "{...}")}
}

func (s spelling) qualified(tag dwarf.Tag, language Language) spelling {
	word := "const"
	switch tag {
	case dwarf.TagVolatileType:
		word = "volatile"
	case dwarf.TagAtomicType:
		word = "_Atomic"
	case dwarf.TagRestrictType:
		return s
	}
	if language == CPlusPlus || strings.HasSuffix(s.left, "*") {
		s.left += " " + word
	} else {
		s.left = word + " " + s.left
	}
	return s
}

func (s spelling) pointedTo(mark string, language Language) spelling {
	switch {
	case strings.HasPrefix(s.right, "("), strings.HasPrefix(s.right, "["):
		return spelling{s.left + " (" + strings.TrimSpace(mark), ")" + s.right}
	case language == CPlusPlus, strings.HasSuffix(s.left, "*"):
		return spelling{s.left + mark, s.right}
	}
	return spelling{s.left + " " + mark, s.right}
}

func (s spelling) arrayOf(count int64) spelling {
	if count < 0 {
		return spelling{s.left, "[]" + s.right}
	}
	return spelling{s.left, "[" + strconv.FormatInt(count, 10) + "]" + s.right}
}

func (s spelling) returnedBy(params []string) spelling {
	return spelling{s.left, "(" + strings.Join(params, ", ") + ")" + s.right}
}

// Named returns a type that no debug information describes, with a spelling.
func (t Type) Named(name string) *Type {
	t.spelling = spelling{left: name}
	return &t
}
