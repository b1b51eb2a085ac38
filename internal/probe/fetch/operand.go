// Package fetch is the language of probe arguments: what people type, what a
// static marker's note says, and the operands that the kernel can fetch.
package fetch

import "probesh/internal/probe"

type operandKind uint8

const (
	constant operandKind = iota
	register
	image // an address in the probed file
	load
	computed // any other tree
)

// Operand is a 64-bit number that is known when a probe fires. ftrace adds
// only while it loads, so one with an offset is taken for an address, and is not recorded.
type Operand struct {
	kind     operandKind
	register probe.Register
	from     *Operand       // what a load reads through
	tree     *probe.Operand // of a computed operand
	offset   int64          // added last
	// mapped says that the operand is an address that is known to be readable.
	mapped bool
}

// Constant returns a number that is known in advance.
func Constant(n int64) Operand { return Operand{offset: n} }

// Register returns the register with a DWARF number.
func Register(number int) Operand { return Operand{kind: register, register: probe.Register(number)} }

// Stack returns a register that points into the stack.
func Stack(number int) Operand { return Register(number).Mapped() }

// Image returns the address of something in the probed file, by its distance
// from where the probed segment would put the file's first byte.
func Image(offset int64) Operand { return Operand{kind: image, offset: offset, mapped: true} }

// Saved returns, at a return, a number that the entry has kept.
func Saved(slot int) Operand {
	return Operand{kind: computed, tree: &probe.Operand{Op: probe.OpSaved, Number: int64(slot)}}
}

// Of returns the word that a fetch reads, before its type is applied.
func Of(f probe.Fetch) Operand { return Operand{kind: computed, tree: f.Value} }

// PlusScaled returns the operand with a multiple of another added. A type, unless
// it is zero, says which bits of the other count.
func (o Operand) PlusScaled(index Operand, scale int64, t probe.Type) Operand {
	sum := &probe.Operand{Op: probe.OpSum, Of: o.whole(), Index: index.whole(), Scale: scale, IndexType: t}
	return Operand{kind: computed, tree: sum}
}

// whole returns the operand's tree, with its offset.
func (o Operand) whole() *probe.Operand {
	if o.offset == 0 || o.kind == constant || o.kind == image {
		return o.base()
	}
	return &probe.Operand{Op: probe.OpSum, Of: o.base(), Number: o.offset}
}

// Plus returns the operand with n added.
func (o Operand) Plus(n int64) Operand {
	o.offset += n
	return o
}

// Load returns the word at the address o.
func (o Operand) Load() Operand { return Operand{kind: load, from: &o} }

// Known returns the operand's value, if it is a constant.
func (o Operand) Known() (int64, bool) { return o.offset, o.kind == constant }

// Tree returns the operand as a plan holds it, if it is more than an address.
func (o Operand) Tree() (*probe.Operand, bool) {
	if o.kind != constant && (o.kind == image || o.offset != 0) {
		return nil, false
	}
	return o.base(), true
}

// base returns the tree of a constant or an address in the image. Of any other
// operand it leaves out the offset.
func (o Operand) base() *probe.Operand {
	switch o.kind {
	case constant:
		return probe.Constant(o.offset)
	case image:
		return &probe.Operand{Op: probe.OpImage, Number: o.offset}
	case register:
		return probe.InRegister(o.register)
	case computed:
		return o.tree
	}
	if o.from.kind == constant || o.from.kind == image {
		return o.from.base().LoadAt(0)
	}
	return o.from.base().LoadAt(o.from.offset)
}

// MayFault reports whether the operand is read through a pointer that can be bad.
func (o Operand) MayFault() bool { return o.kind == load && !o.from.mapped }

// InImage reports whether the operand is an address in the probed file.
func (o Operand) InImage() bool { return o.kind == image }

// Mapped returns the operand as an address that is known to be readable.
func (o Operand) Mapped() Operand {
	o.mapped = true
	return o
}

// Above reports whether the operand is at or above base, and differs from it
// only by a constant.
func (o Operand) Above(base Operand) bool {
	return o.kind == register && base.kind == register && o.register == base.register && o.offset >= base.offset
}

// Innermost returns the address that the operand's first load reads, or else
// the operand itself.
func (o Operand) Innermost() Operand {
	for o.kind == load {
		o = *o.from
	}
	return o
}
