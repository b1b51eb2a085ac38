package variables

import (
	"regexp"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// stringLayout says where a C++ string keeps its parts, in bytes from its start.
type stringLayout struct {
	form                   stringForm
	dataAt, lengthAt, size int64
}

type stringForm uint8

const (
	// plainString always has a pointer and a length, as in libstdc++.
	plainString stringForm = iota
	// sharedString has only a pointer, and the length lies before the text, as in libstdc++'s old ABI.
	sharedString
	// packedString holds a short text in place of its pointer and length, as in libc++.
	packedString
)

// stringName matches a string of bytes. Its groups are the library's inner namespace and the further arguments.
var stringName = regexp.MustCompile(`^std::(?:pmr::)?(__\w+::)?basic_string<char(?:8_t)?,(.*)>(?: const)?$`)

// stringLayout reports false unless o is a C++ string whose layout is known.
func (o object) stringLayout() (stringLayout, bool) {
	name := o.structName()
	if o.is(dwarfinfo.Opaque) { // from a mangled name
		name = o.typ.String()
	}
	if !strings.Contains(name, "basic_string<") {
		return stringLayout{}, false
	}
	parts := stringName.FindStringSubmatch(name)
	if parts == nil {
		return stringLayout{}, false
	}
	if layout, isDefined := o.definedStringLayout(); isDefined {
		return layout, true
	}
	return declaredStringLayout(parts[1], parts[2])
}

// definedStringLayout goes by the members, so it serves any allocator that hands out plain pointers.
func (o object) definedStringLayout() (layout stringLayout, ok bool) {
	o.offset = 0
	if data, isPacked := o.findPointer("__data_"); isPacked {
		return stringLayout{form: packedString, dataAt: data.offset / 8, lengthAt: 8, size: o.typ.Size}, true
	}
	data, ok := o.findPointer("_M_p")
	layout = stringLayout{form: sharedString, dataAt: data.offset / 8, size: o.typ.Size}
	if length, err := o.ownMember("_M_string_length"); err == nil {
		layout.form, layout.lengthAt = plainString, length.offset/8
	}
	return layout, ok
}

// findPointer finds a pointer by its name, at any depth within a struct.
func (o object) findPointer(name string) (object, bool) {
	const mostMembers = 256 // damage can make a type contain itself
	pending := []object{o}
	for i := 0; i < len(pending) && i < mostMembers; i++ {
		if member, err := pending[i].ownMember(name); err == nil && member.is(dwarfinfo.Pointer) {
			return member, true
		}
		pending = append(pending, pending[i].members()...)
	}
	return object{}, false
}

// declaredStringLayout is for a string whose members are not all described, as clang leaves them. The
// libraries' ABIs fix the layout with their own allocators.
func declaredStringLayout(namespace, arguments string) (_ stringLayout, ok bool) {
	_, allocator, _ := strings.Cut(arguments, ">, ")
	allocator = strings.Replace(allocator, "::"+namespace, "::", 1)
	var allocatorSize int64
	switch {
	case strings.HasPrefix(allocator, "std::pmr::polymorphic_allocator<"):
		allocatorSize = 8
	case !strings.HasPrefix(allocator, "std::allocator<"):
		return stringLayout{}, false
	}
	switch namespace {
	case "__cxx11::":
		return stringLayout{plainString, allocatorSize, allocatorSize + 8, allocatorSize + 32}, true
	case "__1::", "__ndk1::":
		return stringLayout{packedString, 16, 8, allocatorSize + 24}, true
	}
	return stringLayout{form: sharedString, size: 8}, namespace == "" && allocatorSize == 0
}

var (
	charType = dwarfinfo.Type{Kind: dwarfinfo.Signed, Size: 1}.Named("char")
	sizeType = dwarfinfo.Type{Kind: dwarfinfo.Unsigned, Size: 8}.Named("size_t")
)

// asSequence returns the pointer and the length. Those of a packedString hold only if it is long.
func (l stringLayout) asSequence(o object) sequence {
	q := sequence{
		start: o.part(dwarfinfo.Member{Type: pointerTo(charType), BitOffset: 8 * l.dataAt}),
		limit: o.part(dwarfinfo.Member{Type: sizeType, BitOffset: 8 * l.lengthAt}), isText: true,
	}
	if l.form == sharedString {
		const headerSize = 24
		text, err := q.start.pointer()
		if q.limit = inMemoryAt(text.Plus(-headerSize), sizeType); err != nil {
			q.limit.pieces = []piece{{why: err}}
		}
	}
	return q
}

// shortString is a packedString, read as if it were short.
type shortString struct{ isLong, length, text probe.Fetch }

// asShort knows both of libc++'s orders: the byte with the length first, or last.
func (l stringLayout) asShort(o object) (short shortString, err error) {
	const longest, lastByte, lengthBits = 22, 23, 7
	flagAt, lengthAt, textAt := int64(0), int64(1), int64(1) // the first two are in bits
	if l.dataAt == 0 {
		flagAt, lengthAt, textAt = 8*lastByte+lengthBits, 8*lastByte, 0
	}
	byteType := probe.Type{Size: 1}
	flag := o.part(dwarfinfo.Member{Type: charType, BitOffset: flagAt, Bits: 1})
	if short.isLong, err = flag.number(byteType); err != nil {
		return short, err
	}
	length := o.part(dwarfinfo.Member{Type: charType, BitOffset: lengthAt, Bits: lengthBits})
	if short.length, err = length.number(byteType); err != nil {
		return short, err
	}
	start, err := o.address()
	short.text, err = text(start.Plus(textAt), longest, err)
	short.text.Length = &short.length
	return short, err
}

// recordPacked reads a packedString's text, or only its length, in both ways. The shell then picks one.
func (s *Scope) recordPacked(o object, layout stringLayout, onlyLength bool) (probe.Fetch, error) {
	short, err := layout.asShort(o)
	if err != nil {
		return probe.Fetch{}, err
	}
	long := layout.asSequence(o)
	// The bounds of the lists that hold the string are checked again, on what was picked.
	isOther := func(step probe.Step) bool { return step.Op != probe.CheckBound || step.At != 0 }
	bounds := slices.DeleteFunc(slices.Clone(s.value.Steps), isOther)
	ifShort := short.text
	ifLong, err := long.text()
	if onlyLength {
		ifShort = short.length
		ifLong, err = long.limit.as(fetch.Word)
	}
	s.addStep(probe.Choose, 0, short.isLong, ifShort)
	s.value.Steps = append(s.value.Steps, bounds...)
	return ifLong, err
}

// leadsToText reports whether o is a pointer or a reference to a C++ string, or to a view of one.
func (o object) leadsToText() bool {
	if !o.is(dwarfinfo.Pointer, dwarfinfo.Reference) {
		return false
	}
	target := object{typ: o.typ.Elem}
	_, isString := target.stringLayout()
	return isString || strings.HasPrefix(target.libraryName(), "std::basic_string_view<char,")
}

func (o object) isAnyString() bool {
	outermost, _, _ := strings.Cut(o.structName(), "<")
	return strings.HasSuffix(outermost, "::basic_string")
}
