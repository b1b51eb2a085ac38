package code

import (
	"encoding/binary"
	"fmt"
	"maps"

	"probesh/internal/binary/elffile"
)

// A stripped file without call frame information, such as a packaged musl, does not say where
// its inner functions end. Their code is read by following its jumps instead. After a call
// that never returns, that runs on into the next function, so every exit counts as shared.

// maxTraced bounds the instructions that are read in this way for one call.
const maxTraced = 1 << 14

// trace finds the exits of the code at start, which has no bounds. After an error it has added none.
func (w *exitWalk) trace(start uint64) error {
	found := exitWalk{program: w.program, traced: map[uint64]Inst{}}
	maps.Copy(found.traced, w.traced)
	for next := []uint64{start}; len(next) > 0; next = next[1:] {
		if _, seen := found.traced[next[0]]; seen {
			continue
		}
		inst, err := w.program.unboundedAt(next[0])
		if err != nil {
			return err
		}
		if len(found.traced) == maxTraced {
			return ErrNoBounds
		}
		found.traced[inst.Address] = inst
		next = append(next, found.step(inst)...)
	}
	if err := checkOverlaps(found.traced); err != nil {
		return err
	}
	w.traced = found.traced
	w.pending, w.exits = append(w.pending, found.pending...), append(w.exits, found.exits...)
	return nil
}

// unboundedAt decodes one instruction, or the retpoline that begins with it.
func (p *Program) unboundedAt(addr uint64) (Inst, error) {
	inst, err := p.InstAt(addr)
	if err != nil || p.file.Arch != elffile.AMD64 {
		return inst, err
	}
	if r, ok := p.retpolineAt(addr); ok {
		inst.become(r.kind, r.register)
	}
	// Zeros fill the space between sections, and would hide where the next instruction begins.
	if text, _ := p.file.Bytes(addr, 2); len(text) == 2 && binary.LittleEndian.Uint16(text) == 0 {
		inst.Kind = Trap
	}
	return inst, nil
}

// step notes how control leaves the unbounded code at inst, and returns where it goes on in it.
func (w *exitWalk) step(inst Inst) (next []uint64) {
	p, exit := w.program, Exit{Inst: inst, Shared: true}
	isUnbounded := func(addr uint64) bool { return len(p.Bounds(addr)) == 0 && p.stubAt(addr) == nil }
	switch {
	case inst.Kind == Return, inst.Kind == IndirectJump:
		w.exits = append(w.exits, exit)
	case inst.Kind == Call && p.calleeAt(inst.Target).NeverReturns():
		return nil
	case inst.jumps() && isUnbounded(inst.Target):
		next = append(next, inst.Target)
	case inst.jumps():
		exit.Callee.Address = inst.Target
		w.pending = append(w.pending, exit)
	}
	// Compiled code runs into a function that has bounds only after a call that never returns.
	if inst.Kind.continues() && isUnbounded(inst.End()) {
		next = append(next, inst.End())
	}
	return next
}

// checkOverlaps fails if one instruction begins inside another, where a breakpoint would corrupt it.
func checkOverlaps(insts map[uint64]Inst) error {
	for _, inst := range insts {
		for addr := inst.Address + 1; addr < inst.End(); addr++ {
			if _, overlaps := insts[addr]; overlaps {
				return fmt.Errorf("a jump lands inside the instruction at address %#x", inst.Address)
			}
		}
	}
	return nil
}
