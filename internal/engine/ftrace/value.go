package ftrace

import (
	"math"
	"slices"

	"probesh/internal/engine/tracepoint"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// value reads one of the user's values.
type value struct {
	Field        tracefs.Field // with no name if the site lacks the value
	Type         probe.Type
	pointers     []field
	length       field // of a string that has no NUL
	signedLength bool
	// These are as in schema.Value.
	limit        int
	preceding    field
	displacement int64
}

// read also says whether the value is a string that was cut.
func (v *value) read(record []byte) (_ trace.Value, cut bool) {
	if v.Field.Name == "" {
		return trace.Value{}, false
	}
	pointers := v.pointers
	if v.length.present() && len(pointers) > 0 && v.length.read(record) == 0 {
		pointers = pointers[1:] // an empty string need not point anywhere
	}
	for _, pointer := range pointers {
		if !isUserAddress(pointer.read(record)) {
			return trace.Value{}, false
		}
	}
	isNegative := v.signedLength && v.length.read(record)>>(8*v.length.size-1) != 0
	if isNegative || len(pointers) > 0 && v.mayHaveMetTag(pointers, record) {
		return trace.Value{}, false
	}
	if v.Field.Storage == tracefs.Scalar {
		return v.number(field{v.Field.Offset, v.Field.Size}, record), false
	}
	data, ok := v.bytes(record)
	switch {
	case v.Type.Kind != probe.String:
		return v.list(data), false
	case !ok:
		return trace.Value{}, false
	}
	return v.text(data, record)
}

// mayHaveMetTag reports whether the value is all zeros, and was read through a pointer with
// a tag in its top byte. The kernel follows one only in a process that has asked it to.
func (v *value) mayHaveMetTag(pointers []field, record []byte) bool {
	const tagShift = 56
	isTagged := func(pointer field) bool { return pointer.read(record)>>tagShift != 0 }
	return slices.ContainsFunc(pointers, isTagged) &&
		isZeros(record[v.Field.Offset:][:v.Field.Size])
}

// isUserAddress rules out the pointers that no program can follow: those into
// the first page, and those beyond user space. The top byte may be an arm64 tag.
func isUserAddress(address uint64) bool {
	const firstPage, tagBits, addressBits = 4096, 8, 52
	address = address << tagBits >> tagBits
	return address >= firstPage && address>>addressBits == 0
}

func (v *value) number(f field, record []byte) trace.Value {
	n, bits := f.read(record), f.size*8
	if v.Type.Bits != 0 {
		bits = v.Type.Bits
	}
	switch v.Type.Kind {
	case probe.Signed:
		unused := max(0, 64-bits)
		return trace.IntValue(int64(n) << unused >> unused)
	case probe.Pointer:
		return trace.PointerValue(n)
	case probe.Bool:
		return trace.BoolValue(n != 0)
	case probe.Float:
		if f.size == 4 {
			return trace.FloatValue(float64(math.Float32frombits(uint32(n))))
		}
		return trace.FloatValue(math.Float64frombits(n))
	}
	return trace.UintValue(n)
}

// bytes finds the contents of an array or a string. A string that the kernel
// could not read has none, not even its NUL.
func (v *value) bytes(record []byte) ([]byte, bool) {
	start, size := v.Field.Offset, v.Field.Size
	if v.Field.Storage != tracefs.Array {
		location := field{start, size}.read(record)
		base := 0
		if v.Field.Storage == tracefs.RelLoc {
			base = start + size
		}
		start, size = base+int(location&math.MaxUint16), int(location>>16&math.MaxUint16)
	} else if size == 0 { // a flexible array
		size = len(record) - start
	}
	if size == 0 || start+size > len(record) {
		return nil, false
	}
	return record[start:][:size], true
}

// list reads a tracepoint's array of numbers.
func (v *value) list(data []byte) trace.Value {
	size := 1
	if v.Field.Count > 0 {
		size = max(1, v.Field.Size/v.Field.Count)
	}
	var items []trace.Value
	for offset := 0; offset+size <= len(data); offset += size {
		items = append(items, v.number(field{offset, size}, data))
	}
	return tracepoint.List(items)
}
