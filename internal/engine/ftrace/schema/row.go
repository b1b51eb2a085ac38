package schema

import (
	"slices"
	"strconv"
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// row is the fields that one site records, with their operands.
type row struct {
	arch    elffile.Arch
	fields  []wire.Field
	fetches []*probe.Operand
	words   int // no less than the size of the fields
}

const (
	// The kernel copies arrays of up to 64 words, and allows an event 3 KiB of
	// fields. The copy of the stack gets what the others leave.
	pieceWords, eventWords = 64, 3072 / 8
)

var word = probe.Type{Kind: probe.Pointer, Size: 8}

func (r *row) add(name string, t probe.Type, fetch *probe.Operand) {
	r.fields, r.fetches = append(r.fields, wire.Field{Name: name, Type: t}), append(r.fetches, fetch)
	r.words++
	if t.Kind == probe.String { // the thread's name
		r.words += 2
	}
}

// addArray adds a copy of so many words of memory, of which first is the first.
func (r *row) addArray(name string, words int, first *probe.Operand) {
	r.add(name, word, first)
	r.fields[len(r.fields)-1].Count = words
	r.words += words - 1
}

func (r *row) frame(frame probe.Frame) {
	names := [...]string{FrameField, TaskField, TopField}
	for i, part := range [...]*probe.Operand{frame.Base, frame.Task, frame.Top} {
		if part != nil {
			r.add(names[i], word, part)
		}
	}
}

// caller gives every site with a frame the field, known or not, so that all
// of them can share an event.
func (r *row) caller(spec *Spec, site *probe.Site, known bool) {
	switch address := spec.Plan.ReturnAddressAt(site); {
	case known && address != nil:
		r.add(CallerField, word, address)
	case site.Frame.Base != nil:
		r.add(CallerField, word, probe.Constant(0))
	}
}

// stack must come last. Given a return address, it adds no more than that needs.
func (r *row) stack(returnAddress *probe.Operand) {
	if returnAddress != nil {
		for i, operand := range probe.CallerWords(r.arch, returnAddress) {
			r.add(RegisterField+strconv.Itoa(i), word, operand)
		}
		return
	}
	for i, operand := range probe.StackWords(r.arch) {
		r.add(RegisterField+strconv.Itoa(i), word, operand)
	}
	top := probe.InRegister(probe.StackPointer(r.arch))
	words := eventWords - r.words - 4 // the kernel's own fields, and SiteField
	for i := 0; i*pieceWords < words; i++ {
		first := top.LoadAt(int64(i * pieceWords * 8))
		r.addArray(StackField+strconv.Itoa(i), min(pieceWords, words-i*pieceWords), first)
	}
}

// BytesAround is how much is copied from each side of a number that is read through a pointer. That
// helps to tell 0 from a failed read. An event has room to do so for mostSurrounded numbers.
const BytesAround, mostSurrounded = 32, 16

// values adds the user's values, and the pointers on the way to them.
func (r *row) values(spec *Spec, labels []string, fetches []probe.Fetch) []Value {
	if len(fetches) == 0 {
		return nil
	}
	values := make([]Value, len(fetches))
	var followed []*probe.Operand
	surrounded := 0
	for i, fetch := range fetches {
		if fetch.Value == nil {
			continue
		}
		values[i] = Value{Field: fieldName(labels[i], i), Type: fetch.Type}
		if !isCopied(fetch) {
			r.add(values[i].Field, storedAs(fetch.Type), fetch.Value)
		} else if fetch.Length != nil {
			values[i].Length = "_len" + strconv.Itoa(i)
			values[i].SignedLength = fetch.Length.Type.Kind == probe.Signed
			r.add(values[i].Length, storedAs(fetch.Length.Type), fetch.Length.Value)
		}
		pointers := r.pointersOf(fetch)
		if fetch.Length != nil && len(pointers) > 0 {
			pointers = append(pointers, r.pointersOf(*fetch.Length)...)
		}
		for _, pointer := range pointers {
			at := slices.IndexFunc(followed, pointer.Equal)
			if at < 0 {
				at, followed = len(followed), append(followed, pointer)
				r.add(pointerField(at), word, pointer)
			}
			values[i].Pointers = append(values[i].Pointers, pointerField(at))
		}
		if !isCopied(fetch) && len(pointers) > 0 && surrounded < mostSurrounded {
			surrounded++
			values[i].Preceding, values[i].Displacement = "_around"+strconv.Itoa(i), fetch.Value.Number
			r.addArray(values[i].Preceding, 2*BytesAround/8, fetch.Value.Of.LoadAt(fetch.Value.Number-BytesAround))
		}
	}
	r.strings(spec, fetches, values)
	return values
}

func pointerField(number int) string { return "_via" + strconv.Itoa(number) }

// pointersOf lists the pointers that a fetch follows and that may be bad, the
// last first. The kernel does not mark a number that it could not read, so they
// are recorded too, and checked when the record is decoded.
func (r *row) pointersOf(fetch probe.Fetch) (pointers []*probe.Operand) {
	if !fetch.MayFault {
		return nil
	}
	stack := probe.InRegister(probe.StackPointer(r.arch))
	for load := fetch.Value; load.Op == probe.OpLoad; load = load.Of {
		fixed := load.Of.Op == probe.OpImage || load.Of.Op == probe.OpConstant && len(pointers) > 0
		if fixed || load.Of.Equal(stack) {
			break
		}
		pointers = append(pointers, load.Of)
	}
	return pointers
}

// fieldName keeps a label where it can, since the kernel's messages quote it.
func fieldName(label string, index int) string {
	const longest = 32
	plain := probe.IsWord(label, "") && len(label) <= longest &&
		label[0] > '9' && label[0] != '_' && !strings.HasPrefix(label, "common_")
	if plain {
		return label
	}
	return "_arg" + strconv.Itoa(index)
}

// storedAs leaves of a type only what the kernel is told, so that more sites share an event.
func storedAs(t probe.Type) probe.Type {
	switch {
	case t.Kind == probe.String:
		t.Size = 0
	case t.Bits != 0, t.Kind == probe.Bool:
		t.Kind = probe.Unsigned
	case t.Kind == probe.Float:
		t.Kind = probe.Pointer
	}
	return t
}
