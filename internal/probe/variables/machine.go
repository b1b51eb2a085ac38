package variables

import (
	"errors"
	"math/bits"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe/fetch"
)

// frame gives a location expression what it refers to.
type frame interface {
	register(number int) (fetch.Operand, error)
	base() (fetch.Operand, error)
	cfa() (fetch.Operand, error)
	image(addr uint64) (fetch.Operand, error)
	// entered reports whether the registers are as the caller left them.
	entered() bool
}

// machine runs a location expression on operands instead of numbers.
type machine struct {
	frame frame
	stack []word
}

// evaluate returns the pieces that a location describes. One that cannot be
// had keeps the reason, as the others may be all that is asked for.
func evaluate(ops []dwarfinfo.Op, f frame) (pieces []piece) {
	start := 0
	for i, op := range ops {
		if op.Code == dwarfinfo.OpPiece {
			if p := evaluatePiece(ops[start:i], f); op.Value > 0 {
				p.bits = op.Value
				pieces = append(pieces, p)
			}
			start = i + 1
		}
	}
	return append(pieces, evaluatePiece(ops[start:], f))
}

func evaluatePiece(ops []dwarfinfo.Op, f frame) piece {
	if len(ops) == 0 {
		return piece{why: errOptimisedOut}
	}
	m, held := machine{frame: f}, inMemory
	switch last := ops[len(ops)-1]; last.Code {
	case dwarfinfo.OpImplicitValue:
		return piece{storage: inBytes, bytes: last.Bytes}
	case dwarfinfo.OpRegister:
		held, ops = inWord, []dwarfinfo.Op{{Code: dwarfinfo.OpRegisterPlus, Register: last.Register}}
	case dwarfinfo.OpStackValue:
		held, ops = inWord, ops[:len(ops)-1]
	}
	for _, op := range ops {
		if err := m.step(op); err != nil {
			return piece{why: err}
		}
	}
	if len(m.stack) == 0 || held == inMemory && !m.stack[len(m.stack)-1].whole() {
		return piece{why: errComputed}
	}
	return piece{storage: held, word: m.stack[len(m.stack)-1]}
}

func (m *machine) step(op dwarfinfo.Op) error {
	push := func(value fetch.Operand, err error) error {
		m.stack = append(m.stack, word{Operand: value})
		return err
	}
	switch op.Code {
	case dwarfinfo.OpConst:
		return push(fetch.Constant(op.Value), nil)
	case dwarfinfo.OpAddress:
		return push(m.frame.image(uint64(op.Value)))
	case dwarfinfo.OpCFA:
		return push(m.frame.cfa())
	case dwarfinfo.OpRegisterPlus:
		value, err := m.frame.register(op.Register)
		return push(value.Plus(op.Value), err)
	case dwarfinfo.OpFrameBase:
		value, err := m.frame.base()
		return push(value.Plus(op.Value), err)
	case dwarfinfo.OpEntryValue:
		if !m.frame.entered() || len(op.Inner) != 1 || op.Inner[0].Code != dwarfinfo.OpRegister {
			return errors.New("nothing holds it here any more; fetch it at the function's entry")
		}
		return push(m.frame.register(op.Inner[0].Register))
	case dwarfinfo.OpElided:
		return errOptimisedOut
	case dwarfinfo.OpThreadLocal:
		return errThreadLocal
	}
	return m.rework(op)
}

var errThreadLocal = errors.New("it is thread-local, and a uprobe cannot read the thread pointer; " +
	"fetch it through a pointer to it")

// rework does the operations that take their operands from the stack.
func (m *machine) rework(op dwarfinfo.Op) error {
	n := len(m.stack)
	if n == 0 {
		return errComputed
	}
	top, ok := m.stack[n-1], true
	switch op.Code {
	case dwarfinfo.OpDup:
		m.stack = append(m.stack, top)
	case dwarfinfo.OpDrop:
		m.stack = m.stack[:n-1]
	case dwarfinfo.OpDeref:
		loaded, fits := word{Operand: top.Load()}.truncated(8 * op.Value)
		m.stack[n-1], ok = loaded, fits && top.whole()
	case dwarfinfo.OpTruncate:
		m.stack[n-1], ok = top.truncated(op.Value)
	case dwarfinfo.OpPlusConst:
		m.stack[n-1], ok = combine(dwarfinfo.OpPlus, top, known(op.Value))
	case dwarfinfo.OpNeg:
		m.stack[n-1], ok = combine(dwarfinfo.OpMinus, known(0), top)
	case dwarfinfo.OpNot:
		m.stack[n-1], ok = combine(dwarfinfo.OpXor, top, known(-1))
	default:
		ok = n > 1 && m.reworkPair(op.Code)
	}
	if !ok {
		return errComputed
	}
	return nil
}

func (m *machine) reworkPair(code dwarfinfo.OpCode) (ok bool) {
	n := len(m.stack)
	a, b := m.stack[n-2], m.stack[n-1]
	switch code {
	case dwarfinfo.OpOver:
		m.stack = append(m.stack, a)
	case dwarfinfo.OpSwap:
		m.stack[n-2], m.stack[n-1] = b, a
	default:
		m.stack = m.stack[:n-1]
		m.stack[n-2], ok = combine(code, a, b)
		return ok
	}
	return true
}

func known(n int64) word { return word{Operand: fetch.Constant(n)} }

func (w word) truncated(width int64) (word, bool) {
	if width <= 0 || width >= w.available() {
		return w, width > 0
	}
	if n, ok := w.Known(); ok {
		return known(n & (1<<width - 1)), true
	}
	w.width = width
	return w, true
}

// combine does what arithmetic a fetch can express: any on constants, adding a
// constant, and picking out bits.
func combine(code dwarfinfo.OpCode, a, b word) (word, bool) {
	x, aKnown := a.Known()
	y, bKnown := b.Known()
	switch {
	case aKnown && bKnown:
		n, ok := fold(code, x, y)
		return known(n), ok
	case aKnown && (code == dwarfinfo.OpPlus || code == dwarfinfo.OpAnd):
		return combine(code, b, a)
	case !bKnown:
	case code == dwarfinfo.OpPlus:
		return word{Operand: a.Plus(y)}, a.whole()
	case code == dwarfinfo.OpMinus:
		return word{Operand: a.Plus(-y)}, a.whole()
	case code == dwarfinfo.OpAnd && y&(y+1) == 0:
		return a.truncated(int64(bits.OnesCount64(uint64(y))))
	case code == dwarfinfo.OpShr && y >= 0 && y < a.available():
		a.shift, a.width = a.shift+y, max(0, a.width-y)
		return a, true
	}
	return word{}, false
}

func fold(code dwarfinfo.OpCode, x, y int64) (int64, bool) {
	switch code {
	case dwarfinfo.OpPlus:
		return x + y, true
	case dwarfinfo.OpMinus:
		return x - y, true
	case dwarfinfo.OpMul:
		return x * y, true
	case dwarfinfo.OpAnd:
		return x & y, true
	case dwarfinfo.OpOr:
		return x | y, true
	case dwarfinfo.OpXor:
		return x ^ y, true
	case dwarfinfo.OpShl:
		return x << uint64(y), true
	case dwarfinfo.OpShr:
		return int64(uint64(x) >> uint64(y)), true
	case dwarfinfo.OpShra:
		return x >> uint64(y), true
	}
	return 0, false
}
