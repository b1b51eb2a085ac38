package effects

import (
	"maps"
	"slices"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/code"
)

// Spill is a store of the value that an argument register had at the function's entry.
type Spill struct {
	Slot
	// Register has DWARF's number.
	Register int
}

// Spills returns where a function stores its integer arguments in its frame, straight
// from their registers or from copies in others.
func Spills(c abi.Convention, f *code.Function) (spills []Spill) {
	type visit struct {
		address uint64
		// holds gives, for each register that has an argument, the one that it came in.
		holds map[string]int
	}
	entry := visit{f.Entry, map[string]int{}}
	for _, number := range c.Arguments {
		entry.holds[c.Name(number)] = number
	}
	followed := map[uint64]bool{}
	for pending := []visit{entry}; len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		at, exact := f.Index(v.address)
		if !exact || followed[v.address] || len(v.holds) == 0 {
			continue
		}
		followed[v.address] = true
		inst := f.Insts[at]
		store, _ := FrameStore(c.Arch, f, inst)
		for i, source := range store.sources {
			if register, ok := v.holds[source]; ok {
				each := store.Size / int64(len(store.sources))
				spills = append(spills, Spill{Slot{store.Base, store.Offset + int64(i)*each, each}, register})
			}
		}
		holds := holdsAfter(c, f, inst, v.holds)
		if inst.Kind == code.Jump || inst.Kind == code.Branch {
			pending = append(pending, visit{inst.Target, holds})
		}
		if slices.Contains([]code.Kind{code.Plain, code.Branch, code.Call, code.IndirectCall}, inst.Kind) {
			pending = append(pending, visit{inst.End(), holds})
		}
	}
	return spills
}

func holdsAfter(c abi.Convention, f *code.Function, inst code.Inst, before map[string]int) map[string]int {
	after := maps.Clone(before)
	e, known := effectOf(c.Arch, f, inst)
	switch {
	case inst.Kind == code.Call, inst.Kind == code.IndirectCall:
		maps.DeleteFunc(after, func(register string, _ int) bool { return !c.SurvivesCalls(register) })
	case !known && inst.Kind == code.Plain:
		return nil
	}
	for _, register := range e.writes {
		delete(after, register)
	}
	if argument, ok := before[e.copies]; ok && len(e.writes) == 1 {
		after[e.writes[0]] = argument
	}
	return after
}
