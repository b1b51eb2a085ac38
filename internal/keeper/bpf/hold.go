package bpf

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
)

// This file writes the code for a recipe.Hold. An entry is held under the key of its call's memo.

func (b *branch) makeHoldKey() {
	const probeAt = keyAt + 3*wordSize
	b.makeMemoKey()
	b.load(asm.R0, asm.RFP, probeAt)
	b.apply(asm.R0, asm.Add, int64(b.Hold.ProbeBase))
	b.store(asm.RFP, probeAt, asm.R0)
}

func (b *branch) heldEntries() *ebpf.Map { return b.set.tracer.heldCalls[kindOf(b.Hold)].entries }

// findHeld points otherReg at the entry that is held for the call's frame.
func (b *branch) findHeld(none label) {
	b.makeHoldKey()
	b.callOnMap(asm.FnMapLookupElem, b.heldEntries(), keyAt)
	b.jumpIf(asm.R0, asm.JEq, 0, none)
	b.move(otherReg, asm.R0)
}

func (b *branch) dropHeld() {
	if b.Hold.Step != recipe.NoHold {
		b.makeHoldKey()
		b.callOnMap(asm.FnMapDeleteElem, b.heldEntries(), keyAt)
	}
}

// sendHeld follows findHeld.
func (b *branch) sendHeld(noRoom label) {
	b.emit(asm.LoadMem(heldReg, otherReg, recipe.HeldSizeAt, asm.Word))
	b.clamp(heldReg, b.Hold.Room)
	b.set.ring.send(&b.code, otherReg, heldReg, noRoom)
}

// checkHeld is what a site does before it makes its record. It exits if it is to make none.
func (b *branch) checkHeld() {
	none, send, end := b.newLabel(), b.newLabel(), b.newLabel()
	switch b.Hold.Step {
	case recipe.HoldEntry:
		b.findHeld(none)
		b.storeConstant(otherReg, recipe.AbandonedAt, 1, asm.Byte)
		b.sendHeld(send) // the call has been counted, so nothing is lost with it
		b.place(send)
		b.dropHeld()
		b.place(none)
	case recipe.HoldJudge:
		if b.Hold.OnlyHeld {
			b.findHeld(end)
		} else {
			b.findHeld(send)
		}
		b.emit(asm.LoadMem(asm.R0, otherReg, recipe.TypicalAt, asm.Byte))
		b.jumpIf(asm.R0, asm.JNE, 0, send)
		b.call(asm.FnKtimeGetNs)
		b.load(asm.R1, otherReg, recipe.TimeAt)
		b.emit(asm.Sub.Reg(asm.R0, asm.R1))
		b.constant(asm.R1, b.Hold.Over)
		b.jumpIfReg(asm.R0, asm.JSGE, asm.R1, send)
		b.dropHeld()
		b.place(end)
		b.forgetRecalled()
		b.exit()
		b.place(send)
	case recipe.HoldDrop:
		b.dropHeld()
		b.remember()
		b.exit()
	}
}

// releaseHeld sends the entry of a slow call. It is gone from the map before the return is stamped,
// so a copy that the keeper makes of it cannot come after the return.
func (b *branch) releaseHeld(lost label) {
	none := b.newLabel()
	b.findHeld(none)
	b.sendHeld(lost)
	b.dropHeld()
	b.place(none)
}

// hold follows stamp.
func (b *branch) hold(lost label) {
	b.store(recordReg, recipe.HeldSizeAt, heldReg)
	if b.Hold.TypicalEvery > 0 {
		// It is chosen as it enters. To choose as it returns would favour the longer calls.
		later := b.newLabel()
		b.load(asm.R0, recordReg, recipe.TimeAt)
		b.pointTo(asm.R2, b.set.control)
		b.load(asm.R1, asm.R2, nextTypicalAt)
		b.jumpIfReg(asm.R0, asm.JLT, asm.R1, later)
		b.apply(asm.R0, asm.Add, b.Hold.TypicalEvery)
		b.store(asm.R2, nextTypicalAt, asm.R0)
		b.storeConstant(recordReg, recipe.TypicalAt, 1, asm.Byte)
		b.place(later)
	}
	b.makeHoldKey()
	b.move(asm.R3, recordReg)
	b.constant(asm.R4, int64(ebpf.UpdateAny))
	b.callOnMap(asm.FnMapUpdateElem, b.heldEntries(), keyAt)
	b.jumpIf(asm.R0, asm.JNE, 0, lost)
}
