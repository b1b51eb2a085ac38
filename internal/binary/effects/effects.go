// Package effects finds which integer registers machine code reads and writes.
// Registers go by the kernel's names.
package effects

import (
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
)

// Use is the set of ways in which a register's value is read.
type Use uint8

// The ways to read a register.
const (
	Read   Use = 1 << iota
	Narrow     // its low 32 bits or fewer
	Whole      // as an address, or copied in full
	Maybe      // perhaps, by another function or by an instruction that is not understood
)

// effect is what one instruction does.
type effect struct {
	reads  map[string]Use
	writes []string
	// copies is the register whose value it writes, if that is all it does.
	copies string
}

// effectOf reports false if the instruction, or the code that it leads to, may
// read or write any register.
func effectOf(arch elffile.Arch, f *code.Function, inst code.Inst) (effect, bool) {
	e := effect{reads: map[string]Use{}}
	known := true
	switch {
	case inst.IsEndBranch():
	case arch == elffile.ARM64:
		known = e.decodeARM64(f.Bytes(inst))
	default:
		known = e.decodeAMD64(f.Bytes(inst))
	}
	switch inst.Kind {
	case code.Call, code.IndirectCall, code.IndirectJump:
		return e, false
	case code.Jump, code.Branch:
		return e, known && f.Contains(inst.Target)
	}
	return e, known
}

// Inputs returns how the function reads the values that these registers have
// at its entry.
func Inputs(arch elffile.Arch, f *code.Function, registers []string) []Use {
	type visit struct {
		address uint64
		intact  uint64 // a bit for each register
	}
	uses := make([]Use, len(registers))
	followed := map[uint64]uint64{}
	for pending := []visit{{f.Entry, 1<<len(registers) - 1}}; len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		at, exact := f.Index(v.address)
		if v.intact &^= followed[v.address]; !exact || v.intact == 0 {
			continue
		}
		followed[v.address] |= v.intact
		inst := f.Insts[at]
		e, known := effectOf(arch, f, inst)
		var passedOn Use
		if !known {
			passedOn = Maybe
		}
		for i, register := range registers {
			if v.intact&(1<<i) != 0 {
				uses[i] |= e.reads[register] | passedOn
			}
			if !known || slices.Contains(e.writes, register) {
				v.intact &^= 1 << i
			}
		}
		if inst.Kind == code.Jump || inst.Kind == code.Branch {
			pending = append(pending, visit{inst.Target, v.intact})
		}
		if inst.Kind == code.Plain || inst.Kind == code.Branch {
			pending = append(pending, visit{inst.End(), v.intact})
		}
	}
	return uses
}

// Preserved reports whether a register is sure to keep its value from the
// function's entry up to the instruction at end.
func Preserved(arch elffile.Arch, f *code.Function, end uint64, register string) bool {
	first, _ := f.Index(f.Entry)
	last, _ := f.Index(end)
	return first <= last && !mayWrite(arch, f, f.Insts[first:last], register)
}

// Writes reports whether a call of the function may change a register.
func Writes(arch elffile.Arch, f *code.Function, register string) bool {
	return mayWrite(arch, f, f.Insts, register)
}

func mayWrite(arch elffile.Arch, f *code.Function, insts []code.Inst, register string) bool {
	return slices.ContainsFunc(insts, func(inst code.Inst) bool {
		e, known := effectOf(arch, f, inst)
		return !known || slices.Contains(e.writes, register)
	})
}
