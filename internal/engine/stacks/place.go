package stacks

import (
	"errors"
	"strings"
	"sync"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

// place is all that a stack needs of one address in some code.
type place struct {
	// entry names it, without an Address. That reads symbols and DWARF, so it
	// waits until the trace is read, and is safe for concurrent use.
	entry func() trace.StackEntry
	// The way to the caller: rules, or else the frame pointer if it is linked.
	// With neither, the stack ends as end says.
	rules  *rules
	linked bool
	end    outcome
}

func (p *place) step(f *frame) (uint64, outcome) {
	switch {
	case p.rules != nil:
		return f.stepByRules(p.rules)
	case p.linked:
		return f.stepByFramePointer()
	}
	return 0, p.end
}

// outsideFiles returns the place for code that no file holds. The kernel's own
// code keeps frame pointers, as does most that is generated.
func outsideFiles(entry trace.StackEntry) *place {
	return &place{entry: func() trace.StackEntry { return entry }, linked: true}
}

// newPlace finds the way to the caller from an offset in a file. afterCall says
// that it is a return address, which may already belong to the next line or function.
func newPlace(mod *module, offset uint64, afterCall bool) *place {
	nameless := trace.StackEntry{File: mod.path, Offset: offset}
	p := &place{entry: func() trace.StackEntry { return nameless }, end: lost}
	if mod.binary == nil {
		return p
	}
	if afterCall {
		offset--
	}
	addr, ok := mod.binary.File.AddressOf(offset)
	if !ok {
		return p
	}
	row, described := mod.binary.Frames().RowAt(addr)
	if described && row.Signal && afterCall {
		addr++ // nothing called the code that ends a signal handler
	}
	p.entry = sync.OnceValue(func() trace.StackEntry { return named(nameless, mod.withNames(), addr) })
	switch end, ends := goBoundary(mod.binary, addr); {
	case ends:
		p.end = end
	case described:
		p.rules = rulesOf(&row)
	default:
		p.inferLinkage(mod.binary, addr, afterCall)
	}
	return p
}

// named describes the code at addr. The line table gives the line in the innermost function,
// and each inlined call the line in the function around it.
func named(entry trace.StackEntry, binary *symbols.Binary, addr uint64) trace.StackEntry {
	if function, ok := binary.FunctionAt(addr); ok {
		entry.Function = function.Name
	} else if start, _, ok := binary.Frames().Bounds(addr); ok {
		entry.Start, _ = binary.File.OffsetOf(start)
	}
	position, _ := binary.LineAt(addr)
	for _, call := range binary.InlinedAt(addr) {
		entry.Inlined = append(entry.Inlined, trace.Inlined{Function: call.Function, Source: sourceOf(position)})
		position = call.From
	}
	entry.Source = sourceOf(position)
	return entry
}

func sourceOf(position dwarfinfo.Position) string {
	if position.Line == 0 {
		return ""
	}
	return position.String()
}

// goBoundary says how a stack ends at the Go runtime's functions that begin
// one or switch to another.
func goBoundary(binary *symbols.Binary, addr uint64) (outcome, bool) {
	if !binary.Code().IsGo(addr) {
		return stepped, false
	}
	function, _ := binary.FunctionAt(addr)
	switch strings.TrimSuffix(function.Name, ".abi0") {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go":
		return outermost, true
	case "runtime.systemstack", "runtime.mcall", "runtime.morestack", "runtime.asmcgocall", "runtime.cgocallback",
		"runtime.sigtramp":
		return lost, true
	}
	return stepped, false
}

// inferLinkage reads the way to the caller from the code, which has no rules.
// Following a frame pointer that the function did not set would skip a caller.
func (p *place) inferLinkage(binary *symbols.Binary, addr uint64, afterCall bool) {
	arch := binary.File.Arch
	f, err := binary.Code().FunctionAt(addr)
	switch {
	case errors.Is(err, code.ErrNoBounds):
		// On arm64 it is the convention that a function which calls keeps one.
		p.linked = afterCall && arch == elffile.ARM64
	case err != nil:
	case f.Contains(binary.File.Entry) && afterCall:
		p.end = outermost
	case f.LinkageAt(addr) == code.Linked:
		p.linked = true
	case f.LinkageAt(addr) == code.Untouched:
		p.rules = entryRules(arch)
	}
}
