package code

import "slices"

// tailJumps picks, from the positions of indirect jumps, those that leave the
// function. The others dispatch a switch or a computed goto.
func (f *Function) tailJumps(indirect []int) []int {
	var doubtful []int
	for _, i := range indirect {
		if !f.isSwitch(i) {
			doubtful = append(doubtful, i)
		}
	}
	if len(doubtful) == 0 || len(doubtful) < len(indirect) {
		return doubtful
	}
	// A table of labels is used just like a table of functions. What tells
	// them apart is code that nothing else can reach. The handler of an
	// exception is such code too, but it always has a frame.
	orphans := f.orphans()
	frameless := slices.ContainsFunc(orphans, func(i int) bool {
		_, known := f.cfaAt(f.Insts[i].Address)
		return known && f.startsBlock(i) && f.frameAt(i) == frameAbsent
	})
	return slices.DeleteFunc(doubtful, func(i int) bool {
		if f.Insts[i].has(viaSlot) {
			return false
		}
		_, known := f.cfaAt(f.Insts[i].Address)
		return frameless || !known && len(orphans) > 0 && f.source(i).has(indexed)
	})
}

// startsBlock reports whether only a jump can lead to position i.
func (f *Function) startsBlock(i int) bool {
	for _, inst := range slices.Backward(f.Insts[:i]) {
		if !inst.IsNop() {
			return !inst.Kind.continues()
		}
	}
	return true
}

// isSwitch reports whether the indirect jump at position i surely stays in the
// function: it is marked so, adds an offset to a base, or has a frame to undo.
func (f *Function) isSwitch(i int) bool {
	jump := f.Insts[i]
	marked := jump.has(untracked) && jump.has(indexed)
	return !jump.has(viaSlot) && (marked || f.source(i).has(sum) || f.frameAt(i) == framePresent)
}

// source returns the instruction that computes where the indirect jump at
// position i goes, or the jump itself.
func (f *Function) source(i int) Inst {
	jump := f.Insts[i]
	writer, ok := f.lookBack(i, func(inst Inst) bool { return inst.has(sum|load) && inst.register == jump.register })
	if ok && jump.has(viaRegister) {
		return writer
	}
	return jump
}
