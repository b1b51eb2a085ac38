package code

import (
	"debug/elf"
	"strings"
	"testing"

	"probesh/internal/binary/cfi"
	"probesh/internal/testrig"
)

// The frames of moved sites are worked out from the instructions. gcc's unwind rules say the same.
func TestMovedSitesHaveTheCompilersFrames(t *testing.T) {
	for arch, prefix := range compilers {
		file := open(t, strings.TrimSpace(testrig.Tool(t, ".", prefix+"gcc", "-print-file-name=libstdc++.so.6")))
		program, convention := stripped(file), cfi.ConventionOf(arch)
		table, err := file.Dynsym()
		testrig.Must(t, err)
		checked := 0
		check := func(name string, at Inst, got cfi.CFA) {
			if row, ok := program.frames.RowAt(at.Address); ok && row.CFA.Register == got.Register {
				if checked++; row.CFA != got {
					t.Errorf("%v: %s has the frame %+v at %#x, want %+v", arch, name, got, at.Address, row.CFA)
				}
			}
		}
		for i := range table.Len() {
			f, err := program.FunctionAt(table.At(i).Value)
			if err != nil || table.At(i).Type != elf.STT_FUNC {
				continue
			}
			if later, growth, ok := f.LaterEntry(f.Entry); ok && later.Address != f.Entry {
				check(table.Name(i), later, cfi.CFA{Register: convention.SP, Offset: convention.Entry.Offset + growth})
			}
			for _, inst := range returnsOf(f) {
				for _, end := range f.EarlyEnds(inst) {
					check(table.Name(i), end.Inst, end.CFA)
				}
			}
		}
		if checked < 1000 {
			t.Errorf("%v: only %d sites moved", arch, checked)
		}
	}
}

func returnsOf(f *Function) (returns []Inst) {
	for _, inst := range f.Insts {
		if inst.Kind == Return {
			returns = append(returns, inst)
		}
	}
	return returns
}
