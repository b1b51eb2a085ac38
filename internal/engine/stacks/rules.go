package stacks

import (
	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// rules is a cfi.Row in the form that is quickest to apply: most of a row's
// registers are unchanged, and most of the rest are saved in the frame.
type rules struct {
	cfa   cfi.CFA
	saved []savedRegister
	// others are the registers with any other rule.
	others       []ruledRegister
	returnColumn int
	isOutermost  bool
	isSignal     bool
}

// savedRegister is in memory, at an offset from the canonical frame address.
type savedRegister struct {
	number int
	offset uint64
}

type ruledRegister struct {
	number int
	rule   cfi.Rule
}

func rulesOf(row *cfi.Row) *rules {
	r := &rules{cfa: row.CFA, returnColumn: row.ReturnColumn, isSignal: row.Signal}
	r.isOutermost = row.Rules[row.ReturnColumn].Kind == cfi.Undefined
	for number, rule := range row.Rules {
		switch rule.Kind {
		case cfi.Unchanged:
		case cfi.AtOffset:
			r.saved = append(r.saved, savedRegister{number, uint64(rule.Operand)})
		default:
			r.others = append(r.others, ruledRegister{number, rule})
		}
	}
	return r
}

// entryRules returns the rules that hold at any function's first instruction.
func entryRules(arch elffile.Arch) *rules { return rulesOf(entryRow(arch)) }

func entryRow(arch elffile.Arch) *cfi.Row {
	row := &cfi.Row{CFA: cfi.ConventionOf(arch).Entry, ReturnColumn: linkRegister}
	if arch == elffile.AMD64 {
		row.ReturnColumn, row.Rules[x86PC] = x86PC, cfi.Rule{Kind: cfi.AtOffset, Operand: -wordSize}
	}
	return row
}
