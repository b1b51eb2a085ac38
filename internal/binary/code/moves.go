package code

import (
	"encoding/binary"

	"probesh/internal/binary/elffile"
)

// location is a register, or the memory at a constant distance from one.
type location struct {
	register     uint8
	memory       bool
	displacement int64
}

// farMemory stands for any memory that a location cannot describe.
var farMemory = location{register: noRegister, memory: true}

// move says that an instruction gives one location the value of another, or a
// value that is computed from it.
type move struct{ to, from location }

// registerRoles is what an architecture's calling convention does with registers.
type registerRoles struct {
	sp, fp uint8
	// base addresses the variables of a frame that is both realigned and of varying size.
	base uint8
	// preserved has a bit for each register that a call leaves as it was.
	preserved uint32
}

func (p *Program) roles() registerRoles {
	if p.file.Arch == elffile.ARM64 {
		return registerRoles{sp: xsp, fp: x29, base: 19, preserved: 0x3ff << 19}
	}
	const rbx = 3
	return registerRoles{sp: rsp, fp: rbp, base: rbx, preserved: 1<<rbx | 1<<rbp | 0xf<<12}
}

// movesOf returns the moves of 64-bit values that the instruction at the start of text makes.
func (p *Program) movesOf(text []byte) []move {
	if p.file.Arch == elffile.ARM64 {
		return word(binary.LittleEndian.Uint32(text)).moves()
	}
	var x x86Fields
	if !splitX86(text, &x) || x.vector || x.opcodeMap != mapOneByte || x.rex&rexW == 0 {
		return nil
	}
	return x.moves()
}

func (x *x86Fields) moves() []move {
	register, operand := location{register: x.reg}, location{register: x.rm}
	switch {
	case x.memory && x.index != noRegister:
		operand = farMemory
	case x.memory:
		operand = location{x.base, true, x.displacement}
	}
	switch x.opcode {
	case 0x89: // mov
		return []move{{operand, register}}
	case 0x8b:
		return []move{{register, operand}}
	case 0x87: // xchg
		return []move{{operand, register}, {register, operand}}
	case 0x8d: // lea
		return []move{{register, location{register: x.base}}}
	}
	return nil
}

func (w word) moves() []move {
	const wordSize = 8
	to := location{register: w.rd()}
	switch {
	case w.is(0xbf800000, 0x91000000), w.is(0xbfe00000, 0x8b200000): // add and sub, which can name sp
		return []move{{to, location{register: w.rn()}}}
	case w.is(0xff800000, 0x92000000) && w.rn() != xsp: // and with a constant, which can write sp
		return []move{{to, location{register: w.rn()}}}
	case w.is(0xbf200000, 0x8b000000) && w.rd() != xsp && w.rn() != xsp: // add and sub of shifted registers
		return []move{{to, location{register: w.rn()}}}
	case w.is(0xffe0ffe0, 0xaa0003e0) && w.rd() != xsp && w.rm() != xsp: // mov
		return []move{{to, location{register: w.rm()}}}
	case w.is(0xff800000, 0xf9000000): // ldr and str
		return w.transfer(w.rd(), int64(w.field(10, 12))*wordSize)
	case w.is(0xffa00000, 0xf8000000): // ldur and stur, and those that change their base
		return w.transfer(w.rd(), int64(w.signedField(12, 9)))
	case w.is(0xfe000000, 0xa8000000): // ldp and stp
		displacement := int64(w.signedField(15, 7)) * wordSize
		return append(w.transfer(w.rd(), displacement), w.transfer(w.rt2(), displacement+wordSize)...)
	}
	return nil
}

// transfer returns the move that a load or a store makes of one register.
func (w word) transfer(register uint8, displacement int64) []move {
	const loadBit, zeroRegister = 22, 31
	memory := location{w.rn(), true, displacement}
	switch {
	case register == zeroRegister:
		return nil
	case w.field(loadBit, 1) == 1:
		return []move{{location{register: register}, memory}}
	}
	return []move{{memory, location{register: register}}}
}
