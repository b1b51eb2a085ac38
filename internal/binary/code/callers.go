package code

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"probesh/internal/binary/elffile"
)

// Caller is a direct call or tail jump, with the function that makes it.
type Caller struct {
	Inst
	In *Function
}

// Callers returns the direct calls of the function at entry, and the jumps to
// it from other functions. Those in code that cannot be decoded are missing.
func (p *Program) Callers(entry uint64) (callers []Caller) {
	links := p.links()
	first, _ := slices.BinarySearchFunc(links, entry, func(l link, to uint64) int { return cmp.Compare(l.to, to) })
	var sites []uint64
	for i := first; i < len(links) && links[i].to == entry; i++ {
		sites = append(sites, links[i].from)
	}
	for _, site := range append(sites, p.shortJumpsTo(entry)...) {
		f, err := p.FunctionAt(site)
		if err != nil {
			continue
		}
		at, exact := f.Index(site)
		inst := f.Insts[at]
		if exact && inst.Target == entry && (inst.Kind == Call || inst.jumps() && f.Entry != entry) {
			callers = append(callers, Caller{inst, f})
		}
	}
	return callers
}

// link is bytes that would be a call or a jump, if an instruction began there.
type link struct{ from, to uint64 }

// findLinks returns the links of the whole file, in the order of their targets.
// It decodes nothing, which would take a hundred times as long.
func (p *Program) findLinks() (links []link) {
	for _, segment := range p.file.Segments() {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_X == 0 {
			continue
		}
		text, _ := p.file.Bytes(segment.Vaddr, segment.Filesz) // code that cannot be read calls nothing
		for at := range text {
			distance, isLink := linkAt(p.file.Arch, text, at)
			if target := int64(at) + distance; isLink && target >= 0 && target < int64(len(text)) {
				links = append(links, link{segment.Vaddr + uint64(at), segment.Vaddr + uint64(target)})
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.to, b.to) })
	return links
}

// linkAt returns how far the call or jump at text[at] goes.
func linkAt(arch elffile.Arch, text []byte, at int) (distance int64, ok bool) {
	const call, jump, length = 0xe8, 0xe9, 5
	switch {
	case arch == elffile.ARM64 && at%arm64Length == 0 && at+arm64Length <= len(text):
		const branchMask, branch = 0x7c000000, 0x14000000 // b and bl
		w := binary.LittleEndian.Uint32(text[at:])
		return int64(int32(w<<6) >> 4), w&branchMask == branch
	case arch == elffile.AMD64 && (text[at] == call || text[at] == jump) && at+length <= len(text):
		return length + int64(int32(binary.LittleEndian.Uint32(text[at+1:]))), true
	}
	return 0, false
}

// shortJumpsTo returns where the two-byte jumps of x86-64 to entry may be.
func (p *Program) shortJumpsTo(entry uint64) (sites []uint64) {
	const shortJump, length, reach = 0xeb, 2, 130
	if p.file.Arch != elffile.AMD64 {
		return nil
	}
	for site := entry - min(entry, reach); site < entry+reach; site++ {
		text, _ := p.file.Bytes(site, length)
		if len(text) == length && text[0] == shortJump && site+length+uint64(int8(text[1])) == entry {
			sites = append(sites, site)
		}
	}
	return sites
}
