package variables

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// A sequence is a struct that stands for elements elsewhere: a slice, a vector or a string.
type sequence struct {
	// start is a pointer to the first element.
	start object
	// limit is the number of elements or, if byEnd, a pointer past the last.
	limit object
	byEnd bool
	// isText says that it is read as a string without being asked.
	isText bool
}

// sequenceType is one library's way to lay a sequence out.
type sequenceType struct {
	// name is the type's, or how that begins if it ends in < or a comma.
	name string
	// start and limit are paths of members. Where start leads to a struct, the
	// pointer is the first one within it.
	start, limit  string
	byEnd, isText bool
}

var sequenceTypes = [...]sequenceType{
	{name: "&str", start: "data_ptr", limit: "length", isText: true},
	{name: "&mut str", start: "data_ptr", limit: "length", isText: true},
	{name: "&std::path::Path", start: "data_ptr", limit: "length", isText: true},
	{name: "alloc::boxed::Box<str,", start: "data_ptr", limit: "length", isText: true},
	{name: "alloc::string::String", start: "vec.buf", limit: "vec.len", isText: true},
	{name: "alloc::vec::Vec<", start: "buf", limit: "len"},
	{name: "std::basic_string_view<char,", start: "_M_str", limit: "_M_len", isText: true},
	{name: "std::__1::basic_string_view<char,", start: "__data_", limit: "__size_", isText: true},
	{name: "std::__1::basic_string_view<char,", start: "__data", limit: "__size", isText: true},
	{name: "std::vector<", start: "_M_impl._M_start", limit: "_M_impl._M_finish", byEnd: true},
	{name: "std::__1::vector<", start: "__begin_", limit: "__end_", byEnd: true},
	{name: "WTF::Vector<", start: "m_buffer", limit: "m_size"},
}

// sliceTypes are known by their language and members, since a program can give them any name.
var sliceTypes = map[dwarfinfo.Language]map[string]sequenceType{
	dwarfinfo.Go: {
		"array len cap": {start: "array", limit: "len"},
		"str len":       {start: "str", limit: "len", isText: true},
	},
	dwarfinfo.Rust: {"data_ptr length": {start: "data_ptr", limit: "length"}},
}

func (t sequenceType) isNamed(name string) bool {
	isPrefix := strings.HasSuffix(t.name, ",") || strings.HasSuffix(t.name, "<")
	return name == t.name || isPrefix && strings.HasPrefix(name, t.name)
}

// structName returns the name of a struct, whatever typedef it was reached by, and else "".
func (o object) structName() string {
	if !o.is(dwarfinfo.Struct) {
		return ""
	}
	name, _ := o.typ.Unaliased() // damage shows when its members are read
	return name
}

// sequenceType reports false unless the struct is of one.
func (o object) sequenceType() (_ sequenceType, ok bool) {
	name := o.structName()
	for _, t := range sequenceTypes {
		if t.isNamed(name) && o.has(t.start) {
			return t, true
		}
	}
	byMembers := sliceTypes[o.typ.Language()]
	if byMembers == nil {
		return sequenceType{}, false
	}
	layout, err := o.typ.Layout()
	if err != nil {
		return sequenceType{}, false
	}
	var members []string
	for _, m := range layout.Members {
		members = append(members, m.Name)
	}
	t, ok := byMembers[strings.Join(members, " ")]
	// The runtime's own struct for a string has these members too, with an untyped pointer.
	return t, ok && (!t.isText || layout.Members[0].Type.String() == "*uint8")
}

// sequence reports false unless o is one.
func (o object) sequence() (_ sequence, ok bool) {
	if layout, isString := o.stringLayout(); isString {
		return layout.asSequence(o), layout.form != packedString
	}
	if !o.is(dwarfinfo.Struct) {
		return sequence{}, false
	}
	t, ok := o.sequenceType()
	if !ok {
		return sequence{}, false
	}
	holder, startErr := o.along(t.start)
	limit, limitErr := o.along(t.limit)
	if startErr != nil || limitErr != nil || t.byEnd && !holder.is(dwarfinfo.Pointer) {
		return sequence{}, false
	}
	pointers := holder.pointers()
	if len(pointers) == 0 {
		return sequence{}, false
	}
	start := pointers[0]
	if t.name == "alloc::vec::Vec<" { // its pointer is to bytes
		element, err := o.typ.FirstTypeArgument()
		if err != nil {
			return sequence{}, false
		}
		start.typ = pointerTo(element)
	}
	return sequence{start: start, limit: limit, byEnd: t.byEnd, isText: t.isText}, true
}

func (o object) has(path string) bool {
	_, err := o.along(path)
	return err == nil
}

func (o object) along(path string) (_ object, err error) {
	for member := range strings.SplitSeq(path, ".") {
		if err == nil {
			o, err = o.ownMember(member)
		}
	}
	return o, err
}

// fixedArray returns the array inside a std::array.
func (o object) fixedArray() (_ object, ok bool) {
	for name, member := range map[string]string{"std::array<": "_M_elems", "std::__1::array<": "__elems_"} {
		if strings.HasPrefix(o.structName(), name) {
			array, err := o.ownMember(member)
			return array, err == nil && array.is(dwarfinfo.Array)
		}
	}
	return object{}, false
}

// length returns the fetch of a sequence's length, for the value at a position.
func (s *Scope) length(q sequence, at int) (probe.Fetch, error) {
	limit, err := q.limit.as(fetch.Word)
	if err != nil || !q.byEnd {
		return limit, err
	}
	start, err := q.start.number(fetch.Word)
	if err != nil {
		return probe.Fetch{}, err
	}
	size, err := sizeOf(q.start.typ.Elem)
	s.addStep(probe.CountElements, at, start, constantFetch(size))
	return limit, err
}

// sizeOf also knows the size of a struct that only another unit defines.
func sizeOf(t *dwarfinfo.Type) (int64, error) {
	if t.Size > 0 {
		return t.Size, nil
	}
	if layout, isString := (object{typ: t}).stringLayout(); isString && layout.size > 0 {
		return layout.size, nil
	}
	if t.Kind == dwarfinfo.Struct {
		if layout, err := t.Layout(); err == nil && layout.Size > 0 {
			return layout.Size, nil
		}
	}
	return 0, fmt.Errorf("the debug information gives %s no size; give an offset and a type, as in +0(p):s32", t)
}

// checkBound makes the value that is being read absent unless the index is within a sequence.
func (s *Scope) checkBound(q sequence, index probe.Fetch) error {
	// The length may need steps of its own, which come first.
	first := 1 + len(s.value.Helpers)
	s.value.Helpers = append(s.value.Helpers, index, probe.Fetch{})
	length, err := s.length(q, first+1)
	s.value.Helpers[first] = length
	s.value.Steps = append(s.value.Steps, probe.Step{Op: probe.CheckBound, Helpers: first})
	return err
}

// recordLength serves len(e).
func (s *Scope) recordLength(e *fetch.Expr) (probe.Fetch, error) {
	o, err := s.object(e)
	if err == nil {
		o, err = o.followed()
	}
	if err != nil {
		return probe.Fetch{}, err
	}
	if pointer, ok := o.smartPointer(); ok && !o.isAnyString() {
		o = pointer
	}
	if o.is(dwarfinfo.Pointer) && (o.typ.Elem.Kind == dwarfinfo.Struct || o.typ.Elem.Kind == dwarfinfo.Array) {
		if o, err = o.target(); err != nil {
			return probe.Fetch{}, err
		}
	}
	if layout, ok := o.stringLayout(); ok && layout.form == packedString {
		return s.recordPacked(o, layout, true)
	}
	if q, ok := o.sequence(); ok {
		return s.length(q, 0)
	}
	if array, ok := o.fixedArray(); ok {
		o = array
	}
	if o.is(dwarfinfo.Array) && o.typ.Count >= 0 {
		return constantFetch(o.typ.Count), nil
	}
	return probe.Fetch{}, fmt.Errorf("%s has no length that is known; len() takes a slice, a vector, an array, "+
		"or a string that holds its length", e)
}

// countedText reports false unless o is a sequence, and is wanted as text.
func (s *Scope) countedText(o object, wanted *probe.Type) (_ probe.Fetch, counted bool, err error) {
	if wanted != nil && wanted.Kind != probe.String {
		return probe.Fetch{}, false, nil
	}
	if wanted != nil && o.is(dwarfinfo.Pointer) && o.typ.Elem.Kind == dwarfinfo.Struct {
		o, err = o.target()
	}
	if layout, ok := o.stringLayout(); err == nil && ok && layout.form == packedString {
		result, err := s.recordPacked(o, layout, false)
		return result, true, err
	}
	q, ok := o.sequence()
	if err != nil || !ok || !q.isText && (wanted == nil || q.start.typ.Elem.Size != 1) {
		return probe.Fetch{}, false, nil
	}
	result, err := q.text()
	return result, true, err
}

func (q sequence) text() (probe.Fetch, error) {
	start, err := q.start.pointer()
	if err != nil {
		return probe.Fetch{}, err
	}
	length, err := q.limit.as(fetch.Word)
	if q.byEnd && err == nil {
		end, endErr := q.limit.pointer()
		length, err = recorded(end.PlusScaled(start, -1, probe.Type{}), fetch.Word, endErr)
	}
	result, err := text(start, 0, err)
	result.Length = &length
	return result, err
}

// recordBytes serves e.Of[:e.By].
func (s *Scope) recordBytes(e *fetch.Expr) (probe.Fetch, error) {
	length, err := s.integer(e)
	if err != nil {
		return probe.Fetch{}, err
	}
	o, err := s.object(e.Of)
	if err == nil {
		o, err = o.followed()
	}
	if err != nil {
		return probe.Fetch{}, err
	}
	if layout, ok := o.stringLayout(); ok && layout.form == packedString {
		return probe.Fetch{}, errors.New("where a libc++ string has its text depends on its length; fetch it whole")
	}
	if q, ok := o.sequence(); ok {
		o = q.start
	} else if pointer, ok := o.smartPointer(); ok {
		o = pointer
	}
	var start fetch.Operand
	if o.typ == nil {
		start, err = o.rawTextStart(e.Of)
	} else {
		start, err = o.asBase()
	}
	result, err := text(start, 0, err)
	result.Length = &length
	return result, err
}

// integer returns the fetch of what is between the brackets of e.
func (s *Scope) integer(e *fetch.Expr) (probe.Fetch, error) {
	if e.By == nil {
		return constantFetch(e.Number), nil
	}
	steps := len(s.value.Steps)
	enum := s.value.Enum
	number, err := s.record(*e.By)
	s.value.Enum = enum
	for _, step := range s.value.Steps[steps:] {
		if step.At == 0 && step.Op != probe.CheckBound && step.Op != probe.DoubtSign {
			return number, fmt.Errorf("%s is worked out only after the kernel has read the rest; fetch it on its own", e.By)
		}
	}
	if kind := number.Type.Kind; err == nil && kind != probe.Signed && kind != probe.Unsigned && kind != probe.Pointer {
		err = errors.New("only an integer can stand between the brackets; give it a type, as in buf[:n:s32]")
	}
	return number, err
}
