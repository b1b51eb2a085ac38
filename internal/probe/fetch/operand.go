// Package fetch is the language of probe arguments: what people type, what a
// static marker's note says, and the operands that the kernel can fetch.
package fetch

import "fmt"

type operandKind uint8

const (
	constant operandKind = iota
	direct               // a register, or any other text of the kernel's
	image                // an address in the probed file
	load
)

// Operand is a 64-bit number that is known when a probe fires. The kernel adds
// only while it loads, so not every Operand can be recorded as it is.
type Operand struct {
	kind   operandKind
	text   string
	from   *Operand // what a load reads through
	offset int64    // added last
	// mapped says that the operand is an address that is known to be readable.
	mapped bool
}

// Constant returns a number that is known in advance.
func Constant(n int64) Operand { return Operand{offset: n} }

// Direct returns a register, or anything else that the kernel fetches by name.
func Direct(text string) Operand { return Operand{kind: direct, text: text} }

// Stack returns a register that points into the stack.
func Stack(register string) Operand { return Operand{kind: direct, text: register, mapped: true} }

// Image returns the address of something in the probed file, by its distance
// from where the probed segment would put the file's first byte.
func Image(offset int64) Operand { return Operand{kind: image, offset: offset, mapped: true} }

// Plus returns the operand with n added.
func (o Operand) Plus(n int64) Operand {
	o.offset += n
	return o
}

// Load returns the word at the address o.
func (o Operand) Load() Operand { return Operand{kind: load, from: &o} }

// Known returns the operand's value, if it is a constant.
func (o Operand) Known() (int64, bool) { return o.offset, o.kind == constant }

// Text returns the kernel's expression for the operand, if there is one.
func (o Operand) Text() (string, bool) {
	switch {
	case o.kind == constant:
		return fmt.Sprintf(`\%d`, o.offset), true
	case o.kind == image || o.offset != 0:
		return "", false
	case o.kind == direct:
		return o.text, true
	}
	return o.from.memory(), true
}

// memory returns the kernel's expression for the memory at the address o.
func (o Operand) memory() string {
	switch o.kind {
	case constant:
		return fmt.Sprintf("@%#x", uint64(o.offset))
	case image:
		return fmt.Sprintf("@+%#x", o.offset)
	}
	base, _ := o.Plus(-o.offset).Text()
	return fmt.Sprintf("%+d(%s)", o.offset, base)
}

// Pointer returns the expression for the last pointer that the operand follows,
// or "" if it follows none that can be bad.
func (o Operand) Pointer() string {
	if o.kind != load || o.from.mapped {
		return ""
	}
	pointer := *o.from
	if pointer.kind != constant {
		pointer.offset = 0
	}
	text, _ := pointer.Text()
	return text
}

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
	return o.kind == direct && base.kind == direct && o.text == base.text && o.offset >= base.offset
}

// Innermost returns the address that the operand's first load reads, or else
// the operand itself.
func (o Operand) Innermost() Operand {
	for o.kind == load {
		o = *o.from
	}
	return o
}
