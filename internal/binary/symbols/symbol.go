package symbols

import (
	"errors"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/names"
)

// Kind is what a Symbol stands for.
type Kind uint8

// The kinds of Symbol.
const (
	Function Kind = iota // a source function, by its entries
	Place                // an offset, a source line or a label, to be probed exactly there
	Marker               // a static marker
)

// Symbol is something to probe in one file.
type Symbol struct {
	Binary *Binary
	Kind   Kind
	// Name is qualified, and has no signature. Mangled is the linker's name, if there is one.
	Name, Mangled string
	// Offset, Address and Size are those of the main entry, which is the first.
	Offset, Address, Size uint64
	Entries               []Entry

	// Call is set for a Place that is one of a function's calls.
	Call *CallSite
	// End is set for a pair, whose spans last until the thread next reaches it.
	End *Symbol

	spelling string
	// split says that the compiler split the function, in order to inline its start.
	split bool
	// unchecked is its function, unless the user has been told what shares its code.
	unchecked *function
	// folded is why it cannot be armed, if that check has found a reason.
	folded error
}

// Entry is one site of a Symbol.
type Entry struct {
	Address, Offset uint64
	// Size is that of the function that starts here, or 0.
	Size uint64
	// Name is that of the function that starts here, or nil.
	Name *names.Name
	// Inlined marks the start of an inlined copy, which Copy describes.
	Inlined bool
	Copy    *dwarfinfo.Function
	// Line is set at the start of a source line.
	Line *dwarfinfo.LinePlace
	// Reentered says that some calls pass another of the Symbol's entries and
	// then jump to this one, with the same frame.
	Reentered bool
	// Semaphore is the file offset of a marker's counter, or 0, and MarkerArgs
	// is its note's description of its arguments: "-4@%edi 8@%rax".
	Semaphore  uint64
	MarkerArgs string
}

// Param is a parameter that the source declares, so `this` is not one.
type Param struct {
	Name string // empty if it is not known
	Type string
}

func (p Param) String() string { return strings.TrimSpace(p.Type + " " + p.Name) }

// Identity is equal for Symbols that stand for the same sites.
type Identity struct {
	file   elffile.Identity
	kind   Kind
	offset uint64
	sites  int
	isCall bool
	// end is the offset of a pair's end.
	end uint64
}

// Identity returns what to compare Symbols by.
func (s *Symbol) Identity() Identity {
	id := Identity{file: s.Binary.File.ID, kind: s.Kind, offset: s.Offset, sites: len(s.Entries), isCall: s.Call != nil}
	if s.End != nil {
		id.end = s.End.Offset
	}
	return id
}

func (c *catalog) newSymbol(kind Kind, name string, entries []Entry) *Symbol {
	main := entries[0]
	s := &Symbol{
		Binary: c.Binary, Kind: kind, Name: name,
		Offset: main.Offset, Address: main.Address, Size: main.Size, Entries: entries, spelling: name,
	}
	if main.Name != nil {
		s.Mangled = main.Name.Symbol
		if len(entries) > 1 && main.Name.Clone {
			s.Mangled = main.Name.Base // the clone's own name would resolve to the clone alone
		}
	}
	return s
}

// symbolOf returns the Symbol of f, or nil if only fragments of it have symbols.
func (c *catalog) symbolOf(f *function, generic bool) (*Symbol, error) {
	whole := *f
	if len(f.symbols) > 0 && !f.symbols[0].name.Clone {
		whole.symbols = slices.Concat(f.symbols, c.aliasClones(f.symbols[0]))
	}
	entries, err := c.entriesOf(&whole)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	name := f.name().Short()
	if generic || f.hasInstances() {
		name = f.name().Generic()
	}
	s := c.newSymbol(Function, name, entries)
	s.spelling, s.unchecked = f.spelling(), f
	s.split = slices.ContainsFunc(f.symbols, func(k *candidate) bool { return k.name.Part })
	return s, nil
}

// Spelling returns a name that resolves to this Symbol and no other: Name, with
// its signature and, if others share that, its source file or offset.
func (s *Symbol) Spelling() string { return s.spelling }

// describe returns what DWARF says of the function at the main entry.
func (s *Symbol) describe() (*dwarfinfo.Function, error) {
	if main := s.Entries[0]; main.Inlined {
		return main.Copy, nil
	}
	data, err := s.Binary.DWARF()
	if err != nil {
		return nil, err
	}
	return describe(data, s.Address, s.Entries[0].Name)
}

// isAbsence tells debug information that is not there from some that is damaged.
func isAbsence(err error) bool {
	return errors.Is(err, ErrNoDWARF) || errors.Is(err, dwarfinfo.ErrNotFound) || errors.Is(err, dwarfinfo.ErrSplit)
}

// Source returns the line that defines the function, or that of a place. Its
// Line is 0 if that is not known.
func (s *Symbol) Source() (dwarfinfo.Position, error) {
	if line := s.Entries[0].Line; line != nil {
		return line.Position, nil
	}
	f, err := s.describe()
	if err != nil && !isAbsence(err) {
		return dwarfinfo.Position{}, err
	}
	if position := positionOf(f); s.Kind == Function && position.Line > 0 {
		return position, nil
	}
	position, _ := s.Binary.LineAt(s.Address)
	return position, nil
}

// Params returns the function's parameters, from DWARF or else from its
// signature. It returns none if neither tells.
func (s *Symbol) Params() ([]Param, error) {
	main := s.Entries[0]
	if main.Name == nil {
		return nil, nil
	}
	params, typed, err := s.declaredParams()
	if typed || err != nil && !isAbsence(err) {
		return params, err
	}
	types, _ := main.Name.Params()
	for _, spelled := range types {
		if spelled != "..." {
			params = append(params, Param{Type: spelled})
		}
	}
	return params, nil
}

func (s *Symbol) declaredParams() (params []Param, typed bool, err error) {
	f, err := s.describe()
	if err != nil || !f.Typed() {
		return nil, false, err
	}
	variables, err := f.Params()
	for _, v := range variables {
		if !v.Artificial {
			params = append(params, Param{v.Name, v.Type.String()})
		}
	}
	return params, err == nil, err
}

// HasInlinedCopies reports whether some calls are known to bypass the entries,
// as the compiler inlined them. It reads only the function's own unit.
func (s *Symbol) HasInlinedCopies() bool {
	if s.Kind != Function || slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.Inlined }) {
		return false
	}
	if f := s.Binary.known.Load().described(s.Address, s.Entries[0].Name); f != nil {
		inlined, _ := f.HasInlinedCopies() // damaged DWARF shows none
		return inlined
	}
	return s.split
}
