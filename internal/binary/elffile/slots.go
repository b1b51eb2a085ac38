package elffile

import (
	"debug/elf"
	"iter"
)

// Slot is what a pointer-sized word of data, such as a GOT entry, holds once
// the file is loaded.
type Slot struct {
	// Symbol is the name that the loader looks up to fill the word, if any.
	Symbol string
	// Target is the link-time address that the word points to, or 0 if that
	// is in another file.
	Target uint64
	// Indirect says that Target is an IFUNC resolver, whose result the word holds.
	Indirect bool
}

type relocation struct {
	addr, addend uint64
	kind, symbol uint32
}

// slotIndex holds the relocations that are not plain relative ones. Those are
// most of a large library's, and are rarely asked for.
type slotIndex map[uint64]relocation

// SlotAt returns what the word at addr holds after relocation.
func (f *File) SlotAt(addr uint64) (_ Slot, err error) {
	defer f.Guard(&err)()
	index, err := f.slots()
	if err != nil {
		return Slot{}, err
	}
	if r, ok := (*index)[addr]; ok {
		return f.slotOf(r)
	}
	for r := range f.relocations() {
		if r.addr == addr {
			return Slot{Target: r.addend}, nil
		}
	}
	word, ok := f.loaded(addr)
	if !ok || len(word) < 8 {
		return Slot{}, nil
	}
	return Slot{Target: le.Uint64(word)}, nil
}

// Slots yields the address of each word that a relocation fills, with what it then
// holds. It runs under [File.Guard].
func (f *File) Slots() iter.Seq2[uint64, Slot] {
	return func(yield func(uint64, Slot) bool) {
		index, err := f.slots()
		if err != nil {
			return
		}
		for r := range f.relocations() {
			slot := Slot{Target: r.addend}
			if _, isIndexed := (*index)[r.addr]; isIndexed {
				slot, _ = f.slotOf(r) // a damaged one holds nothing
			}
			if !yield(r.addr, slot) {
				return
			}
		}
	}
}

// GOTEntry returns the address of the word that the loader points at a symbol.
func (f *File) GOTEntry(symbol string) (addr uint64, found bool, err error) {
	defer f.Guard(&err)()
	index, err := f.slots()
	if err != nil {
		return 0, false, err
	}
	for _, r := range *index {
		if r.kind != uint32(elf.R_X86_64_GLOB_DAT) && r.kind != uint32(elf.R_AARCH64_GLOB_DAT) {
			continue
		}
		if slot, err := f.slotOf(r); err != nil || slot.Symbol == symbol {
			return r.addr, err == nil, err
		}
	}
	return 0, false, nil
}

func (f *File) slotOf(r relocation) (Slot, error) {
	if r.symbol == 0 {
		indirect := r.kind == uint32(elf.R_X86_64_IRELATIVE) || r.kind == uint32(elf.R_AARCH64_IRELATIVE)
		return Slot{Target: r.addend, Indirect: indirect}, nil
	}
	table, err := f.Dynsym()
	if err != nil {
		return Slot{}, err
	}
	if int(r.symbol) >= table.Len() {
		return Slot{}, f.Damaged("a relocation names a symbol that does not exist")
	}
	slot := Slot{Symbol: table.Name(int(r.symbol))}
	if sym := table.At(int(r.symbol)); sym.Defined() {
		slot.Target, slot.Indirect = sym.Value+r.addend, sym.Type == elf.STT_GNU_IFUNC
	}
	return slot, nil
}

func (f *File) loadSlots() (_ *slotIndex, err error) {
	defer f.Guard(&err)()
	index := slotIndex{}
	for r := range f.relocations() {
		if r.kind != uint32(elf.R_X86_64_RELATIVE) && r.kind != uint32(elf.R_AARCH64_RELATIVE) {
			index[r.addr] = r
		}
	}
	return &index, nil
}

// relocations yields those that the loader applies.
func (f *File) relocations() iter.Seq[relocation] {
	const entrySize = 24
	return func(yield func(relocation) bool) {
		for _, s := range f.sections {
			if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
				continue
			}
			// A loaded section lies in a segment, and Parse has checked those.
			entries, _ := f.span(s.offset, s.span)
			for ; len(entries) >= entrySize; entries = entries[entrySize:] {
				r := relocation{
					addr: le.Uint64(entries), kind: le.Uint32(entries[8:]),
					symbol: le.Uint32(entries[12:]), addend: le.Uint64(entries[16:]),
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}
