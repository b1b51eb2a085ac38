package bpf

import (
	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// stackRoom returns the most bytes that a copy of the stack takes. It ends with a page.
func stackRoom(limits recipe.Limits) int {
	return (limits.StackKB<<10+smallestPage-1)/smallestPage*smallestPage + smallestPage
}

func (b *branch) readStack() {
	if b.Stack == probe.NoStack {
		return
	}
	b.siteAddress()
	b.store(recordReg, b.layout.PC, asm.R0)
	at := b.layout.StackWords
	for _, register := range probe.UnwindRegisters(b.arch) {
		b.storeOrZero(recordReg, at, probe.InRegister(register))
		at += wordSize
	}
	if b.Stack == probe.CallerStack {
		b.storeOrZero(recordReg, at, b.StackCaller)
		return
	}
	for i := range 2 * probe.ChainLinks {
		b.storeConstant(recordReg, at+i*wordSize, 0, asm.DWord)
	}
	ended := b.newLabel()
	b.copyStack(otherReg, ended)
	b.followFramePointers(at, ended)
	b.place(ended)
	b.extendRecord(b.layout.Stack, otherReg, stackRoom(b.set.Limits))
}

// copyStack copies a page at a time, and counts the bytes in a register. It jumps to
// ended if it comes to the stack's end before it has filled its room.
func (b *branch) copyStack(copied asm.Register, ended label) {
	stackPointerAt, room := registerAt(b.arch, probe.StackPointer(b.arch)), stackRoom(b.set.Limits)
	pages := heldReg
	b.constant(copied, 0)
	b.constant(pages, 0)
	again := b.loop()
	b.load(asm.R3, contextReg, stackPointerAt)
	b.emit(asm.Add.Reg(asm.R3, copied))
	if b.Frame.Top != nil {
		b.load(asm.R1, asm.RFP, topAt)
		b.jumpIfReg(asm.R3, asm.JGE, asm.R1, ended)
	}
	// The rest of the page is what this copies, and what it adds to the count.
	b.move(asm.R1, asm.R3)
	b.apply(asm.R1, asm.And, smallestPage-1)
	b.constant(asm.R2, smallestPage)
	b.emit(asm.Sub.Reg(asm.R2, asm.R1))
	b.store(asm.RFP, numberAt, asm.R2)
	b.pointToEnd(asm.R1)
	b.emit(asm.Add.Reg(asm.R1, copied))
	b.call(asm.FnCopyFromUser)
	b.jumpIf(asm.R0, asm.JNE, 0, ended)
	b.load(asm.R1, asm.RFP, numberAt)
	b.emit(asm.Add.Reg(copied, asm.R1))
	b.apply(pages, asm.Add, 1)
	b.jumpIf(pages, asm.JLT, room/smallestPage, again)
}

// followFramePointers records the two words at each link of their chain, which may lead
// beyond the copy. It jumps to broken at a link that cannot be read.
func (b *branch) followFramePointers(at int, broken label) {
	b.load(asm.R3, contextReg, registerAt(b.arch, probe.FramePointer(b.arch)))
	for link := range probe.ChainLinks {
		linkAt := at + 2*link*wordSize
		b.address(asm.R1, recordReg, linkAt)
		b.constant(asm.R2, 2*wordSize)
		b.call(asm.FnCopyFromUser)
		b.jumpIf(asm.R0, asm.JNE, 0, broken)
		b.load(asm.R3, recordReg, linkAt)
	}
}
