package plan

import (
	"math"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/effects"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// moveToEmulated moves sites from instructions that the kernel must single-step to ones
// that it emulates, where no call is counted otherwise and no value changes.
func moveToEmulated(plan *probe.Plan, sym *symbols.Symbol, options Options) {
	// A link register that has been signed tells no more which call a shared return belongs to.
	usesLink := plan.Arch == elffile.ARM64 && (plan.OpenEnd != nil || slices.ContainsFunc(plan.Sites, isShared))
	entryStays := options.exact || sym.Kind != symbols.Function || plan.Stack != probe.NoStack || usesLink ||
		slices.ContainsFunc(plan.Sites, func(site probe.Site) bool { return site.Repeats || site.KernelReturn })
	for i, entry := range sym.Entries {
		if !entryStays && !entry.Inlined {
			moveEntry(&plan.Sites[i], sym.Binary)
		}
	}
	if sym.Call == nil && plan.Returns {
		plan.Sites = withEarlyEnds(plan.Sites, sym.Binary)
	}
}

func isShared(site probe.Site) bool { return site.Shared }

func moveEntry(site *probe.Site, file *symbols.Binary) {
	addr, _ := file.File.AddressOf(site.Offset)
	if inst, err := file.Code().InstAt(addr); err != nil || file.Code().IsEmulated(inst) {
		return
	}
	f, err := file.Code().FunctionAt(addr)
	if err != nil {
		return
	}
	later, growth, ok := f.LaterEntry(addr)
	arch := file.File.Arch
	isIntact := func(r probe.Register) bool {
		name, _ := r.Name(arch)
		isPlain := r < probe.LinkRegister && r != probe.StackPointer(arch)
		return isPlain && effects.Preserved(arch, f, later.Address, name)
	}
	stack := probe.InRegister(probe.StackPointer(arch))
	isLost := func(fetch probe.Fetch) bool {
		return !usesOnly(fetch.Value, isIntact) || fetch.Length != nil && !usesOnly(fetch.Length.Value, isIntact)
	}
	if !ok || slices.ContainsFunc(site.Fetches(), isLost) || site.Frame.Base != nil && !site.Frame.Base.Equal(stack) {
		return
	}
	site.Offset = offsetIn(file, later.Address)
	if site.Frame.Base != nil {
		site.Frame.Offset += growth
	}
}

// usesOnly reports whether every register in an operand, which may be nil, is acceptable.
func usesOnly(o *probe.Operand, accepts func(probe.Register) bool) bool {
	if o == nil {
		return true
	}
	return (o.Op != probe.OpRegister || accepts(o.Register)) && usesOnly(o.Of, accepts) && usesOnly(o.Index, accepts)
}

// maxBranches bounds the conditional jumps that stand in for a function's returns. A call may
// trap at each of them in vain, and four such traps cost as much as one step.
const maxBranches = 3

// withEarlyEnds replaces the sites on return instructions, if they record nothing.
func withEarlyEnds(sites []probe.Site, file *symbols.Binary) (moved []probe.Site) {
	branches := map[uint64]int{} // the position among moved of the site at each conditional jump
	for _, site := range sites {
		ends := earlyEnds(site, file)
		added := 0
		for _, end := range ends {
			if _, known := branches[end.Address]; end.Kind == code.Branch && !known {
				added++
			}
		}
		if len(ends) == 0 || len(branches)+added > maxBranches {
			moved = append(moved, site)
			continue
		}
		for _, end := range ends {
			moved = addEarlyEnd(moved, branches, siteAtEnd(site, end, file), end)
		}
	}
	return moved
}

func earlyEnds(site probe.Site, file *symbols.Binary) []code.EarlyEnd {
	if site.Role != probe.Return || site.After != 0 || site.KernelReturn || site.Retval != nil || len(site.RetArgs) > 0 {
		return nil
	}
	addr, _ := file.File.AddressOf(site.Offset)
	f, err := file.Code().FunctionAt(addr)
	if err != nil {
		return nil
	}
	at, _ := f.Index(addr)
	if f.Insts[at].Kind != code.Return {
		return nil
	}
	return f.EarlyEnds(f.Insts[at])
}

func siteAtEnd(site probe.Site, end code.EarlyEnd, file *symbols.Binary) probe.Site {
	site.Offset = offsetIn(file, end.Address)
	site.Frame.Base, site.Frame.Offset = probe.InRegister(probe.Register(end.CFA.Register)), end.CFA.Offset
	if end.Kind == code.Branch {
		site.When = probe.JumpingStates(end.Condition)
	}
	return site
}

// addEarlyEnd gives a conditional jump one site, even if both of its ways end the call.
func addEarlyEnd(sites []probe.Site, branches map[uint64]int, site probe.Site, end code.EarlyEnd) []probe.Site {
	at, known := branches[end.Address]
	if !known {
		if end.Kind == code.Branch {
			branches[end.Address] = len(sites)
		}
		return append(sites, site)
	}
	if sites[at].When |= site.When; sites[at].When == math.MaxUint32 {
		sites[at].When = 0
	}
	return sites
}

// noteRuns says of each site how the kernel gets past it.
func noteRuns(sites []probe.Site, file *symbols.Binary) {
	for i := range sites {
		site := &sites[i]
		addr, _ := file.File.AddressOf(site.Offset)
		switch inst, _ := file.Code().InstAt(addr); { // it was decoded when it was chosen
		case site.KernelReturn:
			site.Run = probe.Trampolined
		case i > 0 && site.Offset == sites[0].Offset:
			site.Run = probe.InSameTrap
		case inst.IsNop():
			site.Run = probe.OnNop
		case file.Code().IsEmulated(inst):
			site.Run = probe.Emulated
		}
	}
}
