package code

import (
	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// A light instruction touches only registers and the stack, or reads a global. It takes a nanosecond
// or so, and cannot crash, wait or be a marker, so it matters to no span whether it lies inside.

// isLight reports whether one of the function's instructions is light.
func (f *Function) isLight(inst Inst) bool {
	if inst.Kind != Plain || inst.has(refused|systemCall) {
		return false
	}
	if f.program.file.Arch == elffile.ARM64 {
		return f.wordOf(inst).isLight()
	}
	var x x86Fields
	return splitX86(f.Bytes(inst), &x) && (x.isLight() || f.restoresRegister(inst, &x))
}

// restoresRegister reports whether an x86-64 instruction reloads a preserved register by way of the frame pointer.
func (f *Function) restoresRegister(inst Inst, x *x86Fields) bool {
	const load, rbx, r12 = 0x8b, 3, 12
	isLoad := !x.vector && x.opcodeMap == mapOneByte && x.opcode == load && x.memory && x.index == noRegister
	if !isLoad || x.base != rbp || x.reg != rbx && x.reg < r12 {
		return false
	}
	cfa, known := f.cfaAt(inst.Address)
	return known && cfa.Register == cfi.ConventionOf(elffile.AMD64).FP
}

// stackGrowth returns by how many bytes a light instruction lowers the stack pointer. It reports
// false if that may change in some other way.
func (f *Function) stackGrowth(inst Inst) (bytes int64, ok bool) {
	if f.program.file.Arch == elffile.ARM64 {
		return f.wordOf(inst).stackGrowth()
	}
	var x x86Fields
	splitX86(f.Bytes(inst), &x)
	const leave, move = 0xc9, 0x89
	isOneByte := x.opcodeMap == mapOneByte
	switch {
	case inst.GrowsFrame(): // a sub, since a push is not light
		return x.immediate, true
	case isOneByte && (x.opcode&0xf8 == 0x58 || x.opcode == leave):
		return 0, false
	}
	isCopy := isOneByte && x.opcode == move
	return 0, (x.memory || x.rm != rsp) && (x.reg != rsp || isCopy)
}

func (x *x86Fields) isLight() bool {
	const lea, longNop = 0x8d, 0x1f
	isOneByte := x.opcodeMap == mapOneByte
	readsNothing := isOneByte && x.opcode == lea || !isOneByte && x.opcode == longNop
	isCanary := x.segment == fsPrefix && x.base == noRegister // the stack protector's
	isSafe := x.base == rsp || isCanary || x.base == ripBase && x.onlyReadsMemory()
	switch {
	case x.vector, x.memory && !readsNothing && (x.index != noRegister || !isSafe):
		return false
	case isOneByte:
		return x.isLightOneByte()
	case x.opcodeMap != map0F:
		return false
	}
	switch x.opcode {
	case 0x1e, longNop, 0xaf, 0xb6, 0xb7, 0xbe, 0xbf, // endbr64, imul, movzx, movsx
		0x10, 0x11, 0x28, 0x29, 0x57, 0x6e, 0x6f, 0x7e, 0x7f, 0xd6, 0xef: // moving and clearing vector registers
		return true
	}
	return x.opcode&0xf0 == 0x40 || x.opcode&0xf0 == 0x90 // cmov, set
}

// onlyReadsMemory matches the usual loads and comparisons.
func (x *x86Fields) onlyReadsMemory() bool {
	switch op := x.opcode; {
	case x.opcodeMap != mapOneByte:
		return op&0xf6 == 0xb6 // movzx, movsx
	case op == 0x80, op == 0x81, op == 0x83:
		return x.reg&7 == 7 // cmp
	default:
		return op < 0x40 && op&6 == 2 || op == 0x38 || op == 0x39 || op == 0x63 || op == 0x8a || op == 0x8b
	}
}

func (x *x86Fields) isLightOneByte() bool {
	switch op := x.opcode; op {
	case 0x63, 0x69, 0x6b, 0x80, 0x81, 0x83, 0x84, 0x85, 0x88, 0x89, 0x8a, 0x8b, 0x8d, // arithmetic, test, mov, lea
		0x98, 0x99, 0xa8, 0xa9, 0xc0, 0xc1, 0xc6, 0xc7, 0xc9, 0xd0, 0xd1, 0xd2, 0xd3: // shifts, mov, leave
		return true
	case 0xf6, 0xf7: // test, not, neg
		return x.reg&7 < 4
	case 0xfe, 0xff: // inc, dec
		return x.reg&7 < 2
	default:
		return op < 0x40 && op&7 < 6 || op&0xf8 == 0x58 || op&0xf0 == 0xb0 // arithmetic, pop, mov
	}
}

func (w word) isArithmetic() bool {
	return w.is(0x1c000000, 0x10000000) || w.is(0x0e000000, 0x0a000000)
}
func (w word) isPair() bool { return w.is(0x3a000000, 0x28000000) }

// isIndexed matches a load or store of one register that changes its base.
func (w word) isIndexed() bool { return w.is(0x3b200400, 0x38000400) }

func (w word) isLight() bool {
	const paciasp, pacibsp = 0xd503233f, 0xd503237f
	isLanding, hasOffset := w.is(0xffffff3f, 0xd503241f), w.is(0x3b000000, 0x39000000)
	onStack := w.rn() == xsp && (w.isPair() || w.isIndexed() || hasOffset)
	return w.isArithmetic() || onStack || isLanding || w == paciasp || w == pacibsp
}

func (w word) stackGrowth() (bytes int64, ok bool) {
	const writesBack, isVector, setsFlags, shifted = 23, 26, 29, 22
	switch {
	case w.is(0xff8003ff, 0xd10003ff): // sub sp, sp
		return int64(w.field(10, 12) << (12 * w.field(shifted, 1))), true
	case w.isPair() && w.field(writesBack, 1) == 1:
		size := 4 << w.field(31, 1)
		if w.field(isVector, 1) == 1 {
			size = 4 << w.field(30, 2)
		}
		return -int64(w.signedField(15, 7)) * int64(size), true
	case w.isIndexed():
		return -int64(w.signedField(12, 9)), true
	}
	isCompare := w.field(setsFlags, 1) == 1 && (w.is(0x1f000000, 0x11000000) || w.is(0x1f000000, 0x0b000000))
	isTest := w.field(setsFlags, 2) == 3
	return 0, !w.isArithmetic() || w.rd() != xsp || isCompare || isTest
}
