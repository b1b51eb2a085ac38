package bpf

import (
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// A thread may have come to its stack from another: a signal handler to an alternate stack,
// and C code that Go calls to the thread's own. Either leaves a note of where it came from.
// The program looks for such a note in its copy, and goes on copying from there.

// The places, on the program's stack, that the search shares with its step function.
const (
	searchAt      = sumsAt
	searchCopyAt  = searchAt              // the first aligned word of the copy
	searchSPAt    = searchAt + wordSize   // the address that it was copied from
	searchKeepAt  = searchAt + 2*wordSize // the bytes from there to the note's end
	searchFromAt  = searchAt + 3*wordSize // where the other stack begins, or 0
	searchUntilAt = searchAt + 4*wordSize // where it ends
	searchReadAt  = searchAt + 5*wordSize // room for a part of a goroutine
)

const (
	searchSymbol = "search"
	// noteAlignment is that of both kinds of note.
	noteAlignment = 16
	// longestNote is a signal's context on arm64, up to its program counter.
	longestNote = 448
)

// findOtherStack searches a copy of so many bytes, which it does not change.
func (b *branch) findOtherStack(copied asm.Register) {
	b.searchesStacks = true
	b.load(asm.R2, contextReg, registerAt(b.arch, probe.StackPointer(b.arch)))
	b.constant(asm.R3, 0)
	b.emit(asm.Sub.Reg(asm.R3, asm.R2))
	b.apply(asm.R3, asm.And, noteAlignment-1)
	b.emit(asm.Add.Reg(asm.R2, asm.R3))
	b.store(asm.RFP, searchSPAt, asm.R2)
	b.pointToEnd(asm.R1)
	b.emit(asm.Add.Reg(asm.R1, asm.R3))
	b.store(asm.RFP, searchCopyAt, asm.R1)
	for at := searchKeepAt; at < searchReadAt; at += wordSize {
		b.storeConstant(asm.RFP, at, 0, asm.DWord)
	}
	b.move(asm.R1, copied)
	b.apply(asm.R1, asm.Div, noteAlignment)
	b.clamp(asm.R1, b.mostSearchSteps())
	step := asm.Instruction{OpCode: asm.LoadImmOp(asm.DWord), Dst: asm.R2, Src: asm.PseudoFunc, Constant: -1}
	b.emit(step.WithReference(searchSymbol))
	b.address(asm.R3, asm.RFP, searchAt)
	b.constant(asm.R4, 0)
	b.call(asm.FnLoop)
}

// mostSearchSteps leaves room for a page of the other stack.
func (p *program) mostSearchSteps() int {
	return (stackRoom(p.set.Limits) - smallestPage - longestNote - noteAlignment) / noteAlignment
}

// search is the function that looks at one place in the copy.
type search struct {
	code
	arch elffile.Arch
}

// The registers of a search.
const (
	sharedReg = asm.R6 // points to searchAt
	noteReg   = asm.R7 // points into the copy
	offsetReg = asm.R8 // how far
)

func (p *program) searchFunction() asm.Instructions {
	s := search{code{pending: searchSymbol, prefix: searchSymbol}, p.arch}
	s.move(sharedReg, asm.R2)
	s.move(offsetReg, asm.R1)
	s.clamp(offsetReg, p.mostSearchSteps())
	s.apply(offsetReg, asm.Mul, noteAlignment)
	s.load(noteReg, sharedReg, searchCopyAt-searchAt)
	s.emit(asm.Add.Reg(noteReg, offsetReg))
	for _, try := range []func(label){s.trySignal, s.tryCgo} {
		mismatch := s.newLabel()
		try(mismatch)
		s.place(mismatch)
	}
	s.exit()
	instructions := s.finish()
	instructions[0] = btf.WithFuncMetadata(instructions[0], describeFunction(searchSymbol))
	return instructions
}

// trySignal matches the context of a signal that has moved the thread to an alternate stack.
// That describes a stack which holds the context, and not the interrupted stack pointer.
func (s *search) trySignal(mismatch label) {
	const linkAt, baseAt, flagsAt, sizeAt, largest, knownFlags = 8, 16, 24, 32, 1 << 30, 3
	interruptedAt := 160
	if s.arch == elffile.ARM64 {
		interruptedAt = 432
	}
	base, size := asm.R2, asm.R3
	s.load(base, noteReg, baseAt)
	s.load(size, noteReg, sizeAt)
	s.jumpIf(size, asm.JGT, largest, mismatch)
	s.load(asm.R1, sharedReg, searchSPAt-searchAt)
	s.emit(asm.Sub.Reg(asm.R1, base))
	s.jumpIfReg(asm.R1, asm.JGE, size, mismatch)
	s.emit(asm.Add.Reg(asm.R1, offsetReg))
	s.jumpIfReg(asm.R1, asm.JGE, size, mismatch)
	s.load(asm.R1, noteReg, linkAt)
	s.jumpIf(asm.R1, asm.JNE, 0, mismatch)
	s.emit(asm.LoadMem(asm.R1, noteReg, flagsAt, asm.Half))
	s.jumpIf(asm.R1, asm.JGT, knownFlags, mismatch)
	s.load(asm.R4, noteReg, interruptedAt)
	s.jumpIf(asm.R4, asm.JLT, smallestPage, mismatch)
	s.move(asm.R1, asm.R4)
	s.emit(asm.Sub.Reg(asm.R1, base))
	s.jumpIfReg(asm.R1, asm.JLT, size, mismatch)
	s.constant(asm.R3, -1)
	s.found(asm.R4, asm.R3, longestNote)
}

// tryCgo matches the two words that Go keeps for a call to C: the goroutine, and how
// much of its stack is in use. The goroutine's own fields must say the same.
func (s *search) tryCgo(mismatch label) {
	const topAt, pointerAt, deepest = 8, 56, 1 << 30 // within a goroutine
	const lowestHeap, addressBits = 1 << 32, 48
	depthAt, goroutineAt := 0, wordSize
	if s.arch == elffile.ARM64 {
		depthAt, goroutineAt = wordSize, 0
	}
	depth := asm.R9
	s.load(depth, noteReg, depthAt)
	s.jumpIf(depth, asm.JLT, 4*wordSize, mismatch)
	s.jumpIf(depth, asm.JGT, deepest, mismatch)
	s.load(asm.R3, noteReg, goroutineAt)
	s.move(asm.R1, asm.R3)
	s.emit(asm.Or.Reg(asm.R1, depth))
	s.apply(asm.R1, asm.And, -1<<addressBits|(wordSize-1))
	s.jumpIf(asm.R1, asm.JNE, 0, mismatch)
	s.constant(asm.R1, lowestHeap)
	s.jumpIfReg(asm.R3, asm.JLT, asm.R1, mismatch)
	s.apply(asm.R3, asm.Add, topAt)
	s.address(asm.R1, sharedReg, searchReadAt-searchAt)
	s.constant(asm.R2, pointerAt+wordSize-topAt)
	s.call(asm.FnProbeReadUser) // which, unlike a copy, brings no page in
	s.jumpIf(asm.R0, asm.JNE, 0, mismatch)
	s.load(asm.R3, sharedReg, searchReadAt-searchAt)
	s.load(asm.R4, sharedReg, searchReadAt-searchAt+pointerAt-topAt)
	s.emit(asm.Add.Reg(depth, asm.R4))
	s.jumpIfReg(depth, asm.JNE, asm.R3, mismatch)
	s.apply(asm.R4, asm.Add, -probe.GoroutineMargin)
	s.found(asm.R4, asm.R3, 2*wordSize)
}

// found ends the search, at a note of some size.
func (s *search) found(from, until asm.Register, size int64) {
	s.store(sharedReg, searchFromAt-searchAt, from)
	s.store(sharedReg, searchUntilAt-searchAt, until)
	s.apply(offsetReg, asm.Add, size)
	s.store(sharedReg, searchKeepAt-searchAt, offsetReg)
	s.emit(asm.Mov.Imm(asm.R0, 1), asm.Return())
	s.dead = true
}
