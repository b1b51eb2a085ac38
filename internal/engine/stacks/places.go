package stacks

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

// place is all that a stack needs of one address in a file.
type place struct {
	entry trace.StackEntry
	// The way to the caller: rules, or else the frame pointer if it is linked.
	// With neither, the stack ends as end says.
	rules  *cfi.Row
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

// modules holds the files that stacks have passed through.
type modules struct {
	library   *symbols.Library
	preferred []*symbols.Binary
	byFile    map[fileKey]*module
}

type fileKey struct {
	path  string
	inode uint64
}

// module is one mapped file.
type module struct {
	binary *symbols.Binary // nil if the file cannot be read
	places map[placeKey]*place
}

type placeKey struct {
	offset    uint64
	afterCall bool
}

func (m *modules) prefer(binary *symbols.Binary) {
	if !slices.Contains(m.preferred, binary) {
		m.preferred = append(m.preferred, binary)
		clear(m.byFile)
	}
}

// placeAt describes an address in a mapping. afterCall says that it is a
// return address, which may already belong to the next line or function.
func (m *modules) placeAt(mapping Mapping, pc uint64, afterCall bool) *place {
	if !mapping.isFile() {
		// The kernel's own code keeps frame pointers, as do most that are generated.
		return &place{entry: trace.StackEntry{File: mapping.Path}, linked: true}
	}
	file := fileKey{mapping.Path, mapping.Inode}
	mod := m.byFile[file]
	if mod == nil {
		mod = &module{binary: m.open(file), places: map[placeKey]*place{}}
		m.byFile[file] = mod
	}
	key := placeKey{pc - mapping.Start + mapping.Offset, afterCall}
	found := mod.places[key]
	if found == nil {
		found = &place{entry: trace.StackEntry{File: mapping.Path, Offset: key.offset}, end: lost}
		if mod.binary != nil {
			found.describe(mod.binary, afterCall)
		}
		mod.places[key] = found
	}
	return found
}

// open returns the very file that was mapped, or nil: one that has replaced it
// would give wrong names.
func (m *modules) open(file fileKey) *symbols.Binary {
	for _, binary := range slices.Backward(m.preferred) {
		if binary.File.ID.Inode == file.inode && filepath.Base(binary.File.Path) == filepath.Base(file.path) {
			return binary
		}
	}
	binary, err := m.library.Open(file.path, "")
	if err != nil || binary.File.ID.Inode != file.inode {
		return nil
	}
	return binary
}

func (p *place) describe(binary *symbols.Binary, afterCall bool) {
	offset := p.entry.Offset
	if afterCall {
		offset--
	}
	addr, ok := binary.File.AddressOf(offset)
	if !ok {
		return
	}
	row, described := binary.Frames().RowAt(addr)
	if described && row.Signal && afterCall {
		addr++ // nothing called the code that ends a signal handler
	}
	if function, ok := binary.FunctionAt(addr); ok {
		p.entry.Function = function.Name
	}
	if position, ok := binary.LineAt(addr); ok {
		p.entry.Source = position.String()
	}
	switch end, ends := goBoundary(p.entry.Function); {
	case ends && binary.Code().IsGo(addr):
		p.end = end
	case described:
		p.rules = &row
	default:
		p.inferLinkage(binary, addr, afterCall)
	}
}

// goBoundary says how a stack ends at the Go runtime's functions that begin
// one or switch to another.
func goBoundary(function string) (outcome, bool) {
	switch strings.TrimSuffix(function, ".abi0") {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go":
		return outermost, true
	case "runtime.systemstack", "runtime.mcall", "runtime.morestack", "runtime.asmcgocall", "runtime.cgocallback", "runtime.sigtramp":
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
