package code

import "probesh/internal/binary/elffile"

// Pointer says where a call or a jump through a pointer finds it: in the register
// Base or, if InMemory, at the address Base + Index*Scale + Displacement.
type Pointer struct {
	InMemory bool
	// Base and Index are DWARF's numbers for registers, or Unused.
	Base, Index         int
	Scale, Displacement int64
	// InFile says that Displacement is a link-time address in this file.
	InFile bool
}

// Unused stands for a register that a Pointer does without.
const Unused = -1

// PointerOf returns where an IndirectCall or an IndirectJump of the function finds
// its destination. It reports false for thread-local memory.
func (f *Function) PointerOf(inst Inst) (Pointer, bool) {
	if f.program.file.Arch == elffile.ARM64 {
		return Pointer{Base: int(inst.register), Index: Unused}, true
	}
	if inst.has(viaRegister) {
		return Pointer{Base: dwarfNumber(inst.register), Index: Unused}, true
	}
	var x x86Fields
	if !splitX86(f.Bytes(inst), &x) || x.segment >= fsPrefix || x.shortAddress {
		return Pointer{}, false
	}
	p := Pointer{
		InMemory: true, Base: dwarfNumber(x.base), Index: dwarfNumber(x.index),
		Scale: int64(x.scale), Displacement: x.displacement,
	}
	if x.base == ripBase {
		p.InFile, p.Displacement = true, int64(inst.Target)
	}
	return p, true
}

// dwarfNumber translates the number of an x86-64 register in an instruction.
func dwarfNumber(register byte) int {
	numbers := [...]int{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}
	if int(register) >= len(numbers) {
		return Unused
	}
	return numbers[register]
}
