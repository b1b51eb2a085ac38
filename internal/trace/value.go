package trace

import (
	"encoding/binary"
	"math"
	"strconv"
)

// ValueKind is the type of a Value.
type ValueKind uint8

// The kinds of value. Saved files hold these numbers.
const (
	None ValueKind = iota // it could not be read
	Int
	Uint
	Pointer // an unsigned number that people read in hexadecimal
	Float
	Bool
	String
)

// Value is an argument or a return value. The zero Value is None.
type Value struct {
	kind ValueKind
	bits uint64
	text string
}

// IntValue returns an Int.
func IntValue(n int64) Value { return Value{kind: Int, bits: uint64(n)} }

// UintValue returns a Uint.
func UintValue(n uint64) Value { return Value{kind: Uint, bits: n} }

// PointerValue returns a Pointer.
func PointerValue(address uint64) Value { return Value{kind: Pointer, bits: address} }

// FloatValue returns a Float.
func FloatValue(f float64) Value { return Value{kind: Float, bits: math.Float64bits(f)} }

// StringValue returns a String, which need not be valid UTF-8.
func StringValue(s string) Value { return Value{kind: String, text: s} }

// BoolValue returns a Bool.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Bool, bits: 1}
	}
	return Value{kind: Bool}
}

// Kind says which of the accessors applies.
func (v Value) Kind() ValueKind { return v.kind }

// Int returns the number in an Int.
func (v Value) Int() int64 { return int64(v.bits) }

// Uint returns the number in a Uint or a Pointer.
func (v Value) Uint() uint64 { return v.bits }

// Float returns the number in a Float.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Bool returns the truth of a Bool.
func (v Value) Bool() bool { return v.bits != 0 }

// String returns the text of a String, and spells out any other kind. None is
// empty.
func (v Value) String() string {
	switch v.kind {
	case Int:
		return strconv.FormatInt(v.Int(), 10)
	case Uint:
		return strconv.FormatUint(v.bits, 10)
	case Pointer:
		return "0x" + strconv.FormatUint(v.bits, 16)
	case Float:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case Bool:
		return strconv.FormatBool(v.Bool())
	default:
		return v.text
	}
}

// AppendValues packs values onto dst. Memory and saved files share this form,
// so changing it needs a new version of the file format.
func AppendValues(dst []byte, values []Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	for _, v := range values {
		dst = append(dst, byte(v.kind))
		switch v.kind {
		case Int:
			dst = binary.AppendVarint(dst, v.Int())
		case String:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
		default:
			dst = binary.AppendUvarint(dst, v.bits)
		}
	}
	return dst
}

// UnpackValues appends to dst the values that AppendValues put at the start of
// packed. It reports whether they were well formed.
func UnpackValues(dst []Value, packed []byte) ([]Value, bool) {
	count, size := binary.Uvarint(packed)
	if size <= 0 {
		return dst, false
	}
	for packed = packed[size:]; count > 0; count-- {
		var v Value
		if v, size = unpackValue(packed); size <= 0 {
			return dst, false
		}
		dst, packed = append(dst, v), packed[size:]
	}
	return dst, true
}

// unpackValue returns a value and its packed size, which is 0 on failure.
func unpackValue(packed []byte) (Value, int) {
	if len(packed) == 0 || ValueKind(packed[0]) > String {
		return Value{}, 0
	}
	kind, rest := ValueKind(packed[0]), packed[1:]
	n, size := binary.Uvarint(rest)
	switch {
	case size <= 0, kind == String && n > uint64(len(rest)-size):
		return Value{}, 0
	case kind == String:
		return StringValue(string(rest[size:][:n])), 1 + size + int(n)
	case kind == Int:
		signed, _ := binary.Varint(rest)
		return IntValue(signed), 1 + size
	}
	return Value{kind: kind, bits: n}, 1 + size
}
