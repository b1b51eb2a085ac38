package variables

import (
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe/fetch"
)

// NamesParameter reports whether an expression uses a parameter that is found
// through debug information.
func (s *Scope) NamesParameter(e *fetch.Expr) bool {
	return slices.ContainsFunc(e.Roots(), s.isParameter)
}

func (s *Scope) isParameter(root *fetch.Expr) bool {
	if root.Op != fetch.Name && root.Op != fetch.Param {
		return false
	}
	f, err := s.function()
	if err != nil {
		return false // fetching it tells why
	}
	all, _ := s.variables(f)
	for _, v := range all {
		if v.name == root.Text {
			return v.Parameter || v.Captured
		}
	}
	_, member := searchThis(all, root.Text)
	return member || root.Op == fetch.Param
}

// Choices returns the scopes in which to try for parameters, best first.
//
// In unoptimised code, all parameters are in memory once the prologue has run,
// floats too. But a loop may begin right there, and then the entry is better if
// it will do: a probe in the loop traps on every pass.
func (s *Scope) Choices() []*Scope {
	f, err := s.function()
	if err != nil || s.sym.Kind != symbols.Function || s.borrowed || f.Inlined || f.Entry != s.Address {
		return []*Scope{s}
	}
	end, ok := s.prologueEnd(f)
	if !ok {
		return []*Scope{s}
	}
	body, err := s.sym.Binary.Code().FunctionAt(s.Address)
	if err != nil || !alwaysReaches(body, end) {
		return []*Scope{s}
	}
	past := *s
	past.Address = end
	if body.InLoop(end) {
		return []*Scope{s, &past}
	}
	return []*Scope{&past, s}
}

// prologueEnd reports false where the probe is to stay at the entry.
func (s *Scope) prologueEnd(f *dwarfinfo.Function) (uint64, bool) {
	if unoptimised, err := f.Unoptimised(); err != nil || !unoptimised {
		return 0, false
	}
	end, stored := s.storedAt(f)
	return end, stored && end != f.Entry
}

// alwaysReaches reports whether every call gets from the entry to end.
func alwaysReaches(body *code.Function, end uint64) bool {
	first, _ := body.Index(body.Entry)
	last, exact := body.Index(end)
	if !exact || last < first {
		return false
	}
	for _, inst := range body.Insts[first:last] {
		jumps := inst.Kind == code.Jump || inst.Kind == code.Branch
		leaves := jumps && (inst.Target < body.Entry || inst.Target > end)
		if leaves || inst.Kind == code.Return || inst.Kind == code.IndirectJump {
			return false
		}
	}
	return true
}
