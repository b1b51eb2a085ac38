package effects

import (
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/elffile"
)

func (e *effect) decodeARM64(encoding []byte) bool {
	inst, err := arm64asm.Decode(encoding)
	if err != nil || inst.Op == arm64asm.SVC {
		return false
	}
	if source, ok := inst.Args[1].(arm64asm.Reg); ok && inst.Op == arm64asm.MOV {
		e.copies, _ = abi.Assembler(elffile.ARM64, strings.ToLower(source.String()))
	}
	results, copies := arm64Results(inst.Op), inst.Op == arm64asm.MOV || strings.HasPrefix(inst.Op.String(), "ST")
	for i, arg := range inst.Args {
		if arg == nil {
			break
		}
		// The decoder hides the registers of most kinds of operand, but prints them.
		text := strings.ToLower(arg.String())
		for j, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[]!, ", r) }) {
			register, ok := abi.Assembler(elffile.ARM64, word)
			base := j == 0 && text[0] == '['
			switch {
			case !ok:
			case i < results:
				e.writes = append(e.writes, register)
			case word[0] == 'w':
				e.reads[register] |= Read | Narrow
			case base || copies && j == 0:
				e.reads[register] |= Read | Whole
			default:
				e.reads[register] |= Read
			}
			if ok && base && !strings.HasSuffix(text, "]") { // it writes the address back
				e.writes = append(e.writes, register)
			}
		}
	}
	return true
}

// arm64Results returns how many of an instruction's first operands it writes.
func arm64Results(op arm64asm.Op) int {
	switch op {
	case arm64asm.LDP, arm64asm.LDPSW, arm64asm.LDNP, arm64asm.LDXP, arm64asm.LDAXP:
		return 2
	case arm64asm.STR, arm64asm.STRB, arm64asm.STRH, arm64asm.STUR, arm64asm.STURB, arm64asm.STURH,
		arm64asm.STP, arm64asm.STNP,
		arm64asm.STLR, arm64asm.STLRB, arm64asm.STLRH, arm64asm.CMP, arm64asm.CMN, arm64asm.TST, arm64asm.CCMP, arm64asm.CCMN,
		arm64asm.CBZ, arm64asm.CBNZ, arm64asm.TBZ, arm64asm.TBNZ, arm64asm.BR, arm64asm.BLR, arm64asm.RET:
		return 0
	}
	return 1
}
