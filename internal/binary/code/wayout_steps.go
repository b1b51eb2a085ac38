package code

import "encoding/binary"

// run applies the instruction that text begins with, which does not change the flow.
func (w *way) run(text []byte) {
	if w.isARM64 {
		w.runARM64(word(binary.LittleEndian.Uint32(text)))
		return
	}
	var x x86Fields
	if splitX86(text, &x) && !x.vector && x.opcodeMap == mapOneByte {
		w.runX86(&x)
	}
}

const stackWord = 8

// x86 returns a register by its number in an instruction.
func (w *way) x86(number byte) *held { return &w.registers[dwarfNumber(number)] }

func (w *way) push(value held) {
	sp := w.x86(rsp)
	*sp = sp.plus(-stackWord)
	w.store(*sp, value)
}

func (w *way) pop() held {
	sp := w.x86(rsp)
	value := w.load(*sp)
	*sp = sp.plus(stackWord)
	return value
}

func (w *way) runX86(x *x86Fields) {
	switch op := x.opcode; {
	case op&0xf8 == 0x50:
		w.push(*w.x86(x.extend(op, rexB)))
	case op == 0x68, op == 0x6a, op == 0x9c, op == 0xff && x.reg&7 == 6: // push of something else
		w.push(held{})
	case op&0xf8 == 0x58:
		*w.x86(x.extend(op, rexB)) = w.pop()
	case op == 0x8f, op == 0x9d: // pop into something else
		w.pop()
	case op == 0xc9: // leave
		*w.x86(rsp) = *w.x86(rbp)
		*w.x86(rbp) = w.pop()
	case x.rex&rexW == 0:
	case x.memory:
		w.runX86WithMemory(x)
	default:
		w.runX86OnRegisters(x)
	}
}

func (w *way) runX86WithMemory(x *x86Fields) {
	var at held
	if (x.base == rsp || x.base == rbp) && x.index == noRegister {
		at = w.x86(x.base).plus(x.displacement)
	}
	switch x.opcode {
	case 0x89: // mov to memory
		w.store(at, *w.x86(x.reg))
	case 0x8b: // mov from it
		*w.x86(x.reg) = w.load(at)
	case 0x8d: // lea
		*w.x86(x.reg) = at
	}
}

func (w *way) runX86OnRegisters(x *x86Fields) {
	const add, and, sub = 0, 4, 5
	withConstant := x.opcode == 0x81 || x.opcode == 0x83
	switch op, rm := x.opcode, w.x86(x.rm); {
	case op == 0x89:
		*rm = *w.x86(x.reg)
	case op == 0x8b:
		*w.x86(x.reg) = *rm
	case withConstant && x.reg == add:
		*rm = rm.plus(x.immediate)
	case withConstant && x.reg == sub:
		*rm = rm.plus(-x.immediate)
	case withConstant && x.reg == and, op == 0x01, op == 0x21, op == 0x29: // the same with a register
		*rm = held{}
	case op == 0x03, op == 0x23, op == 0x2b:
		*w.x86(x.reg) = held{}
	}
}

func (w *way) runARM64(i word) {
	to, from := &w.registers[i.rd()], w.registers[i.rn()]
	sign := 1 - 2*int64(i.field(30, 1))
	switch {
	case i.is(0xbf800000, 0x91000000): // add or sub of a constant
		*to = from.plus(sign * int64(i.field(10, 12)<<(12*i.field(22, 1))))
	case i.is(0xbfe00000, 0x8b200000): // of a register, in the form that can name sp
		if by := w.registers[i.rm()]; by.kind == heldConstant && i.field(10, 3) == 0 {
			*to = from.plus(sign * by.offset)
		} else {
			*to = held{}
		}
	case i.is(0xff800000, 0x92000000): // and, which aligns sp
		*to = held{}
	case i.is(0x3a000000, 0x28000000):
		w.runARM64Pair(i)
	case i.is(0x3a000000, 0x38000000):
		w.runARM64Single(i)
	case i.rd() == xsp: // in the rest, that number is the zero register
	case i.is(0xffe0ffe0, 0xaa0003e0) && i.rm() != xsp: // mov
		*to = w.registers[i.rm()]
	case i.is(0xffe00000, 0xd2800000): // mov of a small constant
		*to = held{kind: heldConstant, offset: int64(i.field(5, 16))}
	case i.is(0x1f800000, 0x12800000): // of any other, or of a part
		*to = held{}
	}
}

func (w *way) runARM64Pair(i word) {
	const after, before = 1, 3
	isVector, mode := i.field(26, 1) == 1, i.field(23, 2)
	size := int64(4) << i.field(31, 1)
	if isVector {
		size = 4 << i.field(30, 2)
	}
	at := w.address(i, int64(i.signedField(15, 7))*size, mode == after || mode == before, mode == after)
	if !isVector && size == stackWord {
		w.transfer(i, i.rd(), at)
		w.transfer(i, i.rt2(), at.plus(stackWord))
	}
}

func (w *way) runARM64Single(i word) {
	const after = 1
	var at held
	if isScaled := i.field(24, 1) == 1; isScaled {
		at = w.address(i, int64(i.field(10, 12))*stackWord, false, false)
	} else if i.field(21, 1) == 0 {
		at = w.address(i, int64(i.signedField(12, 9)), i.field(10, 1) == 1, i.field(10, 2) == after)
	}
	if i.is(0xc4800000, 0xc0000000) { // of a whole integer register
		w.transfer(i, i.rd(), at)
	}
}

// address returns where a load or a store goes, and moves its base register if it writes that back.
func (w *way) address(i word, offset int64, writesBack, addsAfter bool) held {
	base := w.registers[i.rn()]
	if writesBack {
		w.registers[i.rn()] = base.plus(offset)
	}
	if addsAfter {
		return base
	}
	return base.plus(offset)
}

func (w *way) transfer(i word, register uint8, at held) {
	switch isLoad := i.field(22, 1) == 1; {
	case register == xsp: // the zero register
	case isLoad:
		w.registers[register] = w.load(at)
	default:
		w.store(at, w.registers[register])
	}
}
