package code

import (
	"slices"

	"probesh/internal/binary/cfi"
)

// A function knows how to get back to its caller, even where no call frame information
// says so. This file follows its instructions to a return, keeps track of what they do to
// the stack, and writes the result down as the rules that a compiler would have given.

// WayOut is how the code at some address gets back to its caller.
type WayOut struct {
	cfi.Row
	// PastCall says that the way leads past a call, which may in truth never return.
	PastCall bool
}

// How many instructions are looked at.
const longestEpilogue, longestWayOut = 32, 8192

// EpilogueAt returns the rules at addr if only a few instructions, and no call, are left to run.
func (p *Program) EpilogueAt(addr uint64) (cfi.Row, bool) {
	s := waySearch{program: p, budget: longestEpilogue, stopsAtCalls: true}
	way, ok := s.from(p.startOfWay(addr))
	return way.Row, ok
}

// WayOutAt works out the rules at addr. afterCall says that addr is a return address.
func (p *Program) WayOutAt(addr uint64, afterCall bool) (WayOut, bool) {
	s := waySearch{program: p, budget: longestWayOut}
	start := p.startOfWay(addr)
	if afterCall {
		s.parts = p.Bounds(addr - 1)
		if !s.passCall(&start, addr-1) {
			return WayOut{}, false
		}
	} else {
		s.parts = p.Bounds(addr)
	}
	return s.from(start)
}

// waySearch tries the ways that pass the fewest calls first.
type waySearch struct {
	program      *Program
	parts        []Range // of the function, if they are known
	budget       int
	stopsAtCalls bool

	seen       map[uint64]bool
	now, later []way
	// guess ends in a jump through a register, which may be a tail call or a switch.
	guess *WayOut
}

func (s *waySearch) from(start way) (WayOut, bool) {
	s.seen, s.now = map[uint64]bool{}, []way{start}
	for len(s.now) > 0 && s.budget > 0 {
		w := s.now[len(s.now)-1]
		s.now = s.now[:len(s.now)-1]
		if found, ok := s.follow(&w); ok {
			return found, true
		}
		if len(s.now) == 0 {
			s.now, s.later = s.later, nil
		}
	}
	if s.guess != nil {
		return *s.guess, true
	}
	return WayOut{}, false
}

// follow goes along one way until it ends, and leaves those that part from it for later.
func (s *waySearch) follow(w *way) (WayOut, bool) {
	for ; s.budget > 0 && !s.seen[w.addr]; s.budget-- {
		s.seen[w.addr] = true
		text, _ := s.program.file.Bytes(w.addr, uint64(len(x86Window{})))
		inst, ok := s.program.decode(text, w.addr)
		if !ok || !s.program.file.IsCode(w.addr) {
			break
		}
		w.addr = inst.End()
		// A switch adds an offset from its table to a base. One of its cases comes next.
		if inst.Kind == IndirectJump && w.sums&(1<<inst.register) != 0 && inst.has(viaRegister) {
			s.later = append(s.later, *w)
			break
		}
		switch inst.Kind {
		case Plain:
			w.run(text)
			w.noteSum(inst)
		case Jump:
			w.addr = inst.Target
		case Branch:
			taken := *w
			taken.addr, taken.stores = inst.Target, slices.Clip(w.stores)
			s.now = append(s.now, taken)
		case Call, IndirectCall:
			if !s.stopsAtCalls && s.passCall(w, inst.Address) {
				s.later = append(s.later, *w)
			}
			return WayOut{}, false
		default:
			return s.leave(w, inst)
		}
	}
	return WayOut{}, false
}

// passCall reports whether the way can go on after the call that holds an address. One
// that ends its function does not return.
func (s *waySearch) passCall(w *way, call uint64) bool {
	if !w.pastCall {
		w.pastCall, w.atCall = true, w.registers[w.SP]
	}
	if w.isARM64 {
		w.registers[x30] = held{}
	}
	return !within(s.parts, call) || within(s.parts, w.addr)
}

func (s *waySearch) leave(w *way, last Inst) (WayOut, bool) {
	const x16, x17 = 16, 17
	found, ok := w.rules()
	// A function that calls has a frame. Without one, the way has run into the next function.
	strayed := s.parts == nil && w.pastCall && w.registers[w.SP] == w.atCall
	isStub := last.has(viaSlot) || w.isARM64 && (last.register == x16 || last.register == x17)
	switch sp := w.registers[w.SP]; {
	case !ok || strayed:
	case last.Kind == Return:
		return found, !w.isARM64 || last.register == x30
	case last.Kind == IndirectJump && isStub && (sp.offset > 0 || !s.stopsAtCalls):
		return found, true
	case last.Kind == IndirectJump && (sp.offset > 0 || !w.isARM64 && !w.pastCall) && s.guess == nil:
		s.guess = &found
	}
	return WayOut{}, false
}

// held is what a register holds, in terms of the state at the start of the way.
type held struct {
	kind   heldKind
	base   int // a register's DWARF number
	offset int64
}

type heldKind uint8

const (
	heldUnknown  heldKind = iota
	heldSum               // base plus offset
	heldWord              // the word in memory at that sum
	heldConstant          // offset alone
)

func (h held) plus(n int64) held {
	if h.kind != heldSum {
		return held{}
	}
	h.offset += n
	return h
}

// way is the state after some instructions. Only those that build and undo frames are
// understood, which is enough, since a function puts back whatever else it must keep.
type way struct {
	cfi.Convention
	isARM64   bool
	addr      uint64
	registers [cfi.Columns]held
	stores    []stackStore
	sums      uint32 // the registers that hold a sum of two, by their numbers in instructions
	pastCall  bool
	atCall    held // the stack pointer at the first call
}

type stackStore struct{ at, value held }

func (p *Program) startOfWay(addr uint64) way {
	convention := cfi.ConventionOf(p.file.Arch)
	w := way{Convention: convention, isARM64: convention.SP == xsp, addr: addr}
	for number := range w.registers {
		w.registers[number] = held{kind: heldSum, base: number}
	}
	sumLength := uint64(3)
	if w.isARM64 {
		sumLength = arm64Length
	}
	if before, err := p.InstAt(addr - sumLength); err == nil && before.End() == addr {
		w.noteSum(before)
	}
	return w
}

func (w *way) noteSum(inst Inst) {
	if inst.has(sum) {
		w.sums |= 1 << inst.register
	} else if inst.has(load) {
		w.sums &^= 1 << inst.register
	}
}

func (w *way) store(at, value held) {
	if at.kind == heldSum {
		w.stores = append(w.stores, stackStore{at, value})
	}
}

func (w *way) load(at held) held {
	if at.kind != heldSum {
		return held{}
	}
	for _, store := range slices.Backward(w.stores) {
		if store.at == at {
			return store.value
		}
	}
	at.kind = heldWord
	return at
}

// rules describes the start of a way that has come to a return.
func (w *way) rules() (WayOut, bool) {
	const x86ReturnColumn = 16
	registers, sp := w.registers, w.registers[w.SP]
	row := cfi.Row{CFA: cfi.CFA{Register: sp.base, Offset: sp.offset + w.Entry.Offset}, ReturnColumn: x30}
	if !w.isARM64 {
		row.ReturnColumn, registers[x86ReturnColumn] = x86ReturnColumn, w.load(sp)
	}
	for number, h := range registers {
		switch {
		case number == w.SP, h == held{kind: heldSum, base: number}:
		case h.kind == heldWord && h.base == sp.base:
			row.Rules[number] = cfi.Rule{Kind: cfi.AtOffset, Operand: h.offset - row.CFA.Offset}
		default:
			row.Rules[number] = cfi.Rule{Kind: cfi.Undefined}
		}
	}
	isFrame := sp.kind == heldSum && (sp.base == w.SP || sp.base == w.FP) && sp.offset >= 0
	return WayOut{row, w.pastCall}, isFrame && row.Rules[row.ReturnColumn].Kind != cfi.Undefined
}

// RunsStraight reports whether the code from one address on comes to another, a short way
// further, without a jump or a return.
func (p *Program) RunsStraight(from, to uint64) bool {
	const farthest = 256
	for from < to && to-from <= farthest {
		inst, err := p.InstAt(from)
		if err != nil || !inst.Kind.continues() {
			return false
		}
		from = inst.End()
	}
	return from == to
}
