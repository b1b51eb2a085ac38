package bpf

import (
	"github.com/cilium/ebpf/asm"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

const (
	// smallestPage is the step by which memory is read, or faulted in.
	smallestPage   = 4096
	threadNameSize = 16
)

// roomFor returns the most bytes that a value takes after the fixed part of a record.
func roomFor(f probe.Fetch, limits recipe.Limits) int {
	switch {
	case f.Value == nil || f.Type.Kind != probe.String:
		return 0
	case f.Value.Op == probe.OpThreadName:
		return threadNameSize
	case f.Type.Size > 0 && f.Type.Size <= limits.StringBytes && f.Length == nil:
		return f.Type.Size + 1
	}
	return limits.StringBytes + 2 // a byte to show that it goes on, and a NUL
}

// readValue puts one of the recipe's values into the record. A string that is absent reads
// to a filter as empty.
func (b *branch) readValue(index int) {
	fetch, at, stateAt := b.Values[index], b.layout.Values+index*wordSize, b.layout.States+index
	b.storeConstant(recordReg, at, 0, asm.DWord)
	if fetch.Value == nil {
		return
	}
	absent := b.newLabel()
	if fetch.Type.Kind == probe.String {
		b.readString(fetch, at, stateAt, absent)
	} else {
		b.holdPointer(fetch.Value)
		b.evaluateNumber(fetch, absent)
		b.store(recordReg, at, asm.R0)
		b.storeConstant(recordReg, stateAt, int32(recipe.Whole), asm.Byte)
	}
	b.place(absent)
}

func (b *branch) readString(f probe.Fetch, at, stateAt int, absent label) {
	length, room, limit := otherReg, roomFor(f, b.set.Limits), b.set.Limits.StringBytes
	switch {
	case f.Value.Op == probe.OpThreadName:
		b.copyThreadName(length)
	case f.Length != nil:
		b.copyCounted(f, length, absent)
	default:
		b.copyToNUL(f, length, room, absent)
	}
	b.storeConstant(recordReg, stateAt, int32(recipe.Whole), asm.Byte)
	b.unless(length, asm.JLE, limit, func() {
		b.constant(length, int64(limit))
		b.storeConstant(recordReg, stateAt, int32(recipe.Cut), asm.Byte)
	})
	b.extendRecord(at, length, room)
}

// extendRecord takes in bytes that have been copied to the record's end, of which
// there can be room, and stores their recipe.Stretch.
func (b *branch) extendRecord(at int, length asm.Register, room int) {
	b.load(asm.R1, recordReg, endAt)
	b.emit(asm.StoreMem(recordReg, int16(at), asm.R1, asm.Word), asm.StoreMem(recordReg, int16(at+4), length, asm.Word))
	b.emit(asm.Add.Reg(asm.R1, length))
	b.store(recordReg, endAt, asm.R1)
	b.used += room
}

// pointToEnd puts the address of the record's end into a register.
func (b *branch) pointToEnd(to asm.Register) {
	b.loadEnd(to)
	b.emit(asm.Add.Reg(to, recordReg))
}

func (b *branch) copyThreadName(length asm.Register) {
	b.pointToEnd(heldReg)
	b.move(asm.R1, heldReg)
	b.constant(asm.R2, threadNameSize)
	b.call(asm.FnGetCurrentComm)
	b.constant(length, 0)
	measured := b.newLabel()
	for i := range threadNameSize - 1 {
		b.emit(asm.LoadMem(asm.R0, heldReg, int16(i), asm.Byte))
		b.jumpIf(asm.R0, asm.JEq, 0, measured)
		b.apply(length, asm.Add, 1)
	}
	b.place(measured)
}

// copyCounted leaves the whole length, even if it copies less.
func (b *branch) copyCounted(f probe.Fetch, length asm.Register, absent label) {
	b.evaluateNumber(*f.Length, absent)
	b.move(length, asm.R0)
	if f.Length.Type.Kind == probe.Signed {
		b.jumpIf(length, asm.JSLT, 0, absent)
	}
	b.unless(length, asm.JEq, 0, func() { // an empty string need not point anywhere
		b.evaluateAddress(f.Value, absent)
		b.move(asm.R3, asm.R0)
		b.pointToEnd(asm.R1)
		b.move(asm.R2, length)
		b.clamp(asm.R2, b.set.Limits.StringBytes)
		b.call(b.copyHelper(f.Value))
		b.jumpIf(asm.R0, asm.JNE, 0, absent)
	})
}

// copyToNUL copies a C string. The helper for that cannot fault a page in, so after each
// failure one more page is touched, by a helper that can.
func (b *branch) copyToNUL(f probe.Fetch, length asm.Register, room int, absent label) {
	start, touched, copied := heldReg, otherReg, b.newLabel()
	b.evaluateAddress(f.Value, absent)
	b.move(start, asm.R0)
	b.constant(touched, 0)
	again := b.loop()
	b.pointToEnd(asm.R1)
	b.constant(asm.R2, int64(room))
	b.move(asm.R3, start)
	if isInRecord(f.Value) {
		b.call(asm.FnProbeReadKernelStr)
	} else {
		b.call(asm.FnProbeReadUserStr)
	}
	b.jumpIf(asm.R0, asm.JSGT, 0, copied)
	if b.onTracepoint {
		b.jump(absent)
	}
	b.jumpIf(touched, asm.JGE, room+smallestPage, absent)
	b.address(asm.R1, asm.RFP, numberAt)
	b.constant(asm.R2, 1)
	b.move(asm.R3, start)
	b.emit(asm.Add.Reg(asm.R3, touched))
	b.call(asm.FnCopyFromUser)
	b.apply(touched, asm.Add, smallestPage)
	b.jumpIf(asm.R0, asm.JEq, 0, again)
	b.jump(absent)
	b.place(copied)
	b.address(length, asm.R0, -1)
}
