package plan

import (
	"probesh/internal/binary/cfi"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// findCallers makes each Entry or Hit site of a plan record its direct caller.
func findCallers(plan *probe.Plan, sym *symbols.Symbol) {
	plan.Stack = probe.CallerStack
	for i := range plan.Sites {
		if site := &plan.Sites[i]; site.Role.Counts() {
			site.Caller = returnAddressAt(plan, sym, site.Offset)
		}
	}
}

// returnAddressAt goes by the unwinding rules. Without any, a function's entry has the
// address in its place, and any other instruction is taken to have a frame pointer.
func returnAddressAt(plan *probe.Plan, sym *symbols.Symbol, offset uint64) *probe.Operand {
	address, _ := sym.Binary.File.AddressOf(offset)
	row, hasRules := sym.Binary.Frames().RowAt(address)
	_, isKnown := probe.Register(row.CFA.Register).Name(plan.Arch)
	if hasRules && isKnown && row.CFA.Expression == "" {
		switch rule := row.Rules[row.ReturnColumn]; rule.Kind {
		case cfi.AtOffset:
			return probe.InRegister(probe.Register(row.CFA.Register)).LoadAt(row.CFA.Offset + rule.Operand)
		case cfi.Unchanged:
			return plan.ReturnAddress()
		case cfi.Undefined:
			return probe.Constant(0)
		}
	}
	if !hasRules && sym.Kind == symbols.Function {
		return plan.ReturnAddress()
	}
	return probe.InRegister(probe.FramePointer(plan.Arch)).LoadAt(8)
}
