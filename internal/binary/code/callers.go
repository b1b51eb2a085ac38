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

// Callee returns where it goes.
func (c Caller) Callee() Callee {
	at, _ := c.In.Index(c.Address)
	return c.In.program.calleeOf(c.In, at)
}

// Callers returns the direct calls of the function at entry, and the jumps to
// it from other functions. Those in code that cannot be decoded are missing.
// entry may also be a stub, or a slot of the global offset table.
func (p *Program) Callers(entry uint64) (callers []Caller) {
	for _, site := range append(p.linksTo(entry), p.shortJumpsTo(entry)...) {
		f, err := p.FunctionAt(site)
		if err != nil {
			continue
		}
		at, exact := f.Index(site)
		inst := f.Insts[at]
		leaves := (inst.jumps() || inst.Kind == IndirectJump) && f.Entry != entry
		if exact && inst.Target == entry && (inst.Kind.calls() || leaves) {
			callers = append(callers, Caller{inst, f})
		}
	}
	return callers
}

// linksTo returns where the calls of an address, and the long jumps to it, may be.
func (p *Program) linksTo(addr uint64) (sites []uint64) {
	links := p.links()
	first, _ := slices.BinarySearchFunc(links, addr, func(l link, to uint64) int { return cmp.Compare(l.to, to) })
	for i := first; i < len(links) && links[i].to == addr; i++ {
		sites = append(sites, links[i].from)
	}
	return sites
}

// CallsEndingIn returns the call instructions that may lead to a function with no call in
// between: directly, through the loader's tables, or through functions that end by jumping
// to it. The function is known by its addresses in this file, or by its names if it is in
// another. It reports false if there are more than limit such instructions.
func (p *Program) CallsEndingIn(entries []uint64, names []string, limit int) (calls []Caller, ok bool) {
	isNamed := func(c Callee) bool { return slices.Contains(names, c.Name) }
	targets := append(slices.Clone(entries), p.routesTo(isNamed)...)
	for i := 0; i < len(targets); i++ { // each target can add more
		if len(calls)+len(targets)+len(p.linksTo(targets[i])) > limit {
			return nil, false
		}
		more := p.routesTo(func(c Callee) bool { return c.Address == targets[i] })
		for _, caller := range p.Callers(targets[i]) {
			if caller.Kind.calls() {
				calls = append(calls, caller)
			} else if !p.inLinkageTable(caller.Address) {
				more = append(more, caller.In.Entry)
			}
		}
		for _, target := range more {
			if !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
		}
	}
	return calls, true
}

// link is bytes that would be a call or a jump, if an instruction began there.
type link struct{ from, to uint64 }

// findLinks returns the links of the whole file, in the order of their targets.
// It decodes nothing, which would take a hundred times as long.
func (p *Program) findLinks() (links []link) {
	tables, isARM64 := p.offsetTables(), p.file.Arch == elffile.ARM64
	for _, segment := range p.file.Segments() {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_X == 0 {
			continue
		}
		text, _ := p.file.Bytes(segment.Vaddr, segment.Filesz) // code that cannot be read calls nothing
		for at, first := range text {
			// Most bytes can be passed over at a glance.
			if isARM64 && at%arm64Length != 0 || !isARM64 && first&0xfe != 0xe8 && first != 0xff {
				continue
			}
			distance, isLink := linkAt(p.file.Arch, text, at)
			if !isLink {
				continue
			}
			l := link{from: segment.Vaddr + uint64(at)}
			l.to = l.from + uint64(distance)
			if l.to-segment.Vaddr < uint64(len(text)) || within(tables, l.to) {
				links = append(links, l)
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.to, b.to) })
	return links
}

// linkAt returns how far the call or jump at text[at] goes, or how far away its slot is.
func linkAt(arch elffile.Arch, text []byte, at int) (distance int64, ok bool) {
	const call, jump, length = 0xe8, 0xe9, 5
	const indirect, callBySlot, jumpBySlot = 0xff, 0x15, 0x25
	switch {
	case arch == elffile.ARM64 && at%arm64Length == 0 && at+arm64Length <= len(text):
		const branchMask, branch = 0x7c000000, 0x14000000 // b and bl
		w := binary.LittleEndian.Uint32(text[at:])
		return int64(int32(w<<6) >> 4), w&branchMask == branch
	case arch == elffile.AMD64 && (text[at] == call || text[at] == jump) && at+length <= len(text):
		return length + int64(int32(binary.LittleEndian.Uint32(text[at+1:]))), true
	case arch == elffile.AMD64 && text[at] == indirect && at+length < len(text):
		isRelative := text[at+1] == callBySlot || text[at+1] == jumpBySlot
		return length + 1 + int64(int32(binary.LittleEndian.Uint32(text[at+2:]))), isRelative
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
