package stacks

import (
	"path"
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

// way is how to get from a place to its caller.
type way struct {
	by    means
	rules *rules // for byRules, byTrampoline and byCgoCall
}

type means uint8

const (
	byNothing means = iota
	noCaller
	byRules
	byFramePointer
	bySignalFrame
	byTrampoline // one of Python's
	byGoSwitch   // Go has moved to the thread's own stack, and its frame pointer leads back
	byCgoCall    // the same, to call C
)

func wayBy(row *cfi.Row) way { return way{byRules, rulesOf(row)} }

// isSignal says that the caller was interrupted, and made no call.
func (w way) isSignal() bool { return w.by == bySignalFrame || w.rules != nil && w.rules.isSignal }

func (w way) step(f *frame) (uint64, outcome) {
	switch w.by {
	case byRules:
		return f.stepByRules(w.rules)
	case byFramePointer:
		return f.stepByFramePointer()
	case bySignalFrame:
		return f.stepOutOfSignal()
	case byTrampoline:
		return f.stepOutOfTrampoline(w.rules)
	case byGoSwitch:
		return f.stepToGoroutine()
	case byCgoCall:
		return f.stepOutOfCgo(w.rules)
	case noCaller:
		return 0, outermost
	default:
		return 0, lost
	}
}

// spot is an instruction in a file.
type spot struct {
	*symbols.Binary
	// addr is that of the next instruction to run, or with afterCall, within the call before it.
	addr      uint64
	afterCall bool
}

// next returns the address of the next instruction to run.
func (s spot) next() uint64 {
	if s.afterCall {
		return s.addr + 1
	}
	return s.addr
}

func (s spot) function() string {
	function, _ := s.FunctionAt(s.addr)
	return function.Name
}

func (s spot) way() way {
	if s.endsSignalHandler() {
		return way{by: bySignalFrame}
	}
	if s.Code().IsGo(s.addr) {
		return s.wayInGo()
	}
	row, described := s.Frames().RowAt(s.addr)
	if !described {
		return s.wayByCode()
	}
	if s.File.Arch == elffile.ARM64 && !s.afterCall && row.Rules[row.ReturnColumn].Kind != cfi.Undefined {
		row = s.corrected(row)
	}
	// After a frame that gcc has realigned, the rule for the frame pointer outlasts its pop.
	if fp := &row.Rules[cfi.ConventionOf(s.File.Arch).FP]; fp.Kind == cfi.AtExpression && s.isAboutToReturn() {
		*fp = cfi.Rule{}
	}
	return wayBy(&row)
}

func (s spot) isAboutToReturn() bool {
	first, err := s.Code().InstAt(s.addr)
	second, _ := s.Code().InstAt(first.End())
	return err == nil && !s.afterCall && (first.Kind == code.Return || second.Kind == code.Return)
}

// corrected allows for arm64 compilers whose rules hold only at calls: they describe a
// prologue once it is over, and an epilogue not at all.
func (s spot) corrected(row cfi.Row) cfi.Row {
	if epilogue, ok := s.Code().EpilogueAt(s.addr); ok {
		return epilogue
	}
	if row.CFA == cfi.ConventionOf(elffile.ARM64).Entry {
		if out, ok := s.Code().WayOutAt(s.addr, false); ok {
			return out.Row
		}
	}
	return row
}

// wayByCode reads the way from the instructions, for code that has no rules.
// Following a frame pointer that the function did not set would skip a caller.
func (s spot) wayByCode() way {
	isARM64, isGo := s.File.Arch == elffile.ARM64, s.Code().IsGo(s.addr)
	if s.afterCall && s.Code().RunsStraight(s.File.Entry, s.next()) {
		return way{by: noCaller} // a program or its loader begins here
	}
	if s.runsScripts() {
		return way{by: byFramePointer}
	}
	linkage := code.Unlinked
	f, err := s.Code().FunctionAt(s.addr)
	if err == nil {
		linkage = f.LinkageAt(s.addr)
	}
	// Go always keeps a frame pointer, and has many calls that never return.
	prefersLink := linkage == code.Linked && isGo
	if prefersLink && s.afterCall {
		return way{by: byFramePointer}
	}
	out, found := s.Code().WayOutAt(s.next(), s.afterCall)
	switch {
	case found && (!out.PastCall || !prefersLink):
		return wayBy(&out.Row)
	case s.afterCall && s.beginsMuslThread():
		return way{by: noCaller}
	case linkage == code.Linked, err != nil && isARM64 && s.afterCall: // there, a function that calls keeps one
		return way{by: byFramePointer}
	case linkage == code.Untouched:
		return way{byRules, entryRules(s.File.Arch)}
	}
	return way{}
}

// runsScripts recognises the interpreters and helpers of V8 and JavaScriptCore. They are
// assembled like generated code, and many work in the frame of the script's function.
func (s spot) runsScripts() bool {
	name := s.function()
	isStrippedV8 := name == "" && trace.RuntimeOf(s.File.Path) == trace.Node && s.isInText()
	return strings.HasPrefix(name, "Builtins_") || isStrippedV8 || s.isInJSCInterpreter()
}

// isInJSCInterpreter goes by the lack of rules, where there are no symbols.
func (s spot) isInJSCInterpreter() bool {
	name := s.function()
	if trace.RuntimeOf(s.File.Path) != trace.JavaScriptCore || name != "" && !strings.HasPrefix(name, "llint_") &&
		!strings.HasPrefix(name, "op_") && !strings.HasPrefix(name, "jsc_llint_") {
		return false
	}
	return s.isInText() && (name != "" || !s.Frames().InEHFrame(s.addr))
}

// isInText leaves out the linker's stubs.
func (s spot) isInText() bool {
	section, ok := s.File.SectionAt(s.addr)
	return ok && section.Name == ".text"
}

// beginsMuslThread recognises, among functions that never return, those in which musl calls
// main or a thread's function. Without symbols, they are those that call through a pointer.
func (s spot) beginsMuslThread() bool {
	switch s.function() {
	case "libc_start_main_stage2", "__clone", "clone", "start", "start_c11":
		return true
	case "":
		return s.isMusl() && s.followsIndirectCall()
	}
	return false
}

func (s spot) isMusl() bool {
	name := path.Base(s.File.Path)
	return strings.HasPrefix(name, "ld-musl-") || name == "libc.so"
}

func (s spot) followsIndirectCall() bool {
	const longest = 4 // of those through a register, or memory that one points to
	for size := range uint64(longest) {
		inst, err := s.Code().InstAt(s.addr - size)
		if err == nil && inst.Kind == code.IndirectCall && inst.End() == s.next() {
			return true
		}
	}
	return false
}
