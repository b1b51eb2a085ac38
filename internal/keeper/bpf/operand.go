package bpf

import (
	"errors"

	"github.com/cilium/ebpf/asm"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// The registers of x86-64 in the order of the kernel's struct pt_regs.
var amd64Registers = [...]probe.Register{
	15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5,
	probe.SystemCall, probe.PC, probe.CodeSegment, probe.Flags, 7, probe.StackSegment,
}

// registerAt returns the offset of a valid register in a program's context.
func registerAt(arch elffile.Arch, register probe.Register) int {
	if arch == elffile.ARM64 {
		const numbered = 32 // x0 to x30 and sp, which pc and pstate follow
		if register >= probe.PC {
			register = register - probe.PC + numbered
		}
		return int(register) * wordSize
	}
	for i, known := range amd64Registers {
		if known == register {
			return i * wordSize
		}
	}
	return 0
}

// evaluate leaves an operand in R0, or jumps to fault if memory on the way cannot be
// read. If the operand is a load, it reads size bytes.
func (b *branch) evaluate(o *probe.Operand, size int, fault label) {
	switch o.Op {
	case probe.OpConstant:
		b.constant(asm.R0, o.Number)
	case probe.OpRegister:
		b.load(asm.R0, contextReg, registerAt(b.arch, o.Register))
	case probe.OpImage:
		b.siteAddress()
		b.apply(asm.R0, asm.Add, o.Number-int64(b.Offset))
	case probe.OpLoad:
		b.evaluateAddress(o, fault)
		b.move(asm.R3, asm.R0)
		b.storeConstant(asm.RFP, numberAt, 0, asm.DWord)
		b.address(asm.R1, asm.RFP, numberAt)
		b.constant(asm.R2, int64(size))
		b.call(b.copyHelper(o))
		b.jumpIf(asm.R0, asm.JNE, 0, fault)
		b.load(asm.R0, asm.RFP, numberAt)
	case probe.OpRecord:
		b.move(asm.R0, contextReg)
	case probe.OpSum:
		b.evaluateSum(o, fault)
	case probe.OpSaved:
		b.evaluateSaved(int(o.Number), fault)
	}
}

// siteAddress leaves in R0 the address of the site, also under a kernel return probe.
func (b *branch) siteAddress() {
	if b.onTracepoint {
		b.load(asm.R0, contextReg, registerAt(b.arch, probe.PC))
		return
	}
	b.move(asm.R1, contextReg)
	b.call(asm.FnGetFuncIp)
}

// isField says whether an operand reads just past a pointer that lies in memory itself. If
// that pointer is null, the read is sure to fault.
func isField(o *probe.Operand) bool {
	return o.Op == probe.OpLoad && o.Of.Op == probe.OpLoad && 0 <= o.Number && o.Number < smallestPage
}

// holdPointer reads the pointer to a field, and keeps it for the next values too. So a
// linked list is followed once, and not from its head for each item. A pointer that cannot
// be read is held as null. Every path to the later values must pass this code.
func (b *branch) holdPointer(field *probe.Operand) {
	if !isField(field) || field.Of.Equal(b.held) {
		return
	}
	unreadable, done := b.newLabel(), b.newLabel()
	b.evaluate(field.Of, wordSize, unreadable)
	b.jump(done)
	b.place(unreadable)
	b.constant(asm.R0, 0)
	b.place(done)
	b.store(asm.RFP, heldAt, asm.R0)
	b.held = field.Of
}

// evaluateAddress leaves in R0 the address that a load reads.
func (b *branch) evaluateAddress(load *probe.Operand, fault label) {
	if isField(load) && load.Of.Equal(b.held) {
		b.load(asm.R0, asm.RFP, heldAt)
		b.jumpIf(asm.R0, asm.JEq, 0, fault)
	} else {
		b.evaluate(load.Of, wordSize, fault)
	}
	b.apply(asm.R0, asm.Add, load.Number)
	// The processor ignores a tag in the top byte, and the kernel may not.
	if b.arch == elffile.ARM64 && !isInRecord(load) {
		b.apply(asm.R0, asm.LSh, 8)
		b.apply(asm.R0, asm.RSh, 8)
	}
}

func (b *branch) evaluateSum(o *probe.Operand, fault label) {
	b.evaluate(o.Of, wordSize, fault)
	b.apply(asm.R0, asm.Add, o.Number)
	if o.Index == nil {
		return
	}
	if b.sums == maxSums {
		b.err = errors.New("a value has too many indexes within indexes; fetch it in a simpler way")
		return
	}
	at := sumsAt + b.sums*wordSize
	b.store(asm.RFP, at, asm.R0)
	b.sums++
	index := probe.Fetch{Value: o.Index, Type: o.IndexType}
	if index.Type.Size == 0 {
		index.Type.Size = wordSize
	}
	b.evaluateNumber(index, fault)
	b.sums--
	b.apply(asm.R0, asm.Mul, o.Scale)
	b.load(asm.R1, asm.RFP, at)
	b.emit(asm.Add.Reg(asm.R0, asm.R1))
}

// evaluateNumber leaves in R0 the bits that a fetch's type selects, extended to 64.
func (b *branch) evaluateNumber(f probe.Fetch, fault label) {
	b.evaluate(f.Value, f.Type.Size, fault)
	width, shift := int64(8*f.Type.Size), int64(0)
	if f.Type.Bits != 0 {
		width, shift = int64(f.Type.Bits), int64(f.Type.Shift)
	}
	b.apply(asm.R0, asm.LSh, 64-width-shift)
	if f.Type.Kind == probe.Signed {
		b.apply(asm.R0, asm.ArSh, 64-width)
	} else {
		b.apply(asm.R0, asm.RSh, 64-width)
	}
}

// storeOrZero stores a word, or 0 if it cannot be read or the operand is nil.
func (b *branch) storeOrZero(base asm.Register, offset int, o *probe.Operand) {
	if o == nil || o.Uses(probe.OpLoad) {
		b.storeConstant(base, offset, 0, asm.DWord)
	}
	if o != nil {
		after := b.newLabel()
		b.evaluate(o, wordSize, after)
		b.store(base, offset, asm.R0)
		b.place(after)
	}
}
