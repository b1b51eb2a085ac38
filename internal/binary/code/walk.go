package code

import (
	"debug/elf"
	"iter"
	"strings"
)

// texts yields the address and the bytes of each stretch of the file's code,
// leaving out the stubs of the procedure linkage table.
func (p *Program) texts() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for _, r := range p.codeRanges() {
			text, err := p.file.Bytes(r.Start, r.End-r.Start)
			if err == nil && !yield(r.Start, text) {
				return
			}
		}
	}
}

func (p *Program) codeRanges() (ranges []Range) {
	for _, s := range p.file.Sections() {
		if s.Flags&elf.SHF_EXECINSTR != 0 && !strings.HasPrefix(s.Name, ".plt") {
			ranges = append(ranges, Range{s.Addr, s.Addr + s.Size})
		}
	}
	if len(ranges) > 0 {
		return ranges
	}
	for _, s := range p.file.Segments() { // the section headers have been removed
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
			ranges = append(ranges, Range{s.Vaddr, s.Vaddr + s.Filesz})
		}
	}
	return ranges
}

// functions yields each of the file's functions that can be decoded.
func (p *Program) functions() iter.Seq[*Function] {
	return func(yield func(*Function) bool) {
		for start, text := range p.texts() {
			for addr := start; addr < start+uint64(len(text)); addr = p.pastPart(addr) {
				f, err := p.FunctionAt(addr)
				if err == nil && f.Entry == addr && !yield(f) {
					return
				}
			}
		}
	}
}

// pastPart returns the end of the part of a function that holds addr or,
// between functions, the next address at which one may begin.
func (p *Program) pastPart(addr uint64) uint64 {
	for _, part := range p.Bounds(addr) {
		if part.Contains(addr) {
			return part.End
		}
	}
	for {
		inst, err := p.InstAt(addr)
		if err != nil {
			return addr + 1
		}
		if inst.has(padding) || !inst.Kind.continues() || inst.Kind.calls() {
			return inst.End()
		}
		addr = inst.End()
	}
}
