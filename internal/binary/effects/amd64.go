package effects

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/elffile"
)

// amd64Register names the register that r is part of, or none of ours.
func amd64Register(r x86asm.Reg) string {
	switch {
	case r >= x86asm.AL && r < x86asm.AH:
		r = r - x86asm.AL + x86asm.RAX
	case r >= x86asm.AH && r < x86asm.AX:
		r = r - x86asm.AH + x86asm.RAX
	case r >= x86asm.AX && r < x86asm.RAX:
		r = (r-x86asm.AX)%16 + x86asm.RAX
	}
	name, _ := abi.Assembler(elffile.AMD64, strings.ToLower(r.String()))
	return name
}

func (e *effect) decodeAMD64(encoding []byte) bool {
	inst, err := x86asm.Decode(encoding, 64)
	if err != nil {
		return false
	}
	if source, ok := inst.Args[1].(x86asm.Reg); ok && inst.Op == x86asm.MOV && source >= x86asm.AX {
		e.copies = amd64Register(source)
	}
	readsFirst, writesFirst := false, true
	switch inst.Op {
	case x86asm.NOP:
		return true
	case x86asm.PUSH:
		if r, ok := inst.Args[0].(x86asm.Reg); ok { // any may be pushed to align the stack
			e.reads[amd64Register(r)] = Maybe
			return true
		}
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.CALL, x86asm.JMP:
		readsFirst, writesFirst = true, false
	case x86asm.XOR, x86asm.SUB, x86asm.SBB:
		if inst.Args[0] == inst.Args[1] { // the result does not depend on the register
			inst.Args[1] = nil
		}
		readsFirst = inst.Args[1] != nil
	case x86asm.OR, x86asm.AND: // both also serve as short ways to load a constant
		readsFirst = inst.Args[1] != x86asm.Imm(-1) && inst.Args[1] != x86asm.Imm(0)
	case x86asm.ADD, x86asm.ADC, x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.NOT, x86asm.SHL, x86asm.SHR, x86asm.SAR:
		readsFirst = true
	case x86asm.IMUL, x86asm.MUL, x86asm.DIV, x86asm.IDIV:
		if readsFirst = inst.Args[2] == nil; inst.Args[1] == nil {
			e.writes = append(e.writes, "%ax", "%dx")
		}
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		e.writes = append(e.writes, "%dx")
	case x86asm.CBW, x86asm.CWDE, x86asm.CDQE:
		e.writes = append(e.writes, "%ax")
	case x86asm.XCHG, x86asm.XADD, x86asm.CMPXCHG, x86asm.CMPXCHG16B, x86asm.CPUID,
		x86asm.RDTSC, x86asm.RDTSCP, x86asm.SYSCALL,
		x86asm.XGETBV, x86asm.PCMPISTRI, x86asm.PCMPESTRI, x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ,
		x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ, x86asm.SCASB, x86asm.CMPSB:
		return false
	}
	for i, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			if i > 0 || readsFirst {
				e.readAMD64(arg, inst.Op == x86asm.MOV)
			}
			if i == 0 && inst.Op >= x86asm.CMOVA && inst.Op <= x86asm.CMOVS {
				e.reads[amd64Register(arg)] |= Maybe
			}
			if i == 0 && writesFirst {
				e.writes = append(e.writes, amd64Register(arg))
			}
		case x86asm.Mem:
			e.readAMD64(arg.Base, inst.Op != x86asm.LEA) // lea also does plain arithmetic
			e.readAMD64(arg.Index, false)
		}
	}
	return true
}

func (e *effect) readAMD64(r x86asm.Reg, whole bool) {
	switch {
	case r < x86asm.AL || r > x86asm.R15:
	case r < x86asm.RAX:
		e.reads[amd64Register(r)] |= Read | Narrow
	case whole:
		e.reads[amd64Register(r)] |= Read | Whole
	default:
		e.reads[amd64Register(r)] |= Read
	}
}
