package plan

import (
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// Extension is more sites for a probe, in any file. They only end its calls.
type Extension struct {
	Binary *symbols.Binary
	Plan   *probe.Plan
}

// NeedsProgram reports whether a plan may gain by ExtendTo.
func NeedsProgram(plan *probe.Plan) bool {
	return plan.OpenEnd != nil && len(plan.OpenEnd.Entries) > 0 || beginsWithLoop(plan)
}

// ExtendTo returns the sites that the plan of sym needs in a program, and in some of its libraries.
func ExtendTo(sym *symbols.Symbol, plan *probe.Plan, program *symbols.Binary, libraries []*symbols.Binary) []Extension {
	var damage error // a file that cannot be read adds nothing
	defer sym.Binary.File.Guard(&damage)()
	var found []Extension
	add := func(file *symbols.Binary, sites []probe.Site) {
		if len(sites) > 0 {
			found = append(found, newExtension(plan, file, sites))
		}
	}
	files := append([]*symbols.Binary{program}, libraries...)
	if end := plan.OpenEnd; end != nil && len(end.Entries) > 0 {
		exported := exportedNames(sym, end.Entries)
		for _, file := range files {
			add(file, importedPoints(file, end, exported))
		}
		if len(found) == 0 && !end.CalledByName {
			if program.File.ID != sym.Binary.File.ID {
				add(program, pointSites(program, end, fewPointerCalls(program.Code()), nil))
			}
			for _, libc := range sym.Binary.Needed(func(name string) bool { return strings.HasPrefix(name, "libc.") }, 1) {
				add(libc, slowReturns(libc, end))
			}
		}
	}
	if beginsWithLoop(plan) {
		for _, file := range files {
			add(file, longJumps(file))
		}
	}
	return found
}

// ExtendAt returns the sites for some return addresses that a plan's calls have been seen to
// have, given as offsets in a file. It reports false if none of them can be probed.
func ExtendAt(plan *probe.Plan, file *symbols.Binary, offsets []uint64) (_ Extension, ok bool) {
	var damage error
	defer file.File.Guard(&damage)()
	var calls []code.Caller
	for _, offset := range offsets {
		addr, _ := file.File.AddressOf(offset)
		if call, follows := file.Code().CallBefore(addr); follows {
			calls = append(calls, call)
		}
	}
	sites := pointSites(file, plan.OpenEnd, calls, nil)
	return newExtension(plan, file, sites), len(sites) > 0
}

// newExtension leaves out the values that only the plan's own sites can read: those that
// an entry kept, and the globals of its file.
func newExtension(plan *probe.Plan, file *symbols.Binary, sites []probe.Site) Extension {
	noteRuns(sites, file)
	for i := range sites {
		sites[i].RetArgs = slices.Clone(sites[i].RetArgs)
		for j, fetch := range sites[i].RetArgs {
			if fetch.Uses(probe.OpSaved) || fetch.Uses(probe.OpImage) {
				sites[i].RetArgs[j] = probe.Fetch{}
			}
		}
	}
	return Extension{file, &probe.Plan{
		Arch: plan.Arch, RetLabels: plan.RetLabels, Returns: plan.Returns, Finish: plan.Finish, Sites: sites,
	}}
}

// exportedNames returns the names under which other files can call the functions at some addresses.
func exportedNames(sym *symbols.Symbol, entries []uint64) (names []string) {
	table, err := sym.Binary.File.Dynsym()
	for i := 0; err == nil && i < table.Len(); i++ {
		// The address of an IFUNC is that of its resolver.
		if s := table.At(i); s.Defined() && (slices.Contains(entries, s.Value) || table.PeekName(i) == sym.Name) {
			names = append(names, table.Name(i))
		}
	}
	return names
}

// importedPoints returns the sites for a file's calls of a function that it knows by name.
func importedPoints(file *symbols.Binary, end *probe.OpenEnd, names []string) []probe.Site {
	var damage error
	defer file.File.Guard(&damage)()
	if len(names) == 0 || len(functionsNamed(file.File.Dynsym, names)) > 0 {
		return nil // in the function's own file the plan has them
	}
	calls, _ := file.Code().CallsEndingIn(nil, names, maxCallsAhead)
	return pointSites(file, end, calls, func(c code.Callee) bool { return slices.Contains(names, c.Name) })
}

// slowReturns returns sites on the returns of the C library's slow functions that calls jump to.
// Those serve whoever the caller is, as for main or the first function of a thread.
func slowReturns(libc *symbols.Binary, end *probe.OpenEnd) (sites []probe.Site) {
	var damage error
	defer libc.File.Guard(&damage)()
	for _, entry := range functionsNamed(libc.File.Dynsym, end.Slow) {
		exits, _ := libc.Code().Exits(entry)
		for _, exit := range slices.DeleteFunc(exits, isOutOfSight) {
			site := end.Model
			site.Offset = offsetIn(libc, exit.Address)
			site.Frame.Offset += (&probe.Plan{Arch: libc.File.Arch}).EntryFrame().Offset
			sites = append(sites, site)
		}
	}
	return distinct(sites, true)
}

// functionsNamed returns the addresses of the functions that a table defines under some names.
func functionsNamed(open func() (*elffile.Table, error), names []string) (addresses []uint64) {
	table, err := open()
	if err != nil {
		return nil
	}
	for _, name := range names {
		for _, i := range table.Containing(name) {
			if s := table.At(i); s.Defined() && table.PeekName(i) == name {
				addresses = append(addresses, s.Value)
			}
		}
	}
	return addresses
}

// beginsWithLoop reports whether a plan has an entry in a loop with no prologue before it. A
// signal's handler that jumps out of that loop would make the next call look like another pass.
func beginsWithLoop(plan *probe.Plan) bool {
	isBare := func(site probe.Site) bool { return site.Repeats && site.Frame.Offset == plan.EntryFrame().Offset }
	return slices.ContainsFunc(plan.Sites, isBare)
}

// longJumps returns a site for each of a file's calls of longjmp.
func longJumps(file *symbols.Binary) (sites []probe.Site) {
	var damage error
	defer file.File.Guard(&damage)()
	linkedIn := functionsNamed(file.File.Symtab, code.LongJumps())
	calls, _ := file.Code().CallsEndingIn(linkedIn, code.LongJumps(), maxCallsAhead)
	for _, call := range calls {
		if call.IsEasyToProbe() {
			sites = append(sites, probe.Site{Offset: offsetIn(file, call.Address), Role: probe.Reset})
		}
	}
	return sites
}
