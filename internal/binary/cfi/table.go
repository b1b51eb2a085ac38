// Package cfi reads call frame information, from .eh_frame and .debug_frame:
// where each function begins and ends, and how to find its caller's registers
// from any of its instructions.
//
// Damaged information reads as missing. Every user has a way on without it,
// such as a stack that says it was cut short.
package cfi

import (
	"iter"
	"sync"

	"probesh/internal/binary/elffile"
)

// Table is the call frame information of one file. It is safe for concurrent use.
type Table struct {
	file *elffile.File
	// Each source is opened only when those before it lack an address.
	runtime, own, separate func() *section
}

// New returns the table of file, and reads nothing yet. debug returns its
// separate debug file or nil, and is called only for an address that the file
// itself does not describe.
func New(file *elffile.File, debug func() *elffile.File) *Table {
	return &Table{
		file:     file,
		runtime:  sync.OnceValue(func() *section { return openEHFrame(file) }),
		own:      sync.OnceValue(func() *section { return openDebugFrame(file) }),
		separate: sync.OnceValue(func() *section { return openDebugFrame(debug()) }),
	}
}

// Bounds returns the addresses of the function, or the part of one, that holds addr.
func (t *Table) Bounds(addr uint64) (start, end uint64, ok bool) {
	t.withEntry(addr, func(f *fde) { start, end, ok = f.start, f.end, true }, t.runtime, t.own, t.separate)
	return start, end, ok
}

// InEHFrame reports whether the information that a program's own unwinder
// reads covers addr. It covers C, C++ and Rust, and never Go.
func (t *Table) InEHFrame(addr uint64) (found bool) {
	t.withEntry(addr, func(*fde) { found = true }, t.runtime)
	return found
}

// RowAt returns the rules that hold just before the instruction at addr runs.
func (t *Table) RowAt(addr uint64) (Row, bool) {
	for row := range t.Rows(addr) {
		if row.Start <= addr && addr < row.End {
			return *row, true
		}
	}
	return Row{}, false
}

// Rows yields, in order, the rows of the function that holds addr. The Row is
// reused from one to the next.
func (t *Table) Rows(addr uint64) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		t.withEntry(addr, func(f *fde) { f.rows(yield) }, t.runtime, t.own, t.separate)
	}
}

// withEntry passes the first description of addr to use, which may read the mapping.
func (t *Table) withEntry(addr uint64, use func(*fde), sources ...func() *section) {
	var truncated error
	defer t.file.Guard(&truncated)()
	for _, source := range sources {
		if f, ok := source().find(addr); ok {
			use(&f)
			return
		}
	}
}
