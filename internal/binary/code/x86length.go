package code

import "encoding/binary"

// The disassembler in golang.org/x/arch rejects or mis-sizes instructions that
// compilers emit, and a wrong size puts a breakpoint inside an instruction.
// The analyses need only sizes and a few opcodes, so this file splits an
// instruction into its fields without naming it.

const maxX86Length = 15

// What follows each opcode, sixteen opcodes to a line:
//
//	.  nothing                     m  a ModRM operand
//	b  an 8-bit immediate          B  m, then b
//	z  a 16- or 32-bit immediate   Z  m, then z
//	w  a 16-bit immediate          e  w, then b
//	d  a 32-bit displacement       v  an immediate of the operand's size
//	a  an address                  t  m, then b if it is a test
//	r  a ModRM of registers only   T  m, then z if it is a test
//	-  it is a prefix, or not an instruction
const (
	oneByteOperands = "" +
		"mmmmbz--mmmmbz--" +
		"mmmmbz--mmmmbz--" +
		"mmmmbz--mmmmbz--" +
		"mmmmbz--mmmmbz--" +
		"----------------" +
		"................" +
		"---m----zZbB...." +
		"bbbbbbbbbbbbbbbb" +
		"BZ-Bmmmmmmmmmmmm" +
		"..........-....." +
		"aaaa....bz......" +
		"bbbbbbbbvvvvvvvv" +
		"BBw.--BZe.w..b-." +
		"mmmm---.mmmmmmmm" +
		"bbbbbbbbdd-b...." +
		"-.--..tT......mm"
	twoByteOperands = "" +
		"mmmm-.....-.-m.B" +
		"mmmmmmmmmmmmmmmm" +
		"rrrr----mmmmmmmm" +
		"......-.--------" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"BBBBmmm.mm--mmmm" +
		"dddddddddddddddd" +
		"mmmmmmmmmmmmmmmm" +
		"...mBmmm...mBmmm" +
		"mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm"
)

// The opcode maps.
const (
	mapOneByte = 0
	map0F      = 1
	map0F38    = 2
	map0F3A    = 3
	mapHalf1   = 5 // EVEX: half-precision arithmetic
	mapHalf2   = 6
	mapXOP8    = 8
	mapXOP9    = 9
	mapXOPA    = 10
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// The values of x86Fields.base and index that are not registers.
const (
	noRegister = 0xff
	ripBase    = 0xfe
)

// x86Fields is an x86-64 instruction, split into its fields.
type x86Fields struct {
	length int

	shortOperand, shortAddress bool
	repeat, lock               bool
	segment                    byte
	rex                        byte
	vector                     bool // VEX, EVEX or XOP

	opcodeMap, opcode byte

	reg, rm      byte // rm is a register only if memory is not set
	memory       bool
	base, index  byte
	scale        byte
	displacement int64
	immediate    int64
}

// x86Window holds an instruction and what follows, with room to read past the
// longest run of prefixes.
type x86Window [2 * (maxX86Length + 1)]byte

// splitX86 splits the instruction that text begins with.
func splitX86(text []byte, x *x86Fields) bool {
	var w *x86Window
	if len(text) >= len(w) {
		w = (*x86Window)(text)
	} else {
		w = new(x86Window)
		copy(w[:], text)
	}
	*x = x86Fields{}
	x.readPrefixes(w)
	return x.readOperands(w, x.readOpcode(w)) && x.length <= min(len(text), maxX86Length)
}

func (x *x86Fields) next(w *x86Window) byte {
	x.length++
	return w[x.length-1]
}

func (x *x86Fields) readPrefixes(w *x86Window) {
	for ; x.length < maxX86Length; x.length++ {
		switch b := w[x.length]; b {
		case 0x66:
			x.shortOperand = true
		case 0x67:
			x.shortAddress = true
		case 0xf0:
			x.lock = true
		case 0xf2, 0xf3:
			x.repeat = true
		case 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65:
			x.segment = b
		default:
			if b&0xf0 != 0x40 {
				return
			}
			x.rex = b
			continue
		}
		x.rex = 0 // it counts only as the last prefix
	}
}

// readOpcode returns the letter for the operands that follow.
func (x *x86Fields) readOpcode(w *x86Window) byte {
	switch first := x.next(w); {
	case first == 0x0f:
		return x.readEscapedOpcode(w)
	case first == 0xc5:
		x.length++
		return x.readVectorOpcode(w, map0F)
	case first == 0xc4, first == 0x8f && w[x.length]&0x1f >= mapXOP8:
		x.length += 2
		return x.readVectorOpcode(w, w[x.length-2]&0x1f)
	case first == 0x62:
		x.length += 3
		return x.readVectorOpcode(w, w[x.length-3]&0x07)
	default:
		x.opcode = first
		return oneByteOperands[first]
	}
}

func (x *x86Fields) readEscapedOpcode(w *x86Window) byte {
	x.opcodeMap, x.opcode = map0F, x.next(w)
	switch {
	case x.opcode == 0x38:
		x.opcodeMap, x.opcode = map0F38, x.next(w)
		return 'm'
	case x.opcode == 0x3a:
		x.opcodeMap, x.opcode = map0F3A, x.next(w)
		return 'B'
	case x.opcode == 0x78 && (x.shortOperand || x.repeat):
		return 'W' // extrq and insertq: m, then w
	}
	return twoByteOperands[x.opcode]
}

func (x *x86Fields) readVectorOpcode(w *x86Window, opcodeMap byte) byte {
	x.vector, x.opcodeMap, x.opcode = true, opcodeMap, x.next(w)
	switch opcodeMap {
	case map0F:
		const vzero = 0x77
		if operands := twoByteOperands[x.opcode]; operands == 'B' || x.opcode == vzero {
			return operands
		}
		return 'm'
	case map0F38, mapHalf1, mapHalf2, mapXOP9:
		return 'm'
	case map0F3A, mapXOP8:
		return 'B'
	case mapXOPA:
		return 'Z'
	}
	return '-'
}

func (x *x86Fields) readOperands(w *x86Window, operands byte) bool {
	switch operands {
	case '-':
		return false
	case 'm', 'B', 'W', 'Z', 't', 'T':
		x.readModRM(w)
	}
	x.immediate = x.readSigned(w, x.immediateSize(operands))
	return true
}

func (x *x86Fields) immediateSize(operands byte) int {
	if isTest := x.reg&7 < 2; (operands == 't' || operands == 'T') && !isTest {
		return 0
	}
	switch operands {
	case 'b', 'B', 't', 'r':
		return 1
	case 'w', 'W':
		return 2
	case 'e':
		return 3
	case 'd':
		return 4
	case 'z', 'Z', 'T':
		return min(x.operandSize(), 4)
	case 'v':
		return x.operandSize()
	case 'a':
		if x.shortAddress {
			return 4
		}
		return 8
	}
	return 0
}

func (x *x86Fields) operandSize() int {
	switch {
	case x.rex&rexW != 0:
		return 8
	case x.shortOperand:
		return 2
	}
	return 4
}

// extend completes a three-bit register number with its bit of the REX prefix.
func (x *x86Fields) extend(number, rexBit byte) byte {
	if x.rex&rexBit != 0 {
		return number&7 | 8
	}
	return number & 7
}

func (x *x86Fields) readModRM(w *x86Window) {
	modRM := x.next(w)
	mode := modRM >> 6
	x.reg, x.rm = x.extend(modRM>>3, rexR), x.extend(modRM, rexB)
	if x.memory = mode != 3; !x.memory {
		return
	}
	x.base, x.index = x.rm, noRegister
	withoutBase := byte(ripBase)
	if x.rm&7 == rsp {
		sib := x.next(w)
		x.base, withoutBase = x.extend(sib, rexB), noRegister
		if index := x.extend(sib>>3, rexX); index != rsp {
			x.index, x.scale = index, 1<<(sib>>6)
		}
	}
	size := [...]int{0, 1, 4}[mode]
	if mode == 0 && x.base&7 == rbp {
		x.base, size = withoutBase, 4
	}
	x.displacement = x.readSigned(w, size)
}

func (x *x86Fields) readSigned(w *x86Window, size int) int64 {
	if size == 0 {
		return 0
	}
	var word [8]byte
	copy(word[:], w[min(x.length, len(w)):])
	x.length += size
	unused := 64 - 8*size
	return int64(binary.LittleEndian.Uint64(word[:])<<unused) >> unused
}
