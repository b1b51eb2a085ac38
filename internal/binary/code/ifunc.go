package code

import (
	"debug/elf"
	"slices"

	"probesh/internal/binary/elffile"
)

// ResolverTargets returns, in order, the functions that the IFUNC resolver at
// addr can choose: those whose address it takes, itself or through the helpers
// that it calls, outright or from a table.
func (p *Program) ResolverTargets(addr uint64) ([]uint64, error) {
	const helperDepth = 2
	references, err := p.references(addr, helperDepth)
	if err != nil {
		return nil, err
	}
	targets := slices.DeleteFunc(slices.Clone(references), func(ref uint64) bool { return !p.IsEntry(ref) })
	if len(targets) == 0 {
		for _, table := range references {
			targets = append(targets, p.tableOfFunctions(table)...)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets), nil
}

func (p *Program) tableOfFunctions(addr uint64) (functions []uint64) {
	const longest = 64
	for ; len(functions) < longest; addr += 8 {
		slot, err := p.file.SlotAt(addr)
		if err != nil || !p.IsEntry(slot.Target) {
			break
		}
		functions = append(functions, slot.Target)
	}
	return functions
}

// references returns the addresses that the function at addr puts in registers.
func (p *Program) references(addr uint64, depth int) ([]uint64, error) {
	f, err := p.FunctionAt(addr)
	if err != nil {
		return nil, err
	}
	var found []uint64
	note := func(target uint64, isSlot bool) {
		if isSlot {
			slot, _ := p.file.SlotAt(target) // a damaged slot leads to no function
			target = slot.Target
		}
		found = append(found, target)
	}
	if p.file.Arch == elffile.ARM64 {
		f.pageReferences(note)
	}
	for i, inst := range f.Insts {
		switch {
		case inst.Kind == Plain && inst.has(takesTarget|viaSlot) && p.canName(inst):
			note(inst.Target, inst.has(viaSlot))
		case depth > 0 && (inst.Kind == Call || inst.Kind == Jump) && !f.Contains(inst.Target):
			if helper := p.calleeOf(f, i); helper.isDirect() {
				more, _ := p.references(helper.Address, depth-1) // most helpers only read the processor's features
				found = append(found, more...)
			}
		}
	}
	return found, nil
}

// canName reports whether an instruction's Target may be meant as an address.
// In a file that can be loaded anywhere, a plain constant never is.
func (p *Program) canName(inst Inst) bool {
	return !inst.has(constant) || p.file.Type == elf.ET_EXEC
}

// pageReferences notes the addresses that are made of an adrp and a later
// instruction. Branches may come between the two, so it follows each path.
func (f *Function) pageReferences(note func(target uint64, isSlot bool)) {
	type path struct {
		at    int
		pages pageRegisters
	}
	const mostStates = 4096
	start, _ := f.Index(f.Entry)
	seen := map[path]bool{}
	for pending := []path{{at: start}}; len(pending) > 0 && len(seen) < mostStates; {
		here := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[here] {
			continue
		}
		seen[here] = true
		inst := f.Insts[here.at]
		if target, isSlot := here.pages.step(f.wordOf(inst), inst.Address); target != 0 {
			note(target, isSlot)
		}
		for _, next := range f.successors(nil, here.at) {
			pending = append(pending, path{next, here.pages})
		}
	}
}
