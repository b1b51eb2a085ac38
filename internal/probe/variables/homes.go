package variables

import (
	"cmp"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/effects"
	"probesh/internal/probe/fetch"
)

// A parameter's home is the stack slot that the debug information gives it for the
// whole function. LLVM does not say when the function fills it, so this file asks the code.

// homeOf reports false unless a parameter's location is a slot in the function's own frame.
func (s *Scope) homeOf(f *dwarfinfo.Function, v *dwarfinfo.Variable) (home effects.Slot, ok bool) {
	end, endErr := f.PrologueEnd()
	place, err := v.At(dwarfinfo.After(end))
	if endErr != nil || err != nil || place.Listed || len(place.Ops) != 1 || !s.onStack(place.Ops[0]) {
		return home, false
	}
	home = effects.Slot{Base: place.Ops[0].Register, Offset: place.Ops[0].Value, Size: v.Type.Size}
	if place.Ops[0].Code != dwarfinfo.OpRegisterPlus {
		base, err := f.FrameBase(end)
		if err != nil || len(base.Ops) != 1 || base.Ops[0].Code != dwarfinfo.OpRegister {
			return home, false
		}
		home.Base = base.Ops[0].Register
	}
	top, known := s.cfaAt(end)
	return home, known && (top.Register != home.Base || home.Offset < top.Offset)
}

// storedAt returns the first instruction at which each parameter of an unoptimised
// function is in its home. That is the end of the prologue, unless LLVM has put a hook
// for profiling or coverage before the stores. It reports false if there is none.
func (s *Scope) storedAt(f *dwarfinfo.Function) (uint64, bool) {
	end, err := f.PrologueEnd()
	if err != nil || !byLLVM(f) {
		return end, err == nil
	}
	body, bodyErr := s.sym.Binary.Code().FunctionAt(f.Entry)
	params, err := f.Params()
	if bodyErr != nil || err != nil {
		return end, true
	}
	first, _ := body.Index(f.Entry)
	last, _ := body.Index(end)
	prologue, opening := body.Insts[first:max(first, last)], s.onFirstLine(body.Insts[last:])
	stored := end
	for _, v := range params {
		home, ok := s.homeOf(f, v)
		if !ok || s.filledBy(body, prologue, home) != 0 {
			continue
		}
		filled := s.filledBy(body, opening, home)
		if filled == 0 && len(s.spillsTo(body, home)) > 0 {
			return 0, false
		}
		stored = max(stored, filled)
	}
	return stored, true
}

// onFirstLine returns the instructions up to the first of another source line.
func (s *Scope) onFirstLine(insts []code.Inst) []code.Inst {
	const most = 512
	first, _ := s.sym.Binary.LineAt(insts[0].Address)
	for i, inst := range insts {
		if line, _ := s.sym.Binary.LineAt(inst.Address); line != first || i == most {
			return insts[:i]
		}
	}
	return insts
}

// filledBy returns the end of the last of some instructions that writes a byte of
// a home for the first time, or 0 if none does.
func (s *Scope) filledBy(body *code.Function, insts []code.Inst, home effects.Slot) (end uint64) {
	written := map[int64]bool{}
	for _, inst := range insts {
		store, ok := effects.FrameStore(s.convention().Arch, body, inst)
		for at := store.Offset; ok && at < store.Offset+store.Size; at++ {
			if home.Holds(effects.Slot{Base: store.Base, Offset: at, Size: 1}) && !written[at] {
				written[at], end = true, inst.End()
			}
		}
	}
	return end
}

// spillsTo returns the stores of argument registers into a home, in the order of their offsets.
func (s *Scope) spillsTo(body *code.Function, home effects.Slot) []effects.Spill {
	spills := slices.DeleteFunc(effects.Spills(s.convention(), body), func(spill effects.Spill) bool {
		return !home.Holds(spill.Slot)
	})
	slices.SortFunc(spills, func(a, b effects.Spill) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Register, b.Register))
	})
	return slices.Compact(spills)
}

// bySpills returns a parameter in the registers that the function copies into its
// home, or nil. This needs no convention, which Rust does not fix and LLVM may change.
func (c call) bySpills(i int) (pieces []piece) {
	body, err := c.sym.Binary.Code().FunctionAt(c.Address)
	home, hasHome := c.homeOf(c.of, c.params[i])
	if err != nil || !hasHome || !c.registersAscend(body) {
		return nil
	}
	end := home.Offset
	for _, spill := range c.spillsTo(body, home) {
		if spill.Offset < end { // two registers go there, one of them by an assignment
			return nil
		}
		if gap := spill.Offset - end; gap > 0 {
			pieces = append(pieces, piece{bits: 8 * gap, why: errNotStored})
		}
		register := word{Operand: fetch.Register(spill.Register)}
		pieces, end = append(pieces, piece{storage: inWord, bits: 8 * spill.Size, word: register}), spill.Offset+spill.Size
	}
	if pieces == nil {
		return nil
	}
	return append(pieces, piece{why: errNotStored})
}

// registersAscend reports whether the parameters come in different registers, in
// their order. Where they do not, a store assigns one parameter to another.
func (c call) registersAscend(body *code.Function) bool {
	var positions []int
	for i, v := range c.params {
		var registers []int
		if home, ok := c.homeOf(c.of, v); ok {
			for _, spill := range c.spillsTo(body, home) {
				registers = append(registers, spill.Register)
			}
		}
		for _, op := range c.claims[i] {
			if op.Code == dwarfinfo.OpRegister {
				registers = append(registers, op.Register)
			}
		}
		for _, register := range registers {
			if at := slices.Index(c.convention().Arguments, register); at >= 0 {
				positions = append(positions, at)
			}
		}
	}
	return slices.IsSorted(positions) && len(slices.Compact(slices.Clone(positions))) == len(positions)
}
