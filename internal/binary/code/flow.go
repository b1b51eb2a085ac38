package code

import "slices"

// next returns the instruction that follows the one at position i in memory.
func (f *Function) next(i int) (int, bool) {
	return i + 1, i+1 < len(f.Insts) && f.Insts[i+1].Address == f.Insts[i].End()
}

// successors appends the positions of the instructions that can run right
// after the one at i, leaving aside indirect jumps and exceptions.
func (f *Function) successors(to []int, i int) []int {
	inst := f.Insts[i]
	if inst.jumps() && f.Contains(inst.Target) {
		target, _ := f.Index(inst.Target)
		to = append(to, target)
	}
	if next, ok := f.next(i); ok && inst.Kind.continues() {
		to = append(to, next)
	}
	return to
}

// predecessors returns, for each position, those of which it is a successor.
func (f *Function) predecessors() [][]int {
	all := make([][]int, len(f.Insts))
	for i := range f.Insts {
		for _, next := range f.successors(nil, i) {
			all[next] = append(all[next], i)
		}
	}
	return all
}

// reach marks what can run from the given positions on, and uses up the slice.
func (f *Function) reach(reached []bool, pending []int) {
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !reached[i] {
			reached[i] = true
			pending = f.successors(pending, i)
		}
	}
}

// reachableFrom says, for each instruction, whether plain jumps lead there from addr.
func (f *Function) reachableFrom(addr uint64) []bool {
	reached := make([]bool, len(f.Insts))
	start, _ := f.Index(addr)
	f.reach(reached, []int{start})
	return reached
}

// orphans returns the positions of the code that plain jumps do not lead to
// from the entry: the cases of a switch, and the handlers of exceptions.
func (f *Function) orphans() []int {
	var found []int
	for i, reached := range f.reachableFrom(f.Entry) {
		if inst := f.Insts[i]; !reached && !inst.has(padding) && inst.Kind != Trap {
			found = append(found, i)
		}
	}
	return found
}

// InLoop reports whether one call can run the instruction at addr more than once.
func (f *Function) InLoop(addr uint64) bool {
	if addr == f.Entry {
		// The instruction before it, if any, ends a cold part and cannot lead here.
		return f.IsTarget(addr)
	}
	at, _ := f.Index(addr)
	reached := make([]bool, len(f.Insts))
	f.reach(reached, f.successors(nil, at))
	for i, inst := range f.Insts {
		if (reached[i] || i == at) && inst.Kind == IndirectJump {
			f.reach(reached, f.orphans())
			break
		}
	}
	return reached[at]
}

// FirstOf returns those of stops that a call can reach before any other of them.
func (f *Function) FirstOf(stops []uint64) []uint64 {
	entry, _ := f.Index(f.Entry)
	return f.firstFrom([]int{entry}, stops)
}

// NextOf is FirstOf for what runs after the instructions at from.
func (f *Function) NextOf(from, stops []uint64) []uint64 {
	var pending []int
	for _, addr := range from {
		if at, exact := f.Index(addr); exact {
			pending = f.successors(pending, at)
		}
	}
	return f.firstFrom(pending, stops)
}

func (f *Function) firstFrom(pending []int, stops []uint64) (found []uint64) {
	reached, switched := make([]bool, len(f.Insts)), false
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch inst := f.Insts[i]; {
		case reached[i]:
		case slices.Contains(stops, inst.Address):
			found = append(found, inst.Address)
		case inst.Kind == IndirectJump && !switched:
			pending, switched = append(pending, f.orphanHeads()...), true
		default:
			pending = f.successors(pending, i)
		}
		reached[i] = true
	}
	return found
}

// orphanHeads returns the orphans that no orphan before them leads to.
func (f *Function) orphanHeads() (heads []int) {
	led := make([]bool, len(f.Insts))
	for _, i := range f.orphans() {
		if !led[i] {
			heads = append(heads, i)
			f.reach(led, []int{i})
		}
	}
	return heads
}

// CallsPast returns the calls, tail calls too, from which the instruction at addr cannot run again.
func (f *Function) CallsPast(addr uint64) (calls []Inst) {
	for _, inst := range f.Insts {
		leaves := inst.Kind.calls() || inst.Kind == Jump && !f.Contains(inst.Target)
		if leaves && len(f.NextOf([]uint64{inst.Address}, []uint64{addr})) == 0 {
			calls = append(calls, inst)
		}
	}
	return calls
}

// AfterStackCheck returns the first instruction past the stack check that
// begins a Go function, or its entry if it has none. When the check fails, the
// function has the runtime grow its stack, or yield, and starts again, so only
// what follows the check runs once a call. No argument has moved by then.
func (f *Function) AfterStackCheck() uint64 {
	const longestCheck = 12 // instructions
	start, _ := f.Index(f.Entry)
	after := f.Entry
	for _, inst := range f.Insts[start:min(start+longestCheck, len(f.Insts))] {
		switch {
		case inst.Kind == Branch && f.restartsAfterCall(inst.Target):
			after = inst.End()
		case inst.Kind != Plain, inst.GrowsFrame():
			return after
		}
	}
	return after
}

// restartsAfterCall reports whether the code at addr makes one call and then
// jumps to the entry, with no branch on the way.
func (f *Function) restartsAfterCall(addr uint64) bool {
	at, exact := f.Index(addr)
	var flow []Kind
	for _, inst := range f.Insts[at:] {
		if inst.Kind != Plain {
			flow = append(flow, inst.Kind)
		}
		if inst.Kind != Plain && inst.Kind != Call {
			return exact && inst.Target == f.Entry && slices.Equal(flow, []Kind{Call, Jump})
		}
	}
	return false
}

// PastPadding returns the first instruction from addr on that does something.
func (p *Program) PastPadding(addr uint64) uint64 {
	for {
		inst, err := p.InstAt(addr)
		if err != nil || !inst.has(padding) {
			return addr
		}
		addr = inst.End()
	}
}
