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
	if b.onTracepoint {
		b.findUserRegisters()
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
	b.storeConstant(recordReg, b.layout.OtherStack, 0, asm.DWord)
	b.copyOwnStack(otherReg)
	// Go's frame pointers lead from the thread's stack to the goroutine's. Others are of use only beyond a full copy.
	room, done := stackRoom(b.set.Limits), b.newLabel()
	if b.Frame.Top == nil {
		b.copyOtherStack(otherReg)
		b.jumpIf(otherReg, asm.JLE, room-smallestPage, done)
	}
	b.followFramePointers(at, done)
	b.place(done)
	b.extendRecord(b.layout.Stack, otherReg, room)
}

// The places, on the program's stack, that say what copyStack copies: the address
// that the start of the room stands for, and the one at which to stop.
const copyBaseAt, copyUntilAt = searchFromAt, searchUntilAt

func (b *branch) copyOwnStack(copied asm.Register) {
	b.load(asm.R1, contextReg, registerAt(b.arch, probe.StackPointer(b.arch)))
	b.store(asm.RFP, copyBaseAt, asm.R1)
	b.constant(asm.R1, -1)
	if b.Frame.Top != nil {
		b.load(asm.R1, asm.RFP, topAt)
	}
	b.store(asm.RFP, copyUntilAt, asm.R1)
	b.constant(copied, 0)
	b.copyStack(copied)
}

// copyOtherStack puts the stack that the thread came from, if there is one, in place of
// what lies beyond the note that tells of it.
func (b *branch) copyOtherStack(copied asm.Register) {
	b.findOtherStack(copied)
	b.load(asm.R2, asm.RFP, searchFromAt)
	b.unless(asm.R2, asm.JEq, 0, func() {
		b.store(recordReg, b.layout.OtherStack, asm.R2)
		b.load(copied, asm.RFP, searchKeepAt)
		b.load(asm.R1, asm.RFP, searchSPAt)
		b.emit(asm.Add.Reg(copied, asm.R1))
		b.load(asm.R1, contextReg, registerAt(b.arch, probe.StackPointer(b.arch)))
		b.emit(asm.Sub.Reg(copied, asm.R1))
		b.store(recordReg, b.layout.OtherStack+wordSize, copied)
		b.emit(asm.Sub.Reg(asm.R2, copied))
		b.store(asm.RFP, copyBaseAt, asm.R2)
		b.copyStack(copied)
	})
}

// copyStack copies a page at a time, until the stack or the room ends, and counts the bytes in a register.
//
// At a tracepoint, a page that fails may be one that a large frame has never touched. So the
// copy goes on, and ends with the last page that could be read.
func (b *branch) copyStack(copied asm.Register) {
	const readableAt = memoAt // which a tracepoint has no use for
	room, pages, ended := stackRoom(b.set.Limits), heldReg, b.newLabel()
	b.constant(pages, 0)
	if b.onTracepoint {
		b.store(asm.RFP, readableAt, copied)
	}
	again := b.loop()
	b.jumpIf(copied, asm.JGT, room-smallestPage, ended)
	b.load(asm.R3, asm.RFP, copyBaseAt)
	b.emit(asm.Add.Reg(asm.R3, copied))
	b.load(asm.R1, asm.RFP, copyUntilAt)
	b.jumpIfReg(asm.R3, asm.JGE, asm.R1, ended)
	// The rest of the page is what this copies, and what it adds to the count.
	b.move(asm.R1, asm.R3)
	b.apply(asm.R1, asm.And, smallestPage-1)
	b.constant(asm.R2, smallestPage)
	b.emit(asm.Sub.Reg(asm.R2, asm.R1))
	b.store(asm.RFP, numberAt, asm.R2)
	b.pointToEnd(asm.R1)
	b.emit(asm.Add.Reg(asm.R1, copied))
	b.call(b.copyHelper(nil))
	if !b.onTracepoint {
		b.jumpIf(asm.R0, asm.JNE, 0, ended)
	}
	b.load(asm.R1, asm.RFP, numberAt)
	b.emit(asm.Add.Reg(copied, asm.R1))
	if b.onTracepoint {
		b.unless(asm.R0, asm.JNE, 0, func() { b.store(asm.RFP, readableAt, copied) })
	}
	b.apply(pages, asm.Add, 1)
	b.jumpIf(pages, asm.JLT, room/smallestPage, again)
	b.place(ended)
	if b.onTracepoint {
		b.load(copied, asm.RFP, readableAt)
	}
	// Passing the count through the record spares the verifier a walk of what follows for each number of pages.
	b.store(recordReg, b.layout.Stack, copied)
	b.load(copied, recordReg, b.layout.Stack)
	b.clamp(copied, room)
}

// followFramePointers records the two words at each link of their chain, which may lead
// beyond the copy. It jumps to broken at a link that cannot be read.
func (b *branch) followFramePointers(at int, broken label) {
	b.load(asm.R3, contextReg, registerAt(b.arch, probe.FramePointer(b.arch)))
	for link := range probe.ChainLinks {
		linkAt := at + 2*link*wordSize
		b.address(asm.R1, recordReg, linkAt)
		b.constant(asm.R2, 2*wordSize)
		b.call(b.copyHelper(nil))
		b.jumpIf(asm.R0, asm.JNE, 0, broken)
		b.load(asm.R3, recordReg, linkAt)
	}
}
