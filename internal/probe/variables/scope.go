// Package variables works out where the values that a probe asks for are at the
// probed instruction, and how the kernel can fetch them. What it cannot place
// for certain is an error.
package variables

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/names"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// Scope is what can be seen from one entry of a symbol. It loads debug
// information only when an expression needs it.
type Scope struct {
	// Address is that of the instruction before which values are read.
	Address uint64
	// Warnings tell of what had to be assumed.
	Warnings []string
	// Saves are the numbers that the entry keeps for the values read at the return.
	Saves []probe.Fetch

	// value gathers the steps of the expression that is being read, and atReturn says when it is.
	value    Value
	atReturn bool

	sym   *symbols.Symbol
	entry symbols.Entry

	described   *dwarfinfo.Function
	describeErr error
	// borrowed says that the description is that of the function for which this
	// entry is a thunk, so that only its types apply.
	borrowed bool
}

// At returns the scope at one of a symbol's entries.
func At(sym *symbols.Symbol, entry symbols.Entry) *Scope {
	return &Scope{Address: entry.Address, sym: sym, entry: entry}
}

func (s *Scope) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

// IsMarker reports whether the scope is at a static marker, whose arguments
// arg0, arg1 and so on then mean.
func (s *Scope) IsMarker() bool { return s.sym.Kind == symbols.Marker }

func (s *Scope) isGo() bool { return s.sym.Binary.Code().IsGo(s.Address) }

func (s *Scope) isGoAssembly() bool { return s.sym.Binary.TakesGoStackArguments(s.entry) }

func byLLVM(f *dwarfinfo.Function) bool { return !f.ByGCC() && f.Language != dwarfinfo.Go }

// moved reports whether values are read past the prologue.
func (s *Scope) moved() bool { return s.Address != s.entry.Address }

func (s *Scope) convention() abi.Convention {
	if s.isGo() {
		return abi.Go(s.sym.Binary.File.Arch)
	}
	return abi.System(s.sym.Binary.File.Arch)
}

// name returns that of the linker symbol that is entered, which may be empty.
func (s *Scope) name() *names.Name {
	if s.entry.Name == nil {
		return &names.Name{}
	}
	return s.entry.Name
}

// errUndescribed is wrapped by the error for code that its file's debug
// information says nothing useful about.
var errUndescribed = errors.New("the debug information does not describe this code's variables")

func isUndescribed(err error) bool {
	return errors.Is(err, errUndescribed) || errors.Is(err, symbols.ErrNoDWARF) || errors.Is(err, dwarfinfo.ErrSplit)
}

// function returns the function, or the inlined copy, that the scope is in.
func (s *Scope) function() (*dwarfinfo.Function, error) {
	if s.described != nil || s.describeErr != nil {
		return s.described, s.describeErr
	}
	f, err := s.describe(s.entry)
	if main := s.sym.Entries[0]; s.name().Thunk && main.Address != s.entry.Address {
		f, err = s.describe(main)
		s.borrowed = true
	}
	if s.isGoAssembly() && err == nil {
		f, err = nil, fmt.Errorf("%w, as it is Go assembly", errUndescribed)
	}
	if errors.Is(err, dwarfinfo.ErrNotFound) || err == nil && !f.Typed() {
		f, err = nil, fmt.Errorf("%w; build it with -g, which assembly does not heed", errUndescribed)
	}
	s.described, s.describeErr = f, err
	return f, err
}

func (s *Scope) describe(entry symbols.Entry) (*dwarfinfo.Function, error) {
	if entry.Copy != nil {
		return entry.Copy, nil
	}
	if entry.Line != nil && entry.Line.Function != nil {
		return entry.Line.Function, nil
	}
	data, err := s.sym.Binary.DWARF()
	if err != nil {
		return nil, err
	}
	folded, err := data.FunctionsAt(entry.Address)
	if err != nil {
		return nil, err
	}
	f := folded[max(0, slices.IndexFunc(folded, func(f *dwarfinfo.Function) bool {
		return entry.Name != nil && (f.LinkageName == entry.Name.Base || f.Name == entry.Name.Base)
	}))]
	if s.sym.Kind != symbols.Function && f.Entry != entry.Address {
		return data.InnermostAt(entry.Address)
	}
	return f, nil
}

// atCall reports whether the scope stands for the beginning of a call of f.
func (s *Scope) atCall(f *dwarfinfo.Function) bool {
	if line := s.entry.Line; line != nil && line.View > 0 {
		return false
	}
	return s.borrowed || f.Entry == s.entry.Address && (s.sym.Kind == symbols.Function || !f.Inlined)
}
