package stacks

import (
	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// frame is the state of one call, as far as a Sample shows it.
type frame struct {
	registers
	memory
	cfi.Convention
	arch    elffile.Arch
	sampled []int // the registers that begin Sample.Registers
}

func (f *frame) load(s Sample) {
	numbers := f.sampled
	f.known = 0
	for number, value := range s.General[:min(len(s.General), cfi.Columns)] {
		f.set(number, value, s.Unknown&(1<<number) == 0)
	}
	for i, number := range numbers[:min(len(numbers), len(s.Registers))] {
		f.set(number, s.Registers[i], true)
	}
	if f.arch == elffile.AMD64 {
		f.set(x86PC, s.PC, true)
	}
	f.top, f.other, f.fp = stretch{f.values[f.SP], s.Stack}, stretch{s.OtherStart, s.Other}, f.values[f.FP]
	f.chain = s.Registers[min(len(numbers), len(s.Registers)):]
}

// outcome is how a step to the caller went.
type outcome uint8

const (
	stepped   outcome = iota
	outermost         // there is no caller
	lost
)

// stepByRules turns f into its caller's frame, and returns the address at
// which the caller goes on.
func (f *frame) stepByRules(r *rules) (uint64, outcome) {
	if r.isOutermost {
		return 0, outermost
	}
	cfa, ok := f.frameAddress(r)
	if !ok {
		return 0, lost
	}
	sp, hasSP := f.Register(f.SP)
	if len(r.others) == 0 {
		f.set(f.SP, cfa, true)
	} else {
		f.registers = f.applyOthers(r, cfa)
	}
	for _, saved := range r.saved {
		value, known := f.Word(cfa + saved.offset)
		// Rules go on naming the place of a register after an epilogue has popped it.
		if popped := hasSP && cfa+saved.offset < sp; known || !popped {
			f.set(saved.number, value, known)
		}
	}
	pc, ok := f.Register(r.returnColumn)
	if !ok {
		return 0, lost
	}
	f.set(r.returnColumn, 0, false) // the call overwrote it
	return pc, stepped
}

func (f *frame) frameAddress(r *rules) (uint64, bool) {
	if r.cfa.Expression != "" {
		return r.cfa.Expression.Evaluate(f)
	}
	if base, ok := f.Register(r.cfa.Register); ok {
		return base + uint64(r.cfa.Offset), true
	}
	// A step by frame pointer loses arm64's stack pointer. The frame pointer
	// then points at where this frame saved the one before.
	fp, ok := f.Register(f.FP)
	for _, saved := range r.saved {
		if saved.number == f.FP {
			return fp - saved.offset, ok && f.arch == elffile.ARM64
		}
	}
	return 0, false
}

// applyOthers works on a copy of the registers, since these rules may read them.
func (f *frame) applyOthers(r *rules, cfa uint64) registers {
	caller := f.registers
	caller.set(f.SP, cfa, true)
	for i := range r.others {
		value, known := f.apply(&r.others[i].rule, cfa)
		caller.set(r.others[i].number, value, known)
	}
	return caller
}

func (f *frame) apply(rule *cfi.Rule, cfa uint64) (uint64, bool) {
	switch rule.Kind {
	case cfi.IsOffset:
		return cfa + uint64(rule.Operand), true
	case cfi.InRegister:
		return f.Register(int(rule.Operand))
	case cfi.AtExpression:
		if addr, ok := rule.Expression.Evaluate(f, cfa); ok {
			return f.Word(addr)
		}
	case cfi.IsExpression:
		return rule.Expression.Evaluate(f, cfa)
	}
	return 0, false
}

// stepByFramePointer is stepByRules for a function that has no rules but
// keeps a frame pointer.
func (f *frame) stepByFramePointer() (uint64, outcome) {
	fp, ok := f.Register(f.FP)
	if ok && fp == 0 {
		return 0, outermost
	}
	next, hasNext := f.Word(fp)
	pc, hasPC := f.Word(fp + wordSize)
	if !ok || !hasPC {
		return 0, lost
	}
	f.known = 0
	const otherStack = 1 << 12 // a link that leads less far down is no link
	f.set(f.FP, next, hasNext && (next == 0 || fp-next > otherStack))
	f.set(f.SP, fp+2*wordSize, f.arch == elffile.AMD64)
	return pc, stepped
}
