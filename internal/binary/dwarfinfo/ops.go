package dwarfinfo

import "debug/dwarf"

// OpCode is an operation of a location expression. The many encodings of one
// operation have one code here.
type OpCode uint8

// The operations. Those without a comment have no operands and DWARF's meaning.
const (
	OpUnsupported   OpCode = iota // Value is DWARF's code; the rest of the expression is not read
	OpConst                       // pushes Value
	OpAddress                     // pushes the link-time address Value
	OpRegister                    // the object is in Register
	OpRegisterPlus                // pushes Register + Value
	OpFrameBase                   // pushes the frame base + Value
	OpPlusConst                   // adds Value
	OpDeref                       // loads Value bytes
	OpPiece                       // ends a piece of Value bits
	OpImplicitValue               // the object is Bytes
	OpEntryValue                  // pushes what Inner gave when the function was entered
	OpTruncate                    // keeps the low Value bits, as an unsigned number
	OpElided                      // the object, or what it is worked out from, exists only in the source
	OpThreadLocal
	OpCFA
	OpStackValue
	OpDup
	OpDrop
	OpOver
	OpSwap
	OpAnd
	OpMinus
	OpMul
	OpNeg
	OpNot
	OpOr
	OpPlus
	OpShl
	OpShr
	OpShra
	OpXor
)

// Op is an operation with its operands.
type Op struct {
	Code     OpCode
	Register int // as DWARF numbers them
	Value    int64
	Bytes    []byte
	Inner    []Op
}

// plainOps holds the operations without operands, by DWARF's code.
var plainOps = [256]OpCode{
	0x12: OpDup, 0x13: OpDrop, 0x14: OpOver, 0x16: OpSwap, 0x1a: OpAnd, 0x1c: OpMinus, 0x1e: OpMul, 0x1f: OpNeg,
	0x20: OpNot, 0x21: OpOr, 0x22: OpPlus, 0x24: OpShl, 0x25: OpShr, 0x26: OpShra, 0x27: OpXor,
	0x9b: OpThreadLocal, 0x9c: OpCFA, 0x9f: OpStackValue, 0xe0: OpThreadLocal,
}

// DWARF's codes for the other operations.
const (
	dwAddr, dwDeref                       = 0x03, 0x06
	dwConst1u, dwConst8s                  = 0x08, 0x0f
	dwConstu, dwConsts, dwPlusUconst      = 0x10, 0x11, 0x23
	dwLit0, dwReg0, dwBreg0, dwRegx       = 0x30, 0x50, 0x70, 0x90
	dwFbreg, dwBregx, dwPiece             = 0x91, 0x92, 0x93
	dwDerefSize, dwNop, dwBitPiece        = 0x94, 0x96, 0x9d
	dwImplicitValue, dwAddrx, dwConstx    = 0x9e, 0xa1, 0xa2
	dwImplicitPointer, dwEntryValue       = 0xa0, 0xa3
	dwGNUImplicitPointer, dwGNUEntryValue = 0xf2, 0xf3
	dwConvert, dwGNUConvert               = 0xa8, 0xf7
	dwGNUParameterRef                     = 0xfa
	dwGNUAddrIndex, dwGNUConstIndex       = 0xfb, 0xfc
)

// expression decodes an attribute that is a block.
func (v value) expression() []Op {
	c := v.unit.at(v.number)
	return v.unit.readOps(c.take(uint64(len(v.block))), 0)
}

func (u *unit) readOps(c cursor, depth int) (ops []Op) {
	for !c.done() {
		code := c.u8()
		if code == dwNop {
			continue
		}
		op := u.readOp(&c, code, depth)
		if ops = append(ops, op); op.Code == OpUnsupported {
			break
		}
	}
	return ops
}

func (u *unit) readOp(c *cursor, code uint8, depth int) Op {
	switch {
	case plainOps[code] != OpUnsupported:
		return Op{Code: plainOps[code]}
	case code >= dwConst1u && code <= dwConst8s:
		size := uint8(1) << ((code - dwConst1u) / 2)
		if signed := code%2 == 1; signed {
			return Op{Code: OpConst, Value: c.int(size)}
		}
		return Op{Code: OpConst, Value: int64(c.uint(size))}
	case code >= dwLit0 && code < dwReg0:
		return Op{Code: OpConst, Value: int64(code - dwLit0)}
	case code >= dwReg0 && code < dwBreg0:
		return Op{Code: OpRegister, Register: int(code - dwReg0)}
	case code >= dwBreg0 && code < dwRegx:
		return Op{Code: OpRegisterPlus, Register: int(code - dwBreg0), Value: c.sleb()}
	}
	switch code {
	case dwAddr:
		return Op{Code: OpAddress, Value: c.int(addressSize)}
	case dwAddrx, dwGNUAddrIndex:
		return Op{Code: OpAddress, Value: int64(u.indexedAddress(c.uleb()))}
	case dwConstx, dwGNUConstIndex:
		return Op{Code: OpConst, Value: int64(u.indexedAddress(c.uleb()))}
	case dwConstu:
		return Op{Code: OpConst, Value: int64(c.uleb())}
	case dwConsts:
		return Op{Code: OpConst, Value: c.sleb()}
	case dwPlusUconst:
		return Op{Code: OpPlusConst, Value: int64(c.uleb())}
	case dwDeref:
		return Op{Code: OpDeref, Value: addressSize}
	case dwDerefSize:
		return Op{Code: OpDeref, Value: int64(c.u8())}
	case dwRegx:
		return Op{Code: OpRegister, Register: int(c.uleb())}
	case dwBregx:
		return Op{Code: OpRegisterPlus, Register: int(c.uleb()), Value: c.sleb()}
	case dwFbreg:
		return Op{Code: OpFrameBase, Value: c.sleb()}
	case dwPiece:
		return Op{Code: OpPiece, Value: 8 * int64(c.uleb())}
	case dwBitPiece:
		if bits, offset := c.uleb(), c.uleb(); offset == 0 {
			return Op{Code: OpPiece, Value: int64(bits)}
		}
	case dwImplicitValue:
		return Op{Code: OpImplicitValue, Bytes: append([]byte(nil), c.bytes(c.uleb())...)}
	case dwImplicitPointer, dwGNUImplicitPointer:
		c.skip(uint64(formRefAddr.size(u.encoding)))
		c.sleb()
		return Op{Code: OpElided}
	case dwGNUParameterRef:
		c.skip(4)
		return Op{Code: OpElided}
	case dwConvert, dwGNUConvert:
		offset := c.uleb()
		if offset == 0 { // the type of an address
			return Op{Code: OpTruncate, Value: 8 * addressSize}
		}
		e := u.dieAt(u.start + offset)
		if t := baseType(e, int64(e.attr(dwarf.AttrByteSize).number)); t.Kind == Unsigned && t.Size > 0 {
			return Op{Code: OpTruncate, Value: 8 * t.Size}
		}
	case dwEntryValue, dwGNUEntryValue:
		if depth == 0 {
			return Op{Code: OpEntryValue, Inner: u.readOps(c.take(c.uleb()), depth+1)}
		}
	}
	return Op{Code: OpUnsupported, Value: int64(code)}
}
