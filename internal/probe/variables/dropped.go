package variables

import (
	"errors"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/effects"
)

// checkResultIsSet refuses a result that the optimiser may have dropped. The debug
// information describes one as if it had not.
func (s *Scope) checkResultIsSet(f *dwarfinfo.Function, place []dwarfinfo.Op) error {
	// LLVM drops each word of a result on its own.
	isIgnored := func(op dwarfinfo.Op) bool {
		return op.Code == dwarfinfo.OpRegister && slices.Contains(s.convention().Results, op.Register) &&
			!(&taking{s, op.Register, map[uint64]bool{}}).isTaken(s.entry.Address)
	}
	// GCC removes a result only from a clone.
	mayBeDropped := strings.Contains(s.name().Symbol, ".isra") || s.mayBeRewrittenByLLVM(f)
	switch {
	case !s.setsResult():
		return errors.New("the optimiser has dropped it, as no caller needs it; use ret without retval")
	case mayBeDropped && slices.ContainsFunc(place, isIgnored):
		return errors.New("no caller is sure to take it, or all of it, so the optimiser may not compute it; " +
			`build with less optimisation, or give retval a type, such as "s32", to see the register anyway`)
	}
	return nil
}

// setsResult reports false if the function's code is sure to leave the result
// register alone. Where that also holds an argument, this proves nothing.
func (s *Scope) setsResult() bool {
	c := s.convention()
	body, err := s.sym.Binary.Code().FunctionAt(s.entry.Address)
	return err != nil || slices.Contains(c.Arguments, c.Results[0]) || effects.Writes(c.Arch, body, c.Name(c.Results[0]))
}

// mayBeRewrittenByLLVM reports whether LLVM optimised the function and may have known
// all of its callers. It then changes what is passed and returned, under the same name.
func (s *Scope) mayBeRewrittenByLLVM(f *dwarfinfo.Function) bool {
	if !byLLVM(f) || !s.sym.Binary.LinkageAt(f.Entry).Local {
		return false
	}
	unoptimised, err := f.Unoptimised()
	return err != nil || !unoptimised
}

// taking asks whether anything takes what functions return in one register.
type taking struct {
	*Scope
	number int // the register's
	// asked holds the functions that the question has come through.
	asked map[uint64]bool
}

// isTaken reports whether a caller may use the result of the local function at entry.
func (s *taking) isTaken(entry uint64) bool {
	if s.asked[entry] {
		return false
	}
	s.asked[entry] = true
	callers := s.sym.Binary.Code().Callers(entry)
	// With no direct caller it is called through a pointer, and so keeps to the convention.
	return len(callers) == 0 || slices.ContainsFunc(callers, func(caller code.Caller) bool {
		c := s.convention()
		fate := effects.Fate{Returned: true} // by a tail jump
		if caller.Kind == code.Call {
			fate = effects.FateAfter(c.Arch, caller.In, caller.Inst, c.Name(s.number))
		}
		return fate.Read || slices.ContainsFunc(fate.HandedTo, s.takesResultRegister) ||
			fate.Returned && s.passesResultOn(caller.In.Entry)
	})
}

// takesResultRegister reports whether a call is seen to take an argument in the register
// that results come back in.
func (s *taking) takesResultRegister(call code.Inst) bool {
	c := s.convention()
	if !slices.Contains(c.Arguments, s.number) {
		return false
	}
	callee, err := s.sym.Binary.Code().FunctionAt(call.Target)
	return err == nil && effects.Inputs(c.Arch, callee, []string{c.Name(s.number)})[0]&effects.Read != 0
}

// passesResultOn reports whether anything takes what the function at entry leaves
// in the result register.
func (s *taking) passesResultOn(entry uint64) bool {
	if data, err := s.sym.Binary.DWARF(); err == nil {
		if f, err := data.FunctionAt(entry); err == nil && f.Typed() {
			if results, err := f.Results(); err == nil && len(results) == 0 {
				return false
			}
		}
	}
	return !s.sym.Binary.LinkageAt(entry).Local || s.isTaken(entry)
}
