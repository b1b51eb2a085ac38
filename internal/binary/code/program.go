// Package code analyses x86-64 and arm64 machine code: where a function's
// instructions begin, how it loops and returns, what it calls and who calls it.
package code

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Program is the code of one file. It is safe for concurrent use.
type Program struct {
	file   *elffile.File
	frames *cfi.Table
	parts  PartsFunc
	decode func(text []byte, addr uint64) (Inst, bool)
	hasGo  func() bool
	links  func() []link
	routes func() []route
	small  func() []*Function

	// recent spares the several questions about one function a decoding each.
	recent [64]atomic.Pointer[Function]
	stubs  sync.Map // from the address of a call's target to its stub
}

// PartsFunc gives the parts of the function whose symbol holds an address, the main
// one first, or nil if there is no such symbol.
type PartsFunc func(addr uint64) []Range

// New returns the code of file, and reads nothing yet.
func New(file *elffile.File, frames *cfi.Table, parts PartsFunc) *Program {
	p := &Program{file: file, frames: frames, parts: parts, decode: decodeX86}
	if file.Arch == elffile.ARM64 {
		p.decode = p.decodeARM64
	}
	p.hasGo = sync.OnceValue(func() bool { return hasGo(file) })
	p.links, p.routes = sync.OnceValue(p.findLinks), sync.OnceValue(p.findRoutes)
	p.small = sync.OnceValue(p.smallFile)
	return p
}

// Bounds returns the parts of the function that holds addr, the main one
// first: those of its symbol, or else of its call frame information.
func (p *Program) Bounds(addr uint64) []Range {
	if parts := p.parts(addr); within(parts, addr) {
		return parts
	}
	if start, end, ok := p.frames.Bounds(addr); ok {
		return []Range{{start, end}}
	}
	return nil
}

func within(parts []Range, addr uint64) bool {
	return slices.ContainsFunc(parts, func(part Range) bool { return part.Contains(addr) })
}

// IsEntry reports whether a function may begin at addr: nothing that is known
// of the code there speaks against it.
func (p *Program) IsEntry(addr uint64) bool {
	if !p.file.IsCode(addr) {
		return false
	}
	if parts := p.Bounds(addr); len(parts) > 0 {
		// Without symbols, the cold part of a function looks like another.
		row, described := p.frames.RowAt(addr)
		return parts[0].Start == addr && (!described || row.CFA == cfi.ConventionOf(p.file.Arch).Entry)
	}
	if p.file.Arch != elffile.ARM64 {
		return true // there is no reading x86-64 code backwards
	}
	before, err := p.InstAt(addr - arm64Length)
	return err != nil || before.Kind != Plain || before.has(padding)
}

// ErrNoBounds says that nothing tells where a function begins and ends.
var ErrNoBounds = errors.New("neither a symbol nor call frame information says where the function ends")

// InstAt decodes the one instruction at addr, which the caller knows to be the
// start of one.
func (p *Program) InstAt(addr uint64) (Inst, error) {
	text, err := p.file.Bytes(addr, uint64(len(x86Window{})))
	if err != nil {
		return Inst{}, err
	}
	inst, ok := p.decode(text, addr)
	if !ok {
		return Inst{}, undecodable(addr)
	}
	return inst, nil
}

func undecodable(addr uint64) error {
	return fmt.Errorf("the instruction at address %#x cannot be decoded", addr)
}
