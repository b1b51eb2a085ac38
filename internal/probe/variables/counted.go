package variables

import (
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// countedType is a struct that stands for text by a pointer and a length.
type countedType struct {
	// name is the type's, or how that begins if it ends in a comma.
	name string
	// start and length are paths of members. Where start leads to a struct, the
	// pointer is the only one within it.
	start, length string
	// binary says that it is text only if it is asked for as a string.
	binary bool
}

var countedTypes = [...]countedType{
	{name: "string", start: "str", length: "len"},
	{name: "[]uint8", start: "array", length: "len", binary: true},
	{name: "&str", start: "data_ptr", length: "length"},
	{name: "&mut str", start: "data_ptr", length: "length"},
	{name: "&std::path::Path", start: "data_ptr", length: "length"},
	{name: "&[u8]", start: "data_ptr", length: "length", binary: true},
	{name: "alloc::string::String", start: "vec.buf", length: "vec.len"},
	{name: "std::basic_string_view<char,", start: "_M_str", length: "_M_len"},
	{name: "std::__cxx11::basic_string<char,", start: "_M_dataplus", length: "_M_string_length"},
}

// countedText reports false unless o is such text, and is wanted as text.
func (o object) countedText(wanted *probe.Type) (_ probe.Fetch, counted bool, err error) {
	if wanted != nil && wanted.Kind != probe.String {
		return probe.Fetch{}, false, nil
	}
	if wanted != nil && o.is(dwarfinfo.Pointer) && o.typ.Elem.Kind == dwarfinfo.Struct {
		o, err = o.target()
	}
	if err != nil || !o.is(dwarfinfo.Struct) {
		return probe.Fetch{}, false, nil
	}
	name, err := o.typ.Unaliased()
	at := slices.IndexFunc(countedTypes[:], func(t countedType) bool {
		return name == t.name || strings.HasSuffix(t.name, ",") && strings.HasPrefix(name, t.name)
	})
	if err != nil || at < 0 || countedTypes[at].binary && wanted == nil {
		return probe.Fetch{}, false, nil
	}
	result, err := countedTypes[at].fetch(o)
	return result, true, err
}

func (t countedType) fetch(o object) (probe.Fetch, error) {
	count, err := o.along(t.length)
	if err != nil {
		return probe.Fetch{}, err
	}
	length, err := count.number(fetch.Word)
	if err != nil {
		return probe.Fetch{}, err
	}
	holder, err := o.along(t.start)
	if err != nil {
		return probe.Fetch{}, err
	}
	if offset, found := pointerWithin(holder.typ, maxIndirection); found {
		holder.offset += offset
	}
	start, err := holder.pointer()
	result, err := text(start, 0, err)
	result.Length = &length
	return result, err
}

func (o object) along(path string) (_ object, err error) {
	for member := range strings.SplitSeq(path, ".") {
		if err == nil {
			o, err = o.member(&fetch.Expr{Op: fetch.Name, Text: "it"}, member)
		}
	}
	return o, err
}

// pointerWithin returns the offset in bits of the first pointer in a value.
// Rust's wrappers around it change from release to release.
func pointerWithin(t *dwarfinfo.Type, depth int) (offset int64, found bool) {
	if t.Kind != dwarfinfo.Struct || depth == 0 {
		return 0, t.Kind == dwarfinfo.Pointer || t.Kind == dwarfinfo.Reference
	}
	layout, err := t.Layout()
	for i := 0; err == nil && i < len(layout.Members); i++ {
		if offset, found := pointerWithin(layout.Members[i].Type, depth-1); found {
			return layout.Members[i].BitOffset + offset, true
		}
	}
	return 0, false
}

// resultPair returns a result that comes back in two registers.
func (s *Scope) resultPair(t *dwarfinfo.Type) object {
	o, c := object{typ: t}, s.convention()
	for _, register := range []int{c.Result, c.SecondResult} {
		o.pieces = append(o.pieces, piece{storage: inWord, bits: 64, word: word{Operand: fetch.Register(register)}})
	}
	return o
}
