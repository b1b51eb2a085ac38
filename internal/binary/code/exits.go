package code

import "slices"

// Exit is an instruction at which a call leaves the code that can be followed:
// a return, or a tail jump to code that is elsewhere or is chosen at run time.
type Exit struct {
	Inst
	// Shared says that the calls of other functions may reach it too.
	Shared bool
	// Callee is where a tail jump goes.
	Callee Callee
	// Bare says that at a tail jump the stack and the return address are known
	// to be as the caller left them.
	Bare bool
	// Followed marks a jump through the procedure linkage table to a function of this
	// file. That function's exits are listed too, but another file may supply it instead.
	Followed bool
}

// maxFollowed bounds how many functions one call's tail jumps are followed into.
const maxFollowed = 256

// Exits returns every way out of the function at entry, through the parts that
// the compiler moved out of it and the functions that it jumps to. Exceptions,
// longjmp and calls that never return are not exits.
func (p *Program) Exits(entry uint64) ([]Exit, error) {
	w := exitWalk{program: p}
	if err := w.visit(entry, false); err != nil {
		return nil, err
	}
	return w.finish(), nil
}

// ExitsAfter returns where a call ends once the function has made one of its tail jumps.
func (f *Function) ExitsAfter(jump Inst) []Exit {
	w := exitWalk{program: f.program}
	at, _ := f.Index(jump.Address)
	w.add(f, at, false)
	return w.finish()
}

type exitWalk struct {
	program *Program
	// pending has the jumps that are yet to be followed, to their Callee.Address.
	pending []Exit
	visited []*Function
	stubs   []uint64
	// traced has the instructions that were reached in code without bounds, by address.
	traced map[uint64]Inst
	exits  []Exit
}

// finish follows the pending jumps. One that leads to code that cannot be read is an exit.
func (w *exitWalk) finish() []Exit {
	for ; len(w.pending) > 0; w.pending = w.pending[1:] {
		jump := w.pending[0]
		if len(w.visited) == maxFollowed || w.visit(jump.Callee.Address, true) != nil {
			w.exits = append(w.exits, jump)
		}
	}
	return w.exits
}

func (w *exitWalk) visit(addr uint64, shared bool) error {
	holdsAddr := func(f *Function) bool { return f.Contains(addr) }
	if slices.Contains(w.stubs, addr) || slices.ContainsFunc(w.visited, holdsAddr) {
		return nil
	}
	// A conditional jump to a stub is caught at the stub, where it is known to be taken.
	if stub := w.program.stubAt(addr); stub != nil && shared {
		w.stubs = append(w.stubs, addr)
		w.leave(Exit{Inst: stub.jump, Shared: true, Callee: stub.callee, Bare: true})
		return nil
	}
	if len(w.program.Bounds(addr)) == 0 {
		return w.trace(addr)
	}
	f, err := w.program.FunctionAt(addr)
	if err != nil {
		return err
	}
	w.visited = append(w.visited, f)
	for _, i := range f.ends(addr) {
		w.add(f, i, shared)
	}
	return nil
}

// add records the instruction at position i of f, where control leaves f.
func (w *exitWalk) add(f *Function, i int, shared bool) {
	exit := Exit{Inst: f.Insts[i], Shared: shared}
	switch exit.Kind {
	case Return:
		w.exits = append(w.exits, exit)
	case Jump, IndirectJump:
		exit.Callee, exit.Bare = w.program.calleeOf(f, i), f.frameAt(i) == frameAbsent
		w.leave(exit)
	default:
		for _, destination := range f.destinations(i) {
			exit.Callee.Address = destination
			w.pending = append(w.pending, exit)
		}
	}
}

// leave follows a tail jump, or records it as an exit, or both.
func (w *exitWalk) leave(exit Exit) {
	switch callee := exit.Callee; {
	case callee.NeverReturns():
	case callee.isDirect():
		w.pending = append(w.pending, exit)
	case callee.Address != 0 && !callee.Selected:
		w.pending = append(w.pending, exit)
		exit.Followed = true
		w.exits = append(w.exits, exit)
	default:
		w.exits = append(w.exits, exit)
	}
}

// ends returns, in order, the positions of the instructions at which control
// leaves the function, other than by a call, once it has come in at addr.
func (f *Function) ends(addr uint64) []int {
	reached := f.reachableFrom(addr)
	start, _ := f.Index(f.Entry)
	f.reach(reached, []int{start})
	// Code that no jump leads to is for a switch or an exception, if the
	// function can have either. Otherwise it may be data.
	orphansRun := slices.ContainsFunc(f.Insts, func(inst Inst) bool {
		return inst.Kind == IndirectJump || inst.Kind.calls()
	})
	var found, indirect []int
	for i, inst := range f.Insts {
		switch {
		case !reached[i] && (!orphansRun || inst.has(padding)):
		case inst.Kind == IndirectJump:
			indirect = append(indirect, i)
		case inst.Kind == Return, len(f.destinations(i)) > 0:
			found = append(found, i)
		}
	}
	found = append(found, f.tailJumps(indirect)...)
	slices.Sort(found)
	return found
}

// destinations returns the addresses outside the function that the instruction
// at position i goes to, by a direct jump or by being the last of its part.
func (f *Function) destinations(i int) []uint64 {
	var outside []uint64
	inst := f.Insts[i]
	if inst.jumps() && !f.Contains(inst.Target) {
		outside = append(outside, inst.Target)
	}
	if _, ok := f.next(i); !ok && f.runsOn(i) {
		outside = append(outside, f.program.skipPadding(inst.End()))
	}
	return outside
}

// runsOn reports whether control passes the last instruction of a part, as it
// does between functions written in assembly. A call in that place never
// returns, though padding may follow it.
func (f *Function) runsOn(last int) bool {
	for _, inst := range slices.Backward(f.Insts[:last+1]) {
		if !inst.IsNop() {
			return inst.Kind == Branch || inst.Kind == Plain && !inst.has(systemCall)
		}
	}
	return false
}

func (p *Program) skipPadding(addr uint64) uint64 {
	for {
		inst, err := p.InstAt(addr)
		if err != nil || !inst.IsNop() {
			return addr
		}
		addr = inst.End()
	}
}
