package dwarfinfo

import (
	"debug/dwarf"
	"strings"
)

// Kind is what a type is once its typedefs and qualifiers are set aside.
type Kind uint8

// The kinds of type. An enumeration is Signed or Unsigned.
const (
	Opaque Kind = iota // nothing that can be read: a function, a pointer to a member
	Void
	Signed
	Unsigned
	Bool
	Float
	Complex
	Pointer
	Reference
	Array
	Struct // a class or a union too
)

// Type is the type of a value.
type Type struct {
	Kind Kind
	// Size is in bytes. It is 0 for a struct that is only declared (see
	// Layout) and for an array of unknown length.
	Size int64
	// Elem is what a Pointer or Reference leads to, or what an Array holds.
	Elem *Type
	// Count is an Array's length, or -1 if that is not a constant.
	Count int64
	// Char marks the plain char that text is made of.
	Char bool
	// Vector marks an Array that is passed in a vector register.
	Vector bool

	spelling
	die      die // of a Struct or an enumeration
	language Language
}

type typeKey struct {
	die      die
	language Language
}

// typeOf returns the type of a variable, a member or a function's result.
func (d *Data) typeOf(holder die, language Language) *Type {
	return d.typeAt(holder.inherited(dwarf.AttrType).target(), language, 0)
}

func (d *Data) typeAt(e die, language Language, depth int) *Type {
	key := typeKey{e, language}
	if t, ok := d.types[key]; ok {
		return t
	}
	// A type that leads back to itself, as Go allows, ends in an opaque one.
	t := Type{spelling: spelling{left: "?"}}
	if depth < maxChain {
		t = typeBuilder{d, language, depth + 1}.build(e)
	}
	if d.types == nil {
		d.types = map[typeKey]*Type{}
	}
	t.language = language
	d.types[key] = &t
	return &t
}

type typeBuilder struct {
	data     *Data
	language Language
	depth    int
}

func (b typeBuilder) referredBy(e die, attr dwarf.Attr) *Type {
	return b.data.typeAt(e.attr(attr).target(), b.language, b.depth)
}

func (b typeBuilder) build(e die) Type {
	if !e.exists() {
		return Type{Kind: Void, spelling: spelling{left: "void"}}
	}
	if e.attr(dwarf.AttrSignature).present() {
		return *b.referredBy(e, dwarf.AttrSignature)
	}
	size := max(0, int64(e.attr(dwarf.AttrByteSize).number))
	switch e.tag() {
	case dwarf.TagBaseType:
		return baseType(e, size)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return Type{Kind: Struct, Size: size, die: e, spelling: b.tagged(e)}
	case dwarf.TagEnumerationType:
		return b.enumeration(e, size)
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return b.pointer(e)
	case dwarf.TagArrayType:
		return b.array(e)
	case dwarf.TagSubroutineType:
		return b.function(e)
	case dwarf.TagTypedef:
		t := *b.referredBy(e, dwarf.AttrType)
		t.spelling = spelling{left: e.qualifiedName()}
		return t
	case dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		t := *b.referredBy(e, dwarf.AttrType)
		t.spelling = t.qualified(e.tag(), b.language)
		return t
	case dwarf.TagPtrToMemberType:
		class := b.referredBy(e, dwarf.AttrContainingType).String()
		return Type{spelling: b.referredBy(e, dwarf.AttrType).pointedTo(" "+class+"::*", b.language)}
	}
	t := Type{Size: size, spelling: spelling{left: e.name()}}
	if t.left == "decltype(nullptr)" {
		t.Kind, t.Size, t.Elem = Pointer, addressSize, b.referredBy(e, dwarf.AttrType)
	}
	return t
}

func baseType(e die, size int64) Type {
	t := Type{Size: size, spelling: spelling{left: usualName(e.name())}}
	t.Char = size == 1 && (t.left == "char" || t.left == "char8_t")
	const address, boolean, complexFloat, float = 1, 2, 3, 4
	const signed, signedChar, unsigned, unsignedChar, utf = 5, 6, 7, 8, 0x10
	switch e.attr(dwarf.AttrEncoding).number {
	case boolean:
		t.Kind = Bool
	case complexFloat:
		t.Kind = Complex
	case float:
		t.Kind = Float
	case signed, signedChar:
		t.Kind = Signed
	case address, unsigned, unsignedChar, utf:
		t.Kind = Unsigned
	}
	if t.left == "()" || t.left == "!" { // Rust's
		t.Kind = Void
	}
	return t
}

func (b typeBuilder) enumeration(e die, size int64) Type {
	t := Type{Kind: Unsigned, Size: size, die: e, spelling: b.tagged(e)}
	if under := b.referredBy(e, dwarf.AttrType); under.Kind != Void {
		if t.Size = under.Size; under.Kind == Signed {
			t.Kind = Signed
		}
		return t
	}
	for enumerator := range e.children() {
		v := enumerator.attr(dwarf.AttrConstValue)
		if (v.form == formSdata || v.form == formImplicitConst) && int64(v.number) < 0 {
			t.Kind = Signed
		}
	}
	return t
}

func (b typeBuilder) pointer(e die) Type {
	t := Type{Kind: Reference, Size: addressSize, Elem: b.referredBy(e, dwarf.AttrType)}
	mark := "&"
	switch e.tag() {
	case dwarf.TagPointerType:
		t.Kind, mark = Pointer, "*"
	case dwarf.TagRvalueReferenceType:
		mark = "&&"
	}
	if t.left = e.name(); t.left == "" { // only Go and Rust name theirs
		t.spelling = t.Elem.pointedTo(mark, b.language)
	} else if b.language == Rust && strings.HasPrefix(t.left, "&") {
		t.Kind = Reference
	}
	return t
}

// array makes an array of arrays out of one with several dimensions.
func (b typeBuilder) array(e die) Type {
	var counts []int64
	for dimension := range e.children() {
		if dimension.tag() == dwarf.TagSubrangeType && len(counts) < maxChain {
			counts = append(counts, dimension.elementCount())
		}
	}
	if len(counts) == 0 {
		counts = []int64{-1}
	}
	t := b.referredBy(e, dwarf.AttrType)
	for i := len(counts) - 1; i >= 0; i-- {
		t = &Type{
			Kind: Array, Elem: t, Count: counts[i], Size: max(0, counts[i]*t.Size), Vector: e.flag(attrGNUVector),
			spelling: t.arrayOf(counts[i]), language: b.language,
		}
	}
	if name := e.name(); name != "" {
		t.spelling = spelling{left: name}
	}
	return *t
}

func (e die) elementCount() int64 {
	if count := e.attr(dwarf.AttrCount); count.isConstant() {
		return max(-1, int64(count.number))
	}
	if last := e.attr(dwarf.AttrUpperBound); last.isConstant() {
		return max(-1, int64(last.number)+1)
	}
	return -1
}

func (b typeBuilder) function(e die) Type {
	if b.language == Go { // a func value points to its closure
		return Type{Kind: Pointer, Size: addressSize, Elem: &Type{Kind: Void}, spelling: spelling{left: e.name()}}
	}
	var params []string
	for p := range e.children() {
		if p.tag() == dwarf.TagUnspecifiedParameters {
			params = append(params, "...")
		} else if !p.flag(dwarf.AttrArtificial) {
			params = append(params, b.referredBy(p, dwarf.AttrType).String())
		}
	}
	return Type{spelling: b.referredBy(e, dwarf.AttrType).returnedBy(params)}
}

// IsIndexable reports whether the type is a pointer or an array.
func (t *Type) IsIndexable() bool { return t.Kind == Pointer || t.Kind == Array }

// IsScalar reports whether the type is a single number or address.
func (t *Type) IsScalar() bool {
	switch t.Kind {
	case Signed, Unsigned, Bool, Float, Pointer, Reference:
		return true
	}
	return false
}

// Unaliased returns a struct's own name, whatever typedef it was reached by.
func (t *Type) Unaliased() (string, error) {
	return query(t.die.unit.object().data, t.die.qualifiedName)
}
