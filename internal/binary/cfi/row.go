package cfi

import "probesh/internal/binary/elffile"

// Columns is how many registers a Row describes, by DWARF number: the integer
// registers of either architecture and the return address.
const Columns = 32

// Row holds the rules for the instructions from Start up to End.
type Row struct {
	Start, End uint64
	CFA        CFA
	Rules      [Columns]Rule
	// ReturnColumn is the register whose rule gives the return address.
	ReturnColumn int
	// Signal marks the frame that the kernel makes for a signal handler. What
	// it returns to is an interrupted instruction, not one that follows a call.
	Signal bool
}

// CFA is the rule for the canonical frame address, which is the stack pointer
// of the caller: Register plus Offset, unless there is an Expression.
type CFA struct {
	Register   int
	Offset     int64
	Expression Expression
}

// Rule says where the caller's value of a register is.
type Rule struct {
	Kind       RuleKind
	Operand    int64
	Expression Expression
}

// RuleKind is the form of a Rule.
type RuleKind uint8

// The forms of a Rule.
const (
	Unchanged    RuleKind = iota // still in the register
	Undefined                    // lost; for the return address, the stack ends here
	AtOffset                     // in memory, at the CFA plus Operand
	IsOffset                     // the CFA plus Operand
	InRegister                   // in register Operand
	AtExpression                 // in memory, at the value of Expression
	IsExpression                 // the value of Expression
)

// Convention holds the facts of an architecture's calls that rules build on.
type Convention struct {
	// SP and FP are the DWARF numbers of the stack and frame pointers.
	SP, FP int
	// Entry is the CFA rule at a function's first instruction, which holds
	// again at its return instructions and tail jumps.
	Entry CFA
}

// ConventionOf returns the convention of arch.
func ConventionOf(arch elffile.Arch) Convention {
	if arch == elffile.ARM64 {
		return Convention{SP: 31, FP: 29, Entry: CFA{Register: 31}}
	}
	return Convention{SP: 7, FP: 6, Entry: CFA{Register: 7, Offset: 8}}
}

// KernelRegister spells the integer register with a DWARF number as a uprobe's
// fetch expressions do. It reports false for any other register.
func KernelRegister(arch elffile.Arch, number int) (string, bool) {
	names := amd64Registers[:]
	if arch == elffile.ARM64 {
		names = arm64Registers[:]
	}
	if number < 0 || number >= len(names) {
		return "", false
	}
	return names[number], true
}

var (
	amd64Registers = [...]string{
		"%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp", "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15",
	}
	arm64Registers = [...]string{
		"%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7", "%x8", "%x9", "%x10", "%x11", "%x12", "%x13", "%x14", "%x15",
		"%x16", "%x17", "%x18", "%x19", "%x20", "%x21", "%x22", "%x23",
		"%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr", "%sp",
	}
)
