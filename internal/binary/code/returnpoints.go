package code

import "slices"

// ReturnPoint is the place in a caller at which one of its calls comes back.
type ReturnPoint struct {
	// Probed is the first instruction after the call that the kernel can probe.
	Probed Inst
	// Joins has the jumps that lead to Probed without making the call.
	Joins []Inst
}

// ReturnPointOf returns where a call that the function makes comes back, if it can. With
// keepsResult, it passes over no instruction that might change the call's result.
func (f *Function) ReturnPointOf(call Inst, keepsResult bool) (ReturnPoint, bool) {
	at, exact := f.Index(call.End())
	if !exact {
		return ReturnPoint{}, false
	}
	for {
		next, hasNext := f.next(at)
		if !hasNext || !f.passesOver(f.Insts[at], keepsResult) {
			break
		}
		at = next
	}
	point := ReturnPoint{Probed: f.Insts[at]}
	point.Joins = f.jumpsBetween(call.Address, point.Probed.Address)
	return point, true
}

func (f *Function) passesOver(inst Inst, keepsResult bool) bool {
	switch {
	case inst.Kind != Plain:
		return false
	case inst.IsEasyToProbe():
		// A nop may be a marker, which the kernel lets no probe share without its semaphore.
		// One that aligns a loop is kept, since every pass would trap at the next instruction.
		return inst.IsNop() && !f.IsTarget(inst.End())
	}
	return !keepsResult || !inst.Refused() && !inst.Clobbers()
}

// IsEasyToProbe reports whether every instruction of the point is.
func (r ReturnPoint) IsEasyToProbe() bool {
	isHard := func(inst Inst) bool { return !inst.IsEasyToProbe() }
	return !isHard(r.Probed) && !slices.ContainsFunc(r.Joins, isHard)
}

// JoinsBetween reports whether one of the function's jumps comes in after from and up to to.
func (f *Function) JoinsBetween(from, to uint64) bool { return len(f.jumpsBetween(from, to)) > 0 }

func (f *Function) jumpsBetween(from, to uint64) (jumps []Inst) {
	for _, inst := range f.Insts {
		if inst.jumps() && from < inst.Target && inst.Target <= to {
			jumps = append(jumps, inst)
		}
	}
	return jumps
}

// CallBefore returns the call instruction whose return address is addr, if there is one.
func (p *Program) CallBefore(addr uint64) (Caller, bool) {
	f, err := p.FunctionAt(addr - 1)
	if err != nil {
		return Caller{}, false
	}
	at, _ := f.Index(addr - 1)
	call := f.Insts[at]
	return Caller{call, f}, call.Kind.calls() && call.End() == addr
}

// smallFile returns all the functions of a file with little code, and none of any other.
func (p *Program) smallFile() (functions []*Function) {
	const smallText = 64 << 10
	text, ok := p.file.Section(".text")
	if !ok || text.Size > smallText {
		return nil
	}
	seen := map[uint64]bool{}
	for addr := text.Addr; addr < text.Addr+text.Size; addr++ {
		f, err := p.FunctionAt(addr)
		if err != nil {
			continue
		}
		if !seen[f.Entry] {
			seen[f.Entry], functions = true, append(functions, f)
		}
		addr = f.parts[slices.IndexFunc(f.parts, func(part Range) bool { return part.Contains(addr) })].End - 1
	}
	return functions
}

// PointerCalls returns every call through a pointer in a small file, and none in a large one.
func (p *Program) PointerCalls() (calls []Caller) {
	for _, f := range p.small() {
		for i, inst := range f.Insts {
			if inst.Kind == IndirectCall && p.calleeOf(f, i) == (Callee{}) {
				calls = append(calls, Caller{inst, f})
			}
		}
	}
	return calls
}

// PointsTo reports whether a small file is seen to take the address of one of some functions.
func (p *Program) PointsTo(entries []uint64) bool {
	isEntry := func(addr uint64) bool { return slices.Contains(entries, addr) }
	for _, f := range p.small() {
		if taken, _ := p.references(f.Entry, 0); slices.ContainsFunc(taken, isEntry) {
			return true
		}
	}
	if len(p.small()) == 0 {
		return false
	}
	for addr, slot := range p.file.Slots() {
		if isEntry(slot.Target) && !within(p.offsetTables(), addr) {
			return true
		}
	}
	return false
}
