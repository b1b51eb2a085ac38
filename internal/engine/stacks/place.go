package stacks

import (
	"strings"
	"sync"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

// place is all that a stack needs of one address in some code.
type place struct {
	// entry names it, without an Address. That reads symbols and DWARF, so it
	// waits until the trace is read, and is safe for concurrent use.
	entry func() trace.StackEntry
	way
}

// newPlace describes an offset in a file. afterCall says that it is a return
// address, which may already belong to the next line or function.
func newPlace(mod *module, offset uint64, afterCall bool) *place {
	nameless := trace.StackEntry{File: mod.path, Offset: offset}
	p := &place{entry: func() trace.StackEntry { return nameless }}
	if mod.binary == nil {
		return p
	}
	at := spot{Binary: mod.binary, afterCall: afterCall}
	if afterCall {
		offset--
	}
	var inFile bool
	if at.addr, inFile = mod.binary.File.AddressOf(offset); !inFile {
		return p
	}
	p.way = at.way()
	if p.isSignal() && afterCall {
		at.addr++ // nothing called the code that ends a signal handler
	}
	p.entry = sync.OnceValue(func() trace.StackEntry { return named(nameless, mod.withNames(), at.addr) })
	return p
}

// named describes the code at addr. The line table gives the line in the innermost function,
// and each inlined call the line in the function around it.
func named(entry trace.StackEntry, binary *symbols.Binary, addr uint64) trace.StackEntry {
	if (spot{Binary: binary, addr: addr}).isInJSCInterpreter() {
		entry.Function, entry.Code = "[JavaScript interpreter]", trace.ScriptCode
		return entry
	}
	if function, ok := binary.FunctionAt(addr); ok {
		entry.Function = function.Name
		if strings.TrimSuffix(function.Name, ".abi0") == goStandIn {
			return trace.StackEntry{Function: "[C code]", File: entry.File, Offset: entry.Offset}
		}
	} else if stub := stubName(binary, addr); stub != "" {
		entry.Function = stub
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

// OwnSource returns the line of the code at addr or, where that was inlined from a system
// header, the user's own line. It is empty if none is known.
func OwnSource(binary *symbols.Binary, addr uint64) string {
	entry := named(trace.StackEntry{File: binary.File.Path}, binary, addr)
	return entry.OwnLine().Source
}

// stubName names the entry of the procedure linkage table that holds addr, if one does.
func stubName(binary *symbols.Binary, addr uint64) string {
	const alignment, longest = 8, 24
	section, ok := binary.File.SectionAt(addr)
	if !ok || !strings.HasPrefix(section.Name, ".plt") {
		return ""
	}
	for start := addr &^ (alignment - 1); addr-start < longest && section.Contains(start); start -= alignment {
		if binary.Code().ImportAt(start) != "" {
			return binary.CodeName(start) + "@plt"
		}
	}
	return ""
}

func sourceOf(position dwarfinfo.Position) string {
	if position.Line == 0 {
		return ""
	}
	return position.String()
}
