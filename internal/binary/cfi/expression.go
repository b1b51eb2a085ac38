package cfi

// Expression is a DWARF expression, as its bytes. Call frame information has
// them for signal frames, PLT stubs and functions that realign the stack.
type Expression string

// Machine is the state that an Expression reads.
type Machine interface {
	Register(number int) (uint64, bool)
	Word(addr uint64) (uint64, bool)
}

// The operations that compilers and assemblers use in call frame information.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDup        = 0x12
	opDrop       = 0x13
	opAnd        = 0x1a
	opMinus      = 0x1c
	opMul        = 0x1e
	opOr         = 0x21
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opShr        = 0x25
	opGe         = 0x2a
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
)

// Evaluate returns the value of the expression, which starts with the values
// of stack pushed. It reports false if that needs something that m lacks.
func (e Expression) Evaluate(m Machine, stack ...uint64) (uint64, bool) {
	v := evaluation{reader: reader{data: []byte(e)}, stack: stack}
	for v.more() {
		v.step(m)
	}
	return v.pop(), !v.failed
}

type evaluation struct {
	reader
	stack []uint64
}

func (v *evaluation) push(value uint64) { v.stack = append(v.stack, value) }

func (v *evaluation) pop() uint64 {
	last := len(v.stack) - 1
	if last < 0 {
		v.failed = true
		return 0
	}
	value := v.stack[last]
	v.stack = v.stack[:last]
	return value
}

func (v *evaluation) need(value uint64, ok bool) uint64 {
	v.failed = v.failed || !ok
	return value
}

func (v *evaluation) step(m Machine) {
	switch op := v.u8(); {
	case op >= opLit0 && op <= opLit31:
		v.push(uint64(op - opLit0))
	case op >= opBreg0 && op <= opBreg31:
		v.push(v.need(m.Register(int(op-opBreg0))) + uint64(v.sleb()))
	case op >= opConst1u && op <= opConst8s:
		// Sizes 1, 2, 4 and 8, each unsigned and then signed.
		if size := uint64(1) << ((op - opConst1u) / 2); op%2 == 0 {
			v.push(v.fixed(size))
		} else {
			v.push(v.signed(size))
		}
	case op == opConstu:
		v.push(v.uleb())
	case op == opConsts:
		v.push(uint64(v.sleb()))
	case op == opPlusUconst:
		v.push(v.pop() + v.uleb())
	case op == opDeref:
		v.push(v.need(m.Word(v.pop())))
	case op == opDup:
		top := v.pop()
		v.stack = append(v.stack, top, top)
	case op == opDrop:
		v.pop()
	default:
		right, left := v.pop(), v.pop()
		v.push(v.need(combine(op, left, right)))
	}
}

func combine(op byte, left, right uint64) (uint64, bool) {
	switch op {
	case opAnd:
		return left & right, true
	case opOr:
		return left | right, true
	case opPlus:
		return left + right, true
	case opMinus:
		return left - right, true
	case opMul:
		return left * right, true
	case opShl:
		return left << right, true
	case opShr:
		return left >> right, true
	case opGe:
		if int64(left) >= int64(right) {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}
