package dwarfinfo

import (
	"debug/dwarf"
	"math"
	"slices"
)

// GCC duplicates the start of an inlined copy when it threads a jump through it, or unrolls a
// loop around it. The copy's entry then names only one of the duplicates. The line table has
// them all: each begins with a statement at the place where the function's name is declared.

// withRepeats adds a Function for each further start of the copies.
func withRepeats(copies []*Function) []*Function {
	type family struct {
		host die
		declaration
	}
	byDIE, seen := map[die]*Function{}, map[family]bool{}
	for _, f := range copies {
		byDIE[f.die] = f
	}
	for _, f := range copies {
		key := family{f.Host.die, f.die.declaration()}
		if seen[key] || !f.ByGCC() || !f.die.attr(attrGNUEntryView).present() {
			continue
		}
		seen[key] = true
		alike := f.Host.die.copiesDeclaredAt(key.declaration)
		for _, start := range f.Host.startsOf(key.declaration) {
			isKnown := func(e die) bool { return e.entry(e.ranges()) == start.Address }
			if owner := byDIE[nearest(alike, start.Address)]; owner != nil && !slices.ContainsFunc(alike, isKnown) {
				repeat := *owner
				repeat.Entry, repeat.repeat = start.Address, &start
				copies = append(copies, &repeat)
			}
		}
	}
	return copies
}

// declaration is where a function's name stands in the source.
type declaration struct {
	Position
	column uint64
}

func (e die) declaration() declaration {
	return declaration{e.declaredAt(), e.inherited(dwarf.AttrDeclColumn).number}
}

// copiesDeclaredAt returns a host's copies of all the functions that share a declaration, as the
// instances of a template do.
func (e die) copiesDeclaredAt(at declaration) (copies []die) {
	for inner := range e.descendants(everywhere) {
		if inner.tag() == dwarf.TagInlinedSubroutine && inner.declaration() == at {
			copies = append(copies, inner)
		}
	}
	return copies
}

// startsOf returns where the host begins to run a function that is inlined in it.
//
// In a function that a macro or the compiler wrote, every statement is at the declaration. So there
// are none unless each is followed by one that comes later in the same file.
func (f *Function) startsOf(at declaration) (starts []Point) {
	table := f.die.unit.lineTable()
	for _, part := range f.Ranges {
		var previous *row
		for _, r := range f.die.unit.rowsAt(part.Low) {
			if !r.statement || !part.Contains(r.address) {
				continue
			}
			isLater := int(r.line) > at.Line || int(r.line) == at.Line && uint64(r.column) > at.column
			if previous != nil && (previous.file != r.file || !isLater) {
				return nil
			}
			if previous != nil {
				starts = append(starts, Point{previous.address, uint64(previous.view)})
			}
			previous = nil
			if int(r.line) == at.Line && uint64(r.column) == at.column && table.fileName(uint64(r.file)) == at.File {
				previous = &r
			}
		}
	}
	return starts
}

// nearest returns the copy whose code is at addr, or else comes soonest after it.
func nearest(copies []die, addr uint64) (found die) {
	least := uint64(math.MaxUint64)
	for _, e := range copies {
		for _, r := range e.ranges() {
			if distance := max(r.Low, addr) - addr; addr < r.High && distance < least {
				found, least = e, distance
			}
		}
	}
	return found
}
