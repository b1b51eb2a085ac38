package variables

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// record returns how the kernel is to read an expression.
func (s *Scope) record(request fetch.Request) (probe.Fetch, error) {
	switch given := request.Type; {
	case request.Op == fetch.Argument && given == nil && s.IsMarker():
		return recorded(s.markerArg(int(request.Number)))
	case request.IsThreadName():
		return threadName(given)
	case request.Op == fetch.Length && given != nil,
		request.Op == fetch.Bytes && given != nil && given.Kind != probe.String:
		return probe.Fetch{}, errors.New("it has a type of its own; drop the type")
	case request.Op == fetch.Length:
		return s.recordLength(request.Of)
	case request.Op == fetch.Bytes:
		return s.recordBytes(request.Expr)
	case request.Op == fetch.Result && request.Number == 0 && given != nil && s.atReturn:
		return s.recordResultAs(request)
	}
	return s.recordObject(request)
}

// recordResultAs reads the first result register as a given type, and loads no debug information.
func (s *Scope) recordResultAs(request fetch.Request) (probe.Fetch, error) {
	if request.Type.Kind == probe.Float {
		return probe.Fetch{}, errFloatResult
	}
	register, err := s.resultRegister(0)
	if err != nil {
		return probe.Fetch{}, err
	}
	return s.recordRaw(register, request)
}

func (s *Scope) recordObject(request fetch.Request) (probe.Fetch, error) {
	o, err := s.object(request.Expr)
	if err != nil {
		return probe.Fetch{}, err
	}
	if o.typ == nil {
		return s.recordRaw(o, request)
	}
	// A reference to something that has no value of its own gives its address.
	if o.is(dwarfinfo.Reference) && wantsReferred(request.Type, o.typ.Elem) {
		if o, err = o.followed(); err != nil {
			return probe.Fetch{}, err
		}
	}
	if o.leadsToText() && (request.Type == nil && request.Op != fetch.AddressOf || isString(request.Type)) {
		if o, err = o.target(); err != nil {
			return probe.Fetch{}, err
		}
	}
	if result, counted, err := s.countedText(o, request.Type); counted {
		return result, err
	}
	if request.Type != nil {
		return o.as(*request.Type)
	}
	if o.isGoInterface() {
		return s.recordDynamicType(o)
	}
	if pointer, isSmart := o.smartPointer(); isSmart && o.isTemplate() {
		return pointer.as(probe.Type{Kind: probe.Pointer, Size: 8})
	}
	t, err := typeFor(o.typ)
	if err != nil {
		return probe.Fetch{}, &compoundError{fmt.Sprintf("%v; %s", err, partHint(request.Expr, o))}
	}
	if s.value.Enum, err = o.typ.Enumerators(); err != nil {
		return probe.Fetch{}, err
	}
	return o.as(t)
}

func isString(given *probe.Type) bool { return given != nil && given.Kind == probe.String }

func wantsReferred(given *probe.Type, referred *dwarfinfo.Type) bool {
	if given == nil {
		return referred.IsScalar()
	}
	return given.Kind != probe.Pointer
}

// compoundError is the error for a value that cannot be recorded whole.
type compoundError struct{ message string }

func (e *compoundError) Error() string { return e.message }

func threadName(given *probe.Type) (probe.Fetch, error) {
	if given != nil && given.Kind != probe.String {
		return probe.Fetch{}, errors.New("the thread's name is a string; drop the type")
	}
	return probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: probe.Type{Kind: probe.String}}, nil
}

// recordRaw reads an object that has no type of its own.
func (s *Scope) recordRaw(o object, request fetch.Request) (probe.Fetch, error) {
	t := fetch.Word
	switch {
	case request.Type != nil:
		t = *request.Type
	case request.Op == fetch.Name:
		return probe.Fetch{}, fmt.Errorf("no debug information gives its type; add one, as in %s:s32", request.Expr)
	case request.Op == fetch.Argument, request.Op == fetch.Result:
		s.addStep(probe.DoubtSign, 0)
	}
	if t.Kind != probe.String {
		return o.number(t)
	}
	start, err := o.rawTextStart(request.Expr)
	return text(start, 0, err)
}

// rawTextStart returns where the text is that an object without a type stands for:
// a register points to it, and memory is it.
func (o object) rawTextStart(e *fetch.Expr) (fetch.Operand, error) {
	switch {
	case e.Op == fetch.Verbatim && strings.HasPrefix(e.Text, "@"):
		first, err := o.pointer()
		return first.Innermost(), err
	case e.Op == fetch.Argument, e.Op == fetch.Result, e.Op == fetch.Verbatim:
		return o.pointer()
	}
	return o.address()
}

func text(start fetch.Operand, limit int64, err error) (probe.Fetch, error) {
	return recorded(start.Load(), probe.Type{Kind: probe.String, Size: int(max(0, limit))}, err)
}

var errUnknownString = errors.New("it is a C++ string of wide characters, or one whose members are not described; " +
	"for the second, build with -fstandalone-debug")

// as reads a typed object as t, where that cannot give a wrong value.
func (o object) as(t probe.Type) (probe.Fetch, error) {
	switch {
	case t.Kind == probe.String && o.is(dwarfinfo.Pointer) && (object{typ: o.typ.Elem}).isAnyString(),
		t.Kind == probe.String && o.isAnyString():
		return probe.Fetch{}, errUnknownString
	case t.Kind == probe.String && o.typ.Size == 8 && o.is(dwarfinfo.Pointer, dwarfinfo.Signed, dwarfinfo.Unsigned):
		start, err := o.pointer()
		return text(start, 0, err)
	case t.Kind == probe.String && o.is(dwarfinfo.Array):
		start, err := o.address()
		return text(start, o.typ.Size, err)
	case t.Kind == probe.String:
		return probe.Fetch{}, fmt.Errorf("it is a %s, and only a pointer or an array can be read as a string; "+
			"drop the type, or name such a member", o.typ)
	case o.is(dwarfinfo.Float) && t.Kind == probe.Float && int64(t.Size) != o.typ.Size,
		t.Kind == probe.Float && int64(t.Size) > o.typ.Size && o.typ.Size > 0:
		return probe.Fetch{}, fmt.Errorf("it is a %s, which has %d bytes; drop the type", o.typ, o.typ.Size)
	case int64(t.Size) > o.typ.Size && isWordSize(o.typ.Size):
		t.Size = int(o.typ.Size) // what lies beyond it is no part of it
	}
	return o.number(t)
}

func isWordSize(n int64) bool { return n == 1 || n == 2 || n == 4 || n == 8 }

// typeFor returns how a value of type t is recorded.
func typeFor(t *dwarfinfo.Type) (probe.Type, error) {
	recorded := probe.Type{Size: int(t.Size)}
	switch {
	case t.IsIndexable() && t.Elem.Char:
		return probe.Type{Kind: probe.String}, nil
	case !t.IsScalar():
		return recorded, fmt.Errorf("it is a %s, which is not a single value", t)
	case !isWordSize(t.Size), t.Kind == dwarfinfo.Float && t.Size < 4:
		return recorded, fmt.Errorf("it is a %s, and the kernel fetches no number of %d bytes", t, t.Size)
	}
	switch t.Kind {
	case dwarfinfo.Signed:
		recorded.Kind = probe.Signed
	case dwarfinfo.Bool:
		recorded.Kind = probe.Bool
	case dwarfinfo.Float:
		recorded.Kind = probe.Float
	case dwarfinfo.Pointer, dwarfinfo.Reference:
		recorded.Kind = probe.Pointer
	}
	return recorded, nil
}

// partHint says what to ask for instead of a value that cannot be recorded whole.
func partHint(e *fetch.Expr, o object) string {
	_, isSequence := o.sequence()
	if _, isFixed := o.fixedArray(); isSequence || isFixed {
		return fmt.Sprintf("fetch an element or the length, as in %s[0] or len(%s)", e.Tight(), e)
	}
	switch t := o.typ; t.Kind {
	case dwarfinfo.Array:
		return fmt.Sprintf("fetch an element, as in %s[0]", e.Tight())
	case dwarfinfo.Struct:
		layout, err := t.Layout()
		for i := 0; err == nil && i < len(layout.Members); i++ {
			if m := layout.Members[i]; m.Name != "" && !m.Static && !strings.HasPrefix(m.Name, "_vptr") {
				return fmt.Sprintf("fetch a member, as in %s.%s", e.Tight(), m.Name)
			}
		}
	}
	return fmt.Sprintf("fetch its bits, as in %s:x64", e)
}
