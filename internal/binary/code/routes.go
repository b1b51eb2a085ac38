package code

import (
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// route is a stub, or a slot of the global offset table, through which calls reach a function.
type route struct {
	address uint64
	callee  Callee
}

// routesTo returns the addresses of the routes whose function matches.
func (p *Program) routesTo(matches func(Callee) bool) (addresses []uint64) {
	for _, r := range p.routes() {
		if matches(r.callee) {
			addresses = append(addresses, r.address)
		}
	}
	return addresses
}

func (p *Program) findRoutes() (routes []route) {
	var damage error // what was found before it stands
	defer p.file.Guard(&damage)()
	tables := p.offsetTables()
	for addr, slot := range p.file.Slots() {
		if within(tables, addr) {
			routes = append(routes, route{addr, calleeIn(slot)})
		}
	}
	step := uint64(8) // the shortest stub
	if p.file.Arch == elffile.ARM64 {
		step = arm64Length
	}
	for _, section := range p.file.Sections() {
		if !holdsStubs(section) {
			continue
		}
		for addr := section.Addr; addr < section.Addr+section.Size && p.file.IsCode(addr); addr += step {
			if found := p.stubAt(addr); found != nil {
				routes = append(routes, route{addr, found.callee})
			}
		}
	}
	return routes
}

func holdsStubs(section *elffile.Section) bool { return strings.HasPrefix(section.Name, ".plt") }

func (p *Program) inLinkageTable(addr uint64) bool {
	isThere := func(s *elffile.Section) bool { return holdsStubs(s) && s.Contains(addr) }
	return slices.ContainsFunc(p.file.Sections(), isThere)
}
