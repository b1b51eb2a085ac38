package probe

// Fetch is one value that a site records.
type Fetch struct {
	// Expr is a kernel fetch expression without its type: "%di", "+8(%x2)",
	// "@+0x4010", `\4`. For a String it is the memory operand, "+0(%di)".
	// It is empty where this site has no such value, which then reads as absent.
	Expr string
	Type Type
	// Pointer fetches the last pointer that Expr follows, if that pointer comes
	// from the program's data and may be bad. The kernel does not mark a
	// numeric fetch that faults, so the session checks the pointer itself.
	Pointer string `json:",omitempty"`
	// Length fetches the number of bytes in a String that has no NUL at its end,
	// as in Go and Rust. Only so many of them are recorded.
	Length string `json:",omitempty"`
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
