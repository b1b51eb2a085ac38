package effects

import (
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
)

// Fate is what a function does with the value that a call left in a register.
type Fate struct {
	// Read says that one of the function's own instructions reads it.
	Read bool
	// Returned says that it is still there when the function returns.
	Returned bool
	// HandedTo has the calls and tail jumps at which it is still there.
	HandedTo []code.Inst
}

// FateAfter follows a register from the end of a call that f makes.
func FateAfter(arch elffile.Arch, f *code.Function, call code.Inst, register string) (fate Fate) {
	followed := map[uint64]bool{}
	for pending := []uint64{call.End()}; len(pending) > 0; pending = pending[1:] {
		at, exact := f.Index(pending[0])
		if !exact || followed[pending[0]] {
			continue
		}
		followed[pending[0]] = true
		inst := f.Insts[at]
		e, _ := effectOf(arch, f, inst) // what is not understood is mostly vector code, which leaves it alone
		jumps := inst.Kind == code.Jump || inst.Kind == code.Branch
		switch {
		case e.reads[register]&Read != 0:
			return Fate{Read: true}
		case slices.Contains(e.writes, register):
			continue
		case inst.Kind == code.Return:
			fate.Returned = true
		case jumps && f.Contains(inst.Target):
			pending = append(pending, inst.Target)
		case inst.Kind != code.Plain && inst.Kind != code.Trap:
			fate.HandedTo = append(fate.HandedTo, inst)
		}
		if inst.Kind == code.Plain || inst.Kind == code.Branch {
			pending = append(pending, inst.End())
		}
	}
	return fate
}
