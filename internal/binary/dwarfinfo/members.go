package dwarfinfo

import (
	"debug/dwarf"
)

// Member is a data member of a struct, or one of its base classes.
type Member struct {
	Name string // empty for a base class or an anonymous struct or union
	Type *Type
	// BitOffset is counted from the start of the struct.
	BitOffset int64
	Bits      int64 // 0 unless it is a bit field
	// Virtual marks a virtual base, whose place is known only at run time.
	Virtual bool
	// Static marks a member that is no part of the object.
	Static bool
}

// Passing is how a struct is handed to a function.
type Passing uint8

// The ways to pass a struct.
const (
	PassingUnknown Passing = iota
	ByValue
	ByReference // it has a constructor or destructor that copying must run
)

// Layout is the inside of a struct.
type Layout struct {
	Size    int64
	Members []Member
	// Passing considers only this struct: a member can make it ByReference too.
	Passing Passing
	// Variants marks a Rust enum, whose members depend on its value.
	Variants bool
	// Aligned marks a struct whose alignment the source has raised.
	Aligned bool
}

// Layout returns the members of a Struct. If its unit only declares it, the
// other units are searched, and the error is ErrNotFound if none defines it.
func (t *Type) Layout() (*Layout, error) {
	d := t.die.unit.object().data
	return query(d, func() *Layout {
		e := t.die
		if e.flag(dwarf.AttrDeclaration) {
			e = d.definitionOf(e)
		}
		layout := &Layout{
			Size:    int64(e.attr(dwarf.AttrByteSize).number),
			Passing: e.passing(),
			Aligned: e.attr(dwarf.AttrAlignment).present(),
		}
		for child := range e.children() {
			switch child.tag() {
			case dwarf.TagMember, dwarf.TagInheritance, dwarf.TagVariable:
				layout.Members = append(layout.Members, d.member(child, t.language))
				layout.Aligned = layout.Aligned || child.attr(dwarf.AttrAlignment).present()
			case dwarf.TagVariantPart:
				layout.Variants = true
			}
		}
		return layout
	})
}

func (d *Data) member(e die, language Language) Member {
	m := Member{
		Name: e.name(), Type: d.typeOf(e, language), Bits: int64(e.attr(dwarf.AttrBitSize).number),
		Static: e.tag() == dwarf.TagVariable || e.flag(dwarf.AttrDeclaration),
	}
	if place := e.attr(dwarf.AttrDataMemberLoc); !place.isBlock() {
		m.BitOffset = 8 * int64(place.number)
	} else if ops := place.expression(); len(ops) == 1 && ops[0].Code == OpPlusConst {
		m.BitOffset = 8 * ops[0].Value
	} else {
		m.Virtual = true
	}
	m.BitOffset += int64(e.attr(dwarf.AttrDataBitOffset).number)
	// Before DWARF 4, a bit field is placed from the top of its storage unit.
	if fromTop := e.attr(dwarf.AttrBitOffset); fromTop.present() {
		storage := m.Type.Size
		if size := e.attr(dwarf.AttrByteSize); size.present() {
			storage = int64(size.number)
		}
		m.BitOffset += 8*storage - int64(fromTop.number) - m.Bits
	}
	return m
}

// passing takes the compiler's word if it gives one. GCC does not, and then a
// class that declares a destructor or a way to copy it is left unknown, unless
// that is plainly the user's own.
func (e die) passing() Passing {
	const passByReference, passByValue = 4, 5
	switch e.attr(dwarf.AttrCalling).number {
	case passByReference:
		return ByReference
	case passByValue:
		return ByValue
	}
	passing := ByValue
	for child := range e.children() {
		switch {
		case child.flag(dwarf.AttrVirtuality):
			return ByReference
		case child.tag() != dwarf.TagSubprogram || !child.copiesOrDestroys(e):
		case child.flag(dwarf.AttrDefaulted), child.flag(dwarf.AttrDeleted), child.flag(dwarf.AttrArtificial):
			passing = PassingUnknown
		default:
			return ByReference
		}
	}
	return passing
}

// copiesOrDestroys reports whether a method of class is its destructor, or its
// copy or move constructor.
func (e die) copiesOrDestroys(class die) bool {
	name := e.name()
	if name != "" && name[0] == '~' {
		return true
	}
	formals := e.formals()
	if len(formals) < 2 || !class.isNamed([]string{name}) {
		return false
	}
	source := formals[1].attr(dwarf.AttrType).target()
	if source.tag() != dwarf.TagReferenceType && source.tag() != dwarf.TagRvalueReferenceType {
		return false
	}
	return class.unit.object().data.typeOf(source, CPlusPlus).die.name() == class.name()
}
