package code

import (
	"encoding/binary"
	"iter"
	"slices"

	"probesh/internal/binary/elffile"
)

// Compilers set the stack pointer only to values that come from the stack
// pointer, as they do around an array of varying size. Code that takes it from
// anywhere else is changing to another stack.

// stackSwitches yields the addresses of the instructions that change stacks.
func (p *Program) stackSwitches() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for start, text := range p.texts() {
			for at := range p.stackWrites(text) {
				if addr := start + uint64(at); p.switchesStackAt(addr) && !yield(addr) {
					return
				}
			}
		}
	}
}

// stackWrites yields the positions in text whose bytes would, if an
// instruction began there, set the stack pointer other than from the stack
// pointer or the frame pointer. It is far quicker than decoding everything.
func (p *Program) stackWrites(text []byte) iter.Seq[int] {
	step, matches := 1, x86WritesStack
	if p.file.Arch == elffile.ARM64 {
		step, matches = arm64Length, arm64WritesStack
	}
	return func(yield func(int) bool) {
		const examined = 8
		for at := 0; at < len(text); at += step {
			if hasWideREX := text[at]&0xf8 == 0x48; step == 1 && !hasWideREX {
				continue
			}
			window := text[at:]
			if len(window) < examined {
				window = slices.Concat(window, make([]byte, examined))
			}
			if matches(window) && !yield(at) {
				return
			}
		}
	}
}

// x86WritesStack is given text that begins with a REX prefix.
func x86WritesStack(text []byte) bool {
	rex, opcode, modRM := text[0], text[1], text[2]
	regIsSP := rex&rexR == 0 && modRM>>3&7 == rsp
	rmIsSP := rex&rexB == 0 && modRM&0xc7 == 0xc0|rsp
	switch opcode {
	case 0x89: // mov
		return rmIsSP && (rex&rexR != 0 || modRM>>3&7 != rbp)
	case 0x8b:
		return regIsSP
	case 0x8d: // lea
		const noIndexBaseSP = 0x24
		fromFrame := rex&rexB == 0 && (modRM&7 == rbp || modRM&7 == rsp && text[3] == noIndexBaseSP)
		return regIsSP && !fromFrame
	case 0x87: // xchg
		return regIsSP || rmIsSP
	}
	return x86ShiftsStack(text)
}

func arm64WritesStack(text []byte) bool {
	w := word(binary.LittleEndian.Uint32(text))
	if w.rd() != xsp {
		return false
	}
	return arm64ShiftsStack(text) || w.rn() != xsp && w.rn() != x29 && len(w.moves()) == 1 && !w.moves()[0].to.memory
}

// x86ShiftsStack matches the adding of one register to both the stack pointer
// and the frame pointer, by which greenlets move to a stack that they copy in.
func x86ShiftsStack(text []byte) bool {
	const add = 0x01
	addsToSP := text[0]&rexB == 0 && text[1] == add && text[2]&0xc7 == 0xc0|rsp
	return addsToSP && text[3] == text[0] && text[4] == add && text[5] == text[2]+(rbp-rsp)
}

func arm64ShiftsStack(text []byte) bool {
	first, second := word(binary.LittleEndian.Uint32(text)), word(binary.LittleEndian.Uint32(text[arm64Length:]))
	return first.is(0xffe003ff, 0x8b2003ff) && second.is(0xff0003ff, 0x8b0003bd) && first.rm() == second.rm()
}

// switchesStackAt judges one of the stackWrites.
func (p *Program) switchesStackAt(addr uint64) bool {
	f, err := p.FunctionAt(addr)
	if err != nil {
		return true // compilers leave no code that cannot be read, so this was written by hand
	}
	at, exact := f.Index(addr)
	if !exact || f.Insts[at].Kind == Data {
		return false
	}
	moves := p.movesOf(f.Bytes(f.Insts[at]))
	shifts := len(moves) == 0
	if p.file.Arch == elffile.ARM64 {
		shifts = at+1 < len(f.Insts) && arm64ShiftsStack(f.textFrom(addr))
	}
	if shifts {
		return true
	}
	return slices.ContainsFunc(moves, func(m move) bool {
		return m.to == location{register: p.roles().sp} && !f.realignsWith(m.from) && !f.comesFromStack(m.from, at)
	})
}

// realignsWith reports whether the function keeps its caller's stack pointer in
// a register, as gcc does in order to align a frame. It pushes that register
// meanwhile, where comesFromStack would lose sight of it.
func (f *Function) realignsWith(l location) bool {
	return !l.memory && slices.ContainsFunc(f.frames(), func(span frameSpan) bool {
		const firstNumbered = 8 // from r8 on, DWARF's numbers are the architecture's
		return l.register >= firstNumbered && span.cfa.Expression == "" && span.cfa.Register == int(l.register)
	})
}

// holding is what a location holds just before the instruction at a position runs.
type holding struct {
	location
	at int
}

// comesFromStack follows a value back through the function's moves, and reports
// whether on some path it began as the stack pointer.
func (f *Function) comesFromStack(l location, at int) bool {
	roles, predecessors := f.program.roles(), f.predecessors()
	seen := map[holding]bool{}
	for pending := []holding{{l, at}}; len(pending) > 0; {
		h := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		inFrame := h.register == roles.sp || h.register == roles.fp
		if !h.memory && inFrame {
			return true
		}
		if seen[h] || h.memory && !inFrame && h.register != roles.base {
			continue
		}
		seen[h] = true
		outlastsCalls := h.memory || roles.preserved>>h.register&1 == 1
		// The trail ends at an exception's handler or a switch's case, which compilers make.
		if outlastsCalls && len(predecessors[h.at]) == 0 && !f.program.IsEntry(f.Insts[h.at].Address) {
			return true
		}
		for _, i := range predecessors[h.at] {
			if outlastsCalls || !f.Insts[i].Kind.calls() {
				pending = append(pending, holding{f.sourceOf(h.location, i), i})
			}
		}
	}
	return false
}

// sourceOf returns where the value that l has after position i was before it.
func (f *Function) sourceOf(l location, i int) location {
	for _, m := range f.program.movesOf(f.Bytes(f.Insts[i])) {
		if m.to == l {
			return m.from
		}
	}
	return l
}
