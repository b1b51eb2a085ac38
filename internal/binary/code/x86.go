package code

// The x86-64 registers that hold frames.
const (
	rsp = 4
	rbp = 5
)

// The prefixes of two segments.
const csPrefix, fsPrefix = 0x2e, 0x64

// decodeX86 decodes the instruction that text begins with, which is at addr.
func decodeX86(text []byte, addr uint64) (Inst, bool) {
	var x x86Fields
	if !splitX86(text, &x) {
		return Inst{}, false
	}
	inst := Inst{Address: addr, Len: uint8(x.length)}
	x.describeMemory(&inst)
	switch {
	case x.vector:
		inst.traits |= x.vectorTraits()
	case x.opcodeMap == mapOneByte:
		x.describeFlow(&inst)
		x.describeData(&inst)
	case x.opcodeMap == map0F:
		x.describeEscaped(&inst)
	}
	switch {
	case inst.IsNop() && (x.segment == csPrefix || inst.Len == 5 || inst.Len == 10):
		inst.traits |= longNop
	case x.lock, x.segment != 0 && x.segment < fsPrefix: // %fs and %gs, which hold thread-local data, are accepted
		inst.traits |= refused
	}
	return inst, true
}

func (x *x86Fields) describeMemory(inst *Inst) {
	switch {
	case !x.memory:
	case x.index != noRegister:
		inst.traits |= indexed
	case x.base == ripBase:
		inst.Target = inst.End() + uint64(x.displacement)
	}
}

func (x *x86Fields) goTo(inst *Inst, kind Kind) {
	inst.Kind, inst.Target = kind, inst.End()+uint64(x.immediate)
}

func (x *x86Fields) describeFlow(inst *Inst) {
	switch op := x.opcode; {
	case op&0xf0 == 0x70, op >= 0xe0 && op <= 0xe3: // jcc, loop, jrcxz
		x.goTo(inst, Branch)
	case op == 0xc7 && x.reg == 7: // xbegin
		x.goTo(inst, Branch)
	case op == 0xe9, op == 0xeb:
		x.goTo(inst, Jump)
	case op == 0xe8:
		x.goTo(inst, Call)
	case op == 0xc3, op == 0xc2:
		inst.Kind = Return
	case op == 0xcc, op == 0xf4: // int3, hlt
		inst.Kind, inst.traits = Trap, padding|refused
	case op == 0xcd, op == 0xcf, op == 0xca, op == 0xcb: // int, iret, far returns
		inst.traits |= systemCall | refused
	case op == 0xff && x.reg&7 >= 2 && x.reg&7 <= 5:
		x.describeIndirect(inst)
	}
}

func (x *x86Fields) describeIndirect(inst *Inst) {
	inst.Kind = IndirectCall
	if x.reg&7 >= 4 {
		inst.Kind = IndirectJump
	}
	if !x.memory {
		inst.traits, inst.register = inst.traits|viaRegister, x.rm
	} else if x.base == ripBase {
		inst.traits |= viaSlot
	}
	if x.segment == 0x3e {
		inst.traits |= untracked
	}
}

func (x *x86Fields) describeData(inst *Inst) {
	switch op := x.opcode; {
	case op == 0x90 && x.rex&rexB == 0 && !x.repeat:
		inst.traits |= padding
	case op&0xf8 == 0x50:
		inst.traits |= push | growsFrame
	case op&0xf8 == 0x58: // pop
		inst.traits, inst.register = inst.traits|load, x.extend(op, rexB)
	case (op == 0x81 || op == 0x83) && !x.memory && x.rm == rsp && x.reg == 5 && x.immediate > 0: // sub
		inst.traits |= growsFrame
	case op == 0x01 && !x.memory: // add
		inst.traits, inst.register = inst.traits|sum, x.rm
	case op == 0x03 && !x.memory:
		inst.traits, inst.register = inst.traits|sum, x.reg
	case op == 0x89 && !x.memory: // mov
		x.describeMove(inst, x.rm, x.reg)
	case op == 0x8b:
		x.describeMove(inst, x.reg, x.rm)
	case op == 0x8d: // lea, which does not touch its memory operand
		x.describeLea(inst)
	case op&0xf8 == 0xb8, op == 0xc7 && !x.memory && x.reg == 0: // mov of a constant
		inst.traits, inst.Target = inst.traits|takesTarget|constant, uint64(x.immediate)
	}
}

func (x *x86Fields) describeMove(inst *Inst, to, from byte) {
	inst.traits, inst.register = inst.traits|load, to
	if x.memory && x.base == ripBase && x.rex&rexW != 0 {
		inst.traits |= viaSlot
	}
	if to == rbp && from == rsp && !x.memory {
		inst.traits |= linksFrame
	}
}

func (x *x86Fields) describeLea(inst *Inst) {
	inst.traits, inst.register = load, x.reg
	if x.base == ripBase {
		inst.traits |= takesTarget
	} else if x.index != noRegister {
		inst.traits = sum
	}
}

func (x *x86Fields) describeEscaped(inst *Inst) {
	switch op := x.opcode; {
	case op&0xf0 == 0x80:
		x.goTo(inst, Branch)
	case op == 0x1f:
		inst.traits, inst.Target = padding, 0
	case op == 0x1e && x.repeat && !x.memory && x.reg == 7 && x.rm == 2:
		inst.traits |= endBranch
	case op == 0x0b, op == 0xb9, op == 0xff: // ud2, ud1, ud0
		inst.Kind = Trap
	case op == 0x05, op == 0x34: // syscall, sysenter
		inst.traits |= systemCall
	}
}

// vectorTraits judges a vector instruction as a kernel does that looks only
// at its opcode byte.
func (x *x86Fields) vectorTraits() trait {
	switch op := x.opcode; op {
	case 0x16, 0x17, 0x61, 0x7e, 0x7f, 0xd6, 0xe7: // stores, and moves to integer registers
		return misread | clobbers
	case 0x78, 0x79:
		if x.opcodeMap != map0F38 { // conversions to integers, not broadcasts
			return misread | clobbers
		}
		return misread
	case 0x06, 0x07, 0x0e, 0x1e, 0x1f, 0x27, 0x2f, 0x37, 0x3f, 0x60, 0x62, 0x82, 0x8e, // invalid or privileged
		0x6c, 0x6d, 0x6e, 0x6f, 0xcc, 0xcd, 0xce, 0xcf, 0xd4, 0xd5, 0xf1, 0xf4, 0xfa, 0xfb,
		0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca, 0xcb, 0xff: // nop, popf, calls and returns
		return misread
	default:
		if op&0xf0 == 0x70 || op >= 0xe4 && op <= 0xef { // jumps, in and out
			return misread
		}
		return 0
	}
}
