package probe

// Op is what an Operand computes.
type Op uint8

// The kinds of operand.
const (
	OpConstant Op = iota // Number
	OpRegister           // the contents of Register
	// OpImage is the address of something in the probed file. Number is its
	// distance from where the probed segment would put the file's first byte.
	OpImage
	OpLoad // the memory at Of + Number
	OpSum  // Of + Index*Scale + Number, where Index may be missing
	// OpSaved is, at a Return site, what the call's entry found for Site.Saves[Number].
	OpSaved
	OpThreadName // the name of the thread, which is a String and no number
	// OpRecord is the address of a tracepoint's record. Loads from it read the kernel's memory.
	OpRecord
)

// Operand is a 64-bit number that is known when a site is reached. It is never
// changed once it is made, so trees may share branches.
type Operand struct {
	Op       Op       `json:",omitempty"`
	Register Register `json:",omitempty"`
	Number   int64    `json:",omitempty"`
	Of       *Operand `json:",omitempty"`
	Index    *Operand `json:",omitempty"`
	Scale    int64    `json:",omitempty"`
	// IndexType, unless it is zero, says which bits of Index count and whether it has a sign.
	IndexType Type `json:",omitzero"`
}

// Constant returns a number that is known in advance.
func Constant(n int64) *Operand { return &Operand{Op: OpConstant, Number: n} }

// InRegister returns the contents of a register.
func InRegister(r Register) *Operand { return &Operand{Op: OpRegister, Register: r} }

// LoadAt returns the memory at offset bytes from the address o.
func (o *Operand) LoadAt(offset int64) *Operand { return &Operand{Op: OpLoad, Of: o, Number: offset} }

// Equal reports whether two operands, which may be nil, are the same tree.
func (o *Operand) Equal(other *Operand) bool {
	if o == nil || other == nil {
		return o == other
	}
	a, b := *o, *other
	a.Of, a.Index, b.Of, b.Index = nil, nil, nil, nil
	return a == b && o.Of.Equal(other.Of) && o.Index.Equal(other.Index)
}

// Uses reports whether any part of the operand, which may be nil, is an op.
func (o *Operand) Uses(op Op) bool {
	return o != nil && (o.Op == op || o.Of.Uses(op) || o.Index.Uses(op))
}
