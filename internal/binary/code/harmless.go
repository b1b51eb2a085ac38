package code

// A kernel return probe replaces the return address with that of a trampoline.
// That is exact and cheap, but whatever reads the address meanwhile is misled:
// an unwinder, the Go runtime, setjmp, dlsym. The kernel also skips the probe
// once a thread has 64 of them pending.

const (
	// maxHeight is the deepest chain of calls that Harmless accepts, well
	// below the kernel's limit even if every function in it is probed.
	maxHeight = 16
	harmful   = maxHeight + 1
)

// Harmless reports whether a kernel return probe on the function at entry is
// shown to be safe and never skipped: all that it can call is known, shallow
// and free of recursion, and none of that unwinds, blocks in the kernel, looks
// at a return address or switches stacks.
func (p *Program) Harmless(entry uint64) bool {
	if facts := p.runtime(); facts.unwindsAnywhere {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.height(entry, 0) <= maxHeight
}

// height returns the length of the longest chain of calls from addr, or harmful.
func (p *Program) height(addr uint64, depth int) int {
	if known, ok := p.heights[addr]; ok {
		return known
	}
	if depth > maxHeight || p.IsGo(addr) {
		return harmful
	}
	p.heights[addr] = harmful // what a recursive call finds
	if f, err := p.FunctionAt(addr); err == nil {
		p.heights[addr] = p.heightOf(f, addr, depth)
	}
	return p.heights[addr]
}

func (p *Program) heightOf(f *Function, addr uint64, depth int) int {
	tallest := 0
	for _, transfer := range f.Transfers(addr) {
		if tallest = max(tallest, p.calleeHeight(transfer.Callee, depth+1)); tallest >= maxHeight {
			return harmful
		}
	}
	if f.meddles() {
		return harmful
	}
	return tallest + 1
}

func (p *Program) calleeHeight(callee Callee, depth int) int {
	switch {
	case callee.Address == 0 && callee.behaviour() <= aborts:
		return 1
	case callee.Address == 0:
		return harmful
	case !callee.Selected:
		return p.height(callee.Address, depth)
	}
	variants, _ := p.ResolverTargets(callee.Address)
	if len(variants) == 0 {
		return harmful
	}
	tallest := 0
	for _, variant := range variants {
		tallest = max(tallest, p.height(variant, depth))
	}
	return tallest
}

// CanAwait reports whether a kernel return probe may wait for callee to return,
// provided that no file of the process shows one of the dangers that it fears.
// It asks less than Harmless, as it serves where a tail jump leaves no other
// way to see the return: only that the program comes to no harm.
func (p *Program) CanAwait(callee Callee) (fears Dangers, ok bool) {
	behaviour := callee.behaviour()
	switch {
	case behaviour == readsReturnAddress:
		return 0, false
	case callee.Address != 0 && p.isShallow(callee):
		return 0, true
	case callee.Address != 0 && !callee.Selected:
		return 0, false
	case behaviour == pure:
		return 0, true
	case callee.Address == 0 && (behaviour == blocks || behaviour == cannotThrow):
		// Libraries of fibers take over the calls that block, and switch stacks in them.
		return Cancelling | Switching, true
	}
	return AllDangers, p.runtime().exceptionFree
}

func (p *Program) isShallow(callee Callee) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calleeHeight(callee, 0) <= maxHeight
}
