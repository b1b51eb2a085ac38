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
	arch elffile.Arch
}

func (f *frame) load(s Sample) {
	numbers := sampled(f.arch)
	f.registers, f.memory = registers{}, memory{top: s.Stack}
	for i, number := range numbers[:min(len(numbers), len(s.Registers))] {
		f.set(number, s.Registers[i], true)
	}
	f.sp, f.fp = f.values[f.SP], f.values[f.FP]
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
func (f *frame) stepByRules(row *cfi.Row) (uint64, outcome) {
	if row.Rules[row.ReturnColumn].Kind == cfi.Undefined {
		return 0, outermost
	}
	cfa, ok := f.frameAddress(row)
	if !ok {
		return 0, lost
	}
	caller := f.registers
	caller.set(f.SP, cfa, true)
	for number := range row.Rules {
		if rule := &row.Rules[number]; rule.Kind != cfi.Unchanged {
			value, known := f.apply(rule, cfa)
			caller.set(number, value, known)
		}
	}
	f.registers = caller
	pc, ok := f.Register(row.ReturnColumn)
	if !ok {
		return 0, lost
	}
	f.set(row.ReturnColumn, 0, false) // the call overwrote it
	return pc, stepped
}

func (f *frame) frameAddress(row *cfi.Row) (uint64, bool) {
	if row.CFA.Expression != "" {
		return row.CFA.Expression.Evaluate(f)
	}
	if base, ok := f.Register(row.CFA.Register); ok {
		return base + uint64(row.CFA.Offset), true
	}
	// A step by frame pointer loses arm64's stack pointer. The frame pointer
	// then points at where this frame saved the one before.
	fp, ok := f.Register(f.FP)
	saved := row.Rules[f.FP]
	return fp - uint64(saved.Operand), ok && f.arch == elffile.ARM64 && saved.Kind == cfi.AtOffset
}

func (f *frame) apply(rule *cfi.Rule, cfa uint64) (uint64, bool) {
	switch rule.Kind {
	case cfi.AtOffset:
		return f.Word(cfa + uint64(rule.Operand))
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
	f.registers = registers{}
	f.set(f.FP, next, hasNext && (next == 0 || next > fp))
	f.set(f.SP, fp+2*wordSize, f.arch == elffile.AMD64)
	return pc, stepped
}

// entryRules returns the rules that hold at any function's first instruction.
func entryRules(arch elffile.Arch) *cfi.Row {
	row := &cfi.Row{CFA: cfi.ConventionOf(arch).Entry, ReturnColumn: linkRegister}
	if arch == elffile.AMD64 {
		const returnColumn = 16
		row.ReturnColumn, row.Rules[returnColumn] = returnColumn, cfi.Rule{Kind: cfi.AtOffset, Operand: -wordSize}
	}
	return row
}
