package bpf

import (
	"slices"

	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// branch writes the code of one recipe.
type branch struct {
	*program
	*recipe.Recipe
	layout recipe.Layout
	// pool has the room for a record that is too large for the stack, or is nil.
	pool *pool
	// used is the most bytes that the record can have by now.
	used int
	sums int // that are unfinished
	// held is the pointer that lies at heldAt, or nil.
	held *probe.Operand
}

func (b *branch) write() {
	stranger, filtered, noRoom, lost, done := b.newLabel(), b.newLabel(), b.newLabel(), b.newLabel(), b.newLabel()
	if b.When != 0 {
		b.checkFlags(done)
	}
	if b.Counts {
		b.findTally(done)
	}
	b.checkAudience(stranger)
	if b.Filter == nil {
		b.stayQuiet()
	}
	b.readFrame()
	b.recall()
	b.checkHeld()
	b.openRecord(noRoom)
	b.filterAndFill(filtered)
	b.deliver(lost)
	b.closeRecord()
	b.remember()
	b.exit()

	b.place(filtered)
	b.closeRecord()
	b.forgetRecalled()
	b.dropHeld()
	b.count(filteredAt)
	b.exit()

	b.place(noRoom)
	b.count(filteredAt) // it is not known to have passed
	b.lose()
	b.place(lost)
	b.closeRecord()
	b.lose()

	b.place(stranger)
	b.count(strangersAt)
	b.place(done)
	b.exit()
}

// stayQuiet ends a Quiet site's hit by counting it, unless the set records all.
func (b *branch) stayQuiet() {
	if !b.Quiet {
		return
	}
	b.pointTo(asm.R1, b.set.control)
	b.load(asm.R1, asm.R1, recordsAllAt)
	b.unless(asm.R1, asm.JNE, 0, func() {
		b.count(unrecordedAt)
		b.closeRecord()
		b.exit()
	})
}

// checkFlags does what probe.FlagStates.Admits does.
func (b *branch) checkFlags(unmet label) {
	b.evaluate(probe.InRegister(probe.Flags), wordSize, unmet)
	b.constant(asm.R1, int64(b.When))
	for i, bit := range probe.StateFlags {
		b.move(asm.R2, asm.R0)
		b.apply(asm.R2, asm.RSh, int64(bit))
		b.apply(asm.R2, asm.And, 1)
		b.apply(asm.R2, asm.LSh, int64(i))
		b.emit(asm.RSh.Reg(asm.R1, asm.R2))
	}
	b.apply(asm.R1, asm.And, 1)
	b.jumpIf(asm.R1, asm.JEq, 0, unmet)
}

// findTally puts the address of this CPU's copy of the probe's tally at tallyAt.
func (b *branch) findTally(impossible label) {
	s := b.set
	b.call(asm.FnGetSmpProcessorId)
	b.apply(asm.R0, asm.And, int64(s.copies-1))
	b.apply(asm.R0, asm.Mul, int64(s.copySize()))
	b.cookiePart(asm.R1, 0, probeBits)
	b.jumpIf(asm.R1, asm.JGE, s.Probes, impossible)
	b.apply(asm.R1, asm.Mul, tallySize)
	b.pointTo(asm.R2, s.control)
	b.emit(asm.Add.Reg(asm.R2, asm.R0), asm.Add.Reg(asm.R2, asm.R1))
	b.store(asm.RFP, tallyAt, asm.R2)
}

func (b *branch) count(outcomeAt int) {
	if b.Counts {
		b.load(asm.R2, asm.RFP, tallyAt)
		b.increment(asm.R2, talliesAt+outcomeAt)
	}
}

// checkAudience leaves the thread's ids at idsAt. In a pid namespace, everyone means
// those who are in it, and the traced ones in namespaces within it.
func (b *branch) checkAudience(stranger label) {
	family := b.set.tracer.family
	unnumbered, notRoot, admitted := b.newLabel(), b.newLabel(), b.newLabel()
	family.identify(&b.code, idsAt, unnumbered)
	if b.Everyone {
		b.jump(admitted)
	}
	family.jumpIfRoot(&b.code, idsAt, admitted)
	if family.namespace != nil {
		b.jump(notRoot)
		b.place(unnumbered)
		b.call(asm.FnGetCurrentPidTgid)
		b.apply(asm.R0, asm.Or, recipe.Unnumbered<<32|recipe.Unnumbered)
		b.store(asm.RFP, idsAt, asm.R0)
	}
	b.place(notRoot)
	family.jumpUnlessDescendant(&b.code, keyAt, stranger)
	b.place(admitted)
}

func (b *branch) readFrame() {
	for _, part := range []struct {
		operand *probe.Operand
		at      int
	}{{b.Frame.Task, taskAt}, {b.Frame.Top, topAt}, {b.Frame.Base, frameAt}} {
		if part.operand != nil || b.Memo != recipe.NoMemo || b.Hold.Step != recipe.NoHold {
			b.storeOrZero(asm.RFP, part.at, part.operand)
		}
	}
	if b.Frame.Base == nil {
		return
	}
	b.load(asm.R0, asm.RFP, frameAt)
	b.apply(asm.R0, asm.Add, b.Frame.Offset)
	if b.Frame.Top != nil {
		b.load(asm.R1, asm.RFP, topAt)
		b.emit(asm.Sub.Reg(asm.R0, asm.R1))
	}
	b.store(asm.RFP, frameAt, asm.R0)
}

// mostBytes returns the size of the largest record of a recipe.
func mostBytes(r *recipe.Recipe, layout recipe.Layout, limits recipe.Limits) int {
	size := layout.Size
	for _, fetch := range r.Values {
		size += roomFor(fetch, limits)
	}
	if r.Stack == probe.WholeStack {
		size += stackRoom(limits)
	}
	if r.Filter != nil { // for the verifier, which cannot know where a tested string begins
		size += limits.StringBytes
	}
	return max(size, r.Hold.Room)
}

// needsPool says whether a recipe's records cannot be made on the stack.
func needsPool(r *recipe.Recipe, layout recipe.Layout) bool {
	isString := func(f probe.Fetch) bool { return f.Value != nil && f.Type.Kind == probe.String }
	size := layout.Size
	if r.Hold.Step == recipe.HoldEntry {
		size = r.Hold.Room
	}
	return size > smallRecord || r.Stack == probe.WholeStack || slices.ContainsFunc(r.Values, isString)
}

// openRecord points recordReg at room for the record.
func (b *branch) openRecord(noRoom label) {
	b.used = b.layout.Size
	if needsPool(b.Recipe, b.layout) {
		b.pool = b.set.pool
		b.pool.claim(&b.code, recordReg, noRoom)
		b.storeConstant(recordReg, endAt, int32(b.layout.Size), asm.DWord)
	} else {
		b.address(recordReg, asm.RFP, spaceAt)
	}
	for at := b.layout.States; at != 0 && at < b.layout.States+len(b.Values); at += wordSize {
		b.storeConstant(recordReg, at, 0, asm.DWord)
	}
}

func (b *branch) closeRecord() {
	if b.pool != nil {
		b.pool.release(&b.code, recordReg)
	}
}

// filterAndFill reads first what the filter tests, so that a hit that fails costs little.
func (b *branch) filterAndFill(filtered label) {
	tested := map[int]bool{}
	for comparison := range b.Filter.Comparisons() {
		if index := comparison.Subject.Index; comparison.Subject.Source == probe.Argument && !tested[index] {
			tested[index] = true
			b.readValue(index)
		}
	}
	if b.Filter != nil {
		b.jumpWhen(b.Filter, false, filtered)
		b.stayQuiet()
	}
	for index := range b.Values {
		if !tested[index] {
			b.readValue(index)
		}
	}
	for _, part := range [][2]int{{b.layout.Frame, frameAt}, {b.layout.Task, taskAt}} {
		if part[0] != 0 {
			b.load(asm.R0, asm.RFP, part[1])
			b.store(recordReg, part[0], asm.R0)
		}
	}
	if b.Caller != nil {
		b.storeOrZero(recordReg, b.layout.Caller, b.Caller)
	}
	b.readStack()
}

// deliver counts the hit, and sends its record or holds that.
func (b *branch) deliver(lost label) {
	if b.Hold.Step == recipe.HoldEntry {
		b.count(unrecordedAt)
		b.stamp()
		b.hold(lost)
		return
	}
	b.count(passedAt)
	if b.Hold.Step == recipe.HoldJudge {
		b.releaseHeld(lost)
	}
	b.stamp()
	b.set.ring.send(&b.code, recordReg, heldReg, lost)
}

// stamp comes last, so that reading an entry's values is no part of its span. It leaves the
// record's size in heldReg.
func (b *branch) stamp() {
	b.call(asm.FnGetSmpProcessorId)
	b.apply(asm.R0, asm.LSh, recipe.CPUShift)
	b.load(asm.R1, asm.RFP, cookieAt)
	b.apply(asm.R1, asm.RSh, siteShift)
	b.apply(asm.R1, asm.LSh, siteShift)
	b.emit(asm.LoadMem(asm.R2, asm.RFP, idsAt, asm.Word), asm.Or.Reg(asm.R0, asm.R1), asm.Or.Reg(asm.R0, asm.R2))
	b.store(recordReg, recipe.OriginAt, asm.R0)
	b.call(asm.FnKtimeGetNs)
	b.store(recordReg, recipe.TimeAt, asm.R0)
	if b.pool != nil {
		b.loadEnd(heldReg)
	} else {
		b.constant(heldReg, int64(b.layout.Size))
	}
}

// loadEnd loads the size of a pooled record so far. The verifier must see it bounded.
func (b *branch) loadEnd(to asm.Register) {
	b.load(to, recordReg, endAt)
	b.clamp(to, b.used)
}

// lose counts a hit that left no record. Its call's memo goes too, or else a later call
// in the same frame could take that for its own.
func (b *branch) lose() {
	if b.dead {
		return
	}
	if b.Memo != recipe.NoMemo {
		b.forget()
	}
	b.dropHeld()
	b.set.ring.lose(&b.code)
	b.exit()
}
