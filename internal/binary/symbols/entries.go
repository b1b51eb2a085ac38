package symbols

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
)

// site is an address at which calls of a function may begin.
type site struct {
	symbol     *candidate
	addr, size uint64
	// mayForward marks a site that is not to count if it only passes calls on.
	mayForward bool
}

// entriesOf returns the sites that between them see each call once.
func (c *catalog) entriesOf(f *function) ([]Entry, error) {
	sites, err := c.sitesOf(f)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	kept, reentered := c.withoutForwarders(sites)
	for _, s := range kept {
		own := Entry{Address: s.addr, Size: s.size, Name: s.symbol.name, Reentered: reentered[s.addr]}
		entries = append(entries, c.entry(own))
	}
	for _, inlined := range f.copies {
		if !slices.ContainsFunc(sites, inlined.countedBy) {
			copied := Entry{Address: inlined.Entry, Name: inlined.name, Inlined: true, Copy: inlined.Function}
			entries = append(entries, c.entry(copied))
		}
	}
	return entries, nil
}

// entry completes an Entry. The offset comes from the real file, since a debug
// file's program headers describe no contents.
func (c *catalog) entry(e Entry) Entry {
	e.Offset, _ = c.File.OffsetOf(e.Address)
	if e.Size == 0 && e.Name != nil && !e.Inlined {
		if parts := c.program.Bounds(e.Address); len(parts) > 0 && parts[0].Start == e.Address {
			e.Size = parts[0].End - e.Address
		}
	}
	return e
}

func (c *catalog) sitesOf(f *function) ([]site, error) {
	var sites []site
	seen := map[uint64]bool{}
	add := func(s site) {
		if !seen[s.addr] {
			seen[s.addr], sites = true, append(sites, s)
		}
	}
	for _, k := range f.symbols {
		switch {
		case k.isIFUNC():
			targets, err := c.implementations(k)
			if err != nil {
				return nil, err
			}
			for _, target := range targets {
				add(site{symbol: k, addr: target, mayForward: true})
			}
		case k.isEntry():
			add(site{symbol: k, addr: k.Value, size: k.Size, mayForward: k.name.Forwarder || k.version != ""})
		}
	}
	return sites, nil
}

// implementations returns what an IFUNC's resolver can select.
func (c *catalog) implementations(k *candidate) ([]uint64, error) {
	targets, err := c.program.ResolverTargets(k.Value)
	if err != nil || len(targets) == 0 {
		return nil, fmt.Errorf("%s in %s is an IFUNC, and its resolver does not show which code it selects; "+
			"name the implementation itself", k.name.Short(), c.File.Path)
	}
	return targets, nil
}

// withoutForwarders drops each site whose calls all go on to another site. It
// also returns the sites that some of another's calls jump on to.
func (c *catalog) withoutForwarders(sites []site) (kept []site, reentered map[uint64]bool) {
	if len(sites) < 2 {
		return sites, nil
	}
	// A constructor that calls its own template's, for other arguments, makes a call of its own.
	instance := func(_ int, s site) string {
		if s.symbol.name.Language == names.CXX {
			return s.symbol.name.Full()
		}
		return ""
	}
	dropped, reentered := map[uint64]bool{}, map[uint64]bool{}
	for _, siblings := range partition(sites, instance) {
		targets := map[uint64]bool{}
		for _, s := range siblings {
			// A call through the PLT shows an IFUNC's own address.
			targets[s.addr], targets[s.symbol.Value] = true, true
		}
		for _, s := range siblings {
			if !s.mayForward || len(siblings) == 1 {
				continue
			}
			delete(targets, s.addr)
			always, jumps := c.forwarding(s.addr, targets)
			if dropped[s.addr] = always; !always {
				maps.Copy(reentered, jumps)
			}
			targets[s.addr] = true
		}
	}
	kept = slices.DeleteFunc(slices.Clone(sites), func(s site) bool { return dropped[s.addr] })
	if len(kept) == 0 {
		return sites, nil
	}
	return kept, reentered
}

// forwarding reports whether every call of the function at addr that comes to
// an end passes one of targets first, and which of them it may jump to.
func (c *catalog) forwarding(addr uint64, targets map[uint64]bool) (always bool, jumps map[uint64]bool) {
	f, err := c.program.FunctionAt(addr)
	if err != nil {
		return false, nil
	}
	transfers := map[uint64][]code.Transfer{}
	for _, t := range f.Transfers(addr) {
		transfers[t.Address] = append(transfers[t.Address], t)
	}
	forwards, escapes, jumps := false, false, map[uint64]bool{}
	visited := map[uint64]bool{}
	for pending := []uint64{addr}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		at, exact := f.Index(next)
		if targets[next] {
			forwards, jumps[next] = true, true
			continue
		} else if visited[next] || !f.Contains(next) || !exact {
			continue
		}
		visited[next] = true
		inst, goesOn := f.Insts[at], true
		for _, t := range transfers[next] {
			isCall := inst.Kind == code.Call || inst.Kind == code.IndirectCall
			switch {
			case targets[t.Callee.Address] && isCall:
				forwards, goesOn = true, false
			case targets[t.Callee.Address]:
				forwards, jumps[t.Callee.Address] = true, true
			case !isCall:
				escapes = true
			}
		}
		escapes = escapes || inst.Kind == code.Return || inst.Kind == code.IndirectJump && len(transfers[next]) == 0
		if goesOn {
			pending = append(pending, successors(inst)...)
		}
	}
	return forwards && !escapes, jumps
}

func successors(inst code.Inst) []uint64 {
	switch inst.Kind {
	case code.Jump:
		return []uint64{inst.Target}
	case code.Branch:
		return []uint64{inst.Target, inst.End()}
	case code.Plain, code.Call, code.IndirectCall:
		return []uint64{inst.End()}
	default:
		return nil
	}
}

// findSelections returns, for each implementation, the exported IFUNCs that can select it.
func (b *Binary) findSelections() map[uint64][]*candidate {
	c := b.known.Load()
	var rows []row
	for i := range c.tables[0].Len() {
		if r := (row{c.tables[0], i}); r.sym().Type == elf.STT_GNU_IFUNC {
			rows = append(rows, r)
		}
	}
	selections := map[uint64][]*candidate{}
	address := func(_ int, k *candidate) uint64 { return k.Value }
	for _, aliases := range partition(c.candidates(slices.Values(rows)), address) {
		k := slices.MinFunc(aliases, compareAliases)
		targets, _ := c.implementations(k) // one that cannot be read is not known to share
		for _, target := range targets {
			selections[target] = append(selections[target], k)
		}
	}
	return selections
}
