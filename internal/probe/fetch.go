package probe

// Fetch is one value that a site records.
type Fetch struct {
	// Value is nil where this site has no such value, which then reads as absent.
	// For a String it is the load of the first byte, or the thread's name. If it
	// is a load, only Type.Size bytes are read.
	Value *Operand `json:",omitempty"`
	Type  Type
	// MayFault says that the last pointer that Value follows comes from the
	// program's data, and may be bad.
	MayFault bool `json:",omitempty"`
	// Length is the number of bytes in a String that does not end at a NUL, as in
	// Go and Rust. It is an integer.
	Length *Fetch `json:",omitempty"`
}

// Kind is how fetched bytes are to be read.
type Kind uint8

// The kinds of value.
const (
	Unsigned Kind = iota
	Signed
	Float
	Bool
	Pointer // an unsigned number that people read in hexadecimal
	String  // ends at a NUL, unless its Fetch has a Length
)

// Type is the type of a fetched value.
type Type struct {
	Kind Kind
	// Size is the number of bytes to fetch: 1, 2, 4 or 8. For a String it is
	// the most to keep, as for a char array, or 0 for no limit.
	Size int
	// Bits, unless 0, selects a bit field that many bits wide, Shift bits above
	// the least significant bit.
	Bits  int `json:",omitempty"`
	Shift int `json:",omitempty"`
}

// Uses reports whether any part of the value, or of its length, is an op.
func (f Fetch) Uses(op Op) bool {
	return f.Value.Uses(op) || f.Length != nil && f.Length.Uses(op)
}
