package symbols

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/names"
)

// At returns the Symbol for a file offset, which must lie in executable code.
func (l *Library) At(file string, offset uint64) (_ *Symbol, err error) {
	b, err := l.Open(file, "")
	if err != nil {
		return nil, err
	}
	defer b.File.Guard(&err)()
	addr, loaded := b.File.AddressOf(offset)
	if !loaded || !b.File.IsCode(addr) {
		return nil, b.notCode(offset)
	}
	c := b.known.Load()
	name, entry := fmt.Sprintf("%s+%#x", filepath.Base(b.File.Path), offset), Entry{Address: addr}
	if k, main := c.holder(addr); k != nil && addr == main.Start {
		name, entry.Name = k.name.Short(), k.name
	} else if k != nil && main.Contains(addr) {
		name = fmt.Sprintf("%s+%#x", k.name.Short(), addr-main.Start)
	}
	s := c.newSymbol(Place, name, []Entry{c.entry(entry)})
	s.spelling = fmt.Sprintf("%s@%#x", name, offset)
	return s, nil
}

// labelledOffset recognises the label that stacks give a function without a name: its file's, and its offset.
func (b *Binary) labelledOffset(name string) (uint64, bool) {
	digits, isLabel := strings.CutPrefix(strings.TrimSpace(name), filepath.Base(b.File.Path)+"+0x")
	offset, err := strconv.ParseUint(digits, 16, 64)
	return offset, isLabel && err == nil
}

func (b *Binary) functionAtOffset(label string, offset uint64) (*Symbol, error) {
	addr, loaded := b.File.AddressOf(offset)
	if !loaded || !b.File.IsCode(addr) {
		return nil, b.notCode(offset)
	}
	if len(b.program.Bounds(addr)) == 0 || !b.program.IsEntry(addr) {
		return nil, fmt.Errorf("no function is known to begin at %s; at() probes any instruction", label)
	}
	c, entry := b.known.Load(), Entry{Address: addr}
	if k, _ := c.holder(addr); k != nil {
		entry.Name = k.name
	}
	return c.newSymbol(Function, strings.TrimSpace(label), []Entry{c.entry(entry)}), nil
}

func (b *Binary) notCode(offset uint64) error {
	where := "outside its executable segments"
	if addr, ok := b.File.AddressOf(offset); offset >= uint64(b.File.ID.Size) {
		where = fmt.Sprintf("past the end of the file, at %#x", b.File.ID.Size)
	} else if section, found := b.File.SectionAt(addr); ok && found {
		where = "in " + section.Name
	}
	advice := "take the offset from resolve(file, name).offset, for this very build"
	if meant, ok := b.File.OffsetOf(offset); ok && b.File.IsCode(offset) {
		advice = fmt.Sprintf("if that is an address, as nm prints, its file offset is %#x", meant)
	}
	return fmt.Errorf("offset %#x of %s is not in executable code: it is %s; %s", offset, b.File.Path, where, advice)
}

// cutLine recognises file:line.
func cutLine(name string) (file string, line int, ok bool) {
	name = strings.TrimSpace(name)
	colon := strings.LastIndexByte(name, ':')
	if colon <= 0 || name[colon-1] == ':' {
		return "", 0, false
	}
	line, err := strconv.Atoi(name[colon+1:])
	return name[:colon], line, err == nil
}

// resolveLine returns the function that a line begins, or else the line itself.
func (c *catalog) resolveLine(file string, line int, inlined bool) (*Symbol, error) {
	name := fmt.Sprintf("%s:%d", file, line)
	places, err := c.dwarf.AddressesOfLine(file, line)
	if err != nil && !errors.Is(err, dwarfinfo.ErrNotFound) {
		return nil, err
	}
	places = slices.DeleteFunc(places, func(p dwarfinfo.LinePlace) bool { return !c.File.IsCode(p.Address) })
	files := partition(places, func(_ int, p dwarfinfo.LinePlace) string { return filepath.Clean(p.File) })
	switch len(files) {
	case 0:
		return nil, fmt.Errorf("%s has no code for %s or any later line; "+
			"check the file's name and the line, and that it was built with -g", c.File.Path, name)
	case 1:
	default:
		var choices []string
		for _, inFile := range files {
			choices = append(choices, fmt.Sprintf("%s:%d", inFile[0].File, line))
		}
		return nil, c.ambiguous(name, choices)
	}
	if f := beginningAt(places, line); f != nil {
		return c.resolveDescribed(f, inlined)
	}
	if next := places[0].Line; next != line {
		return nil, fmt.Errorf("%s has no code in %s; the next line that has is %s:%d", name, c.File.Path, file, next)
	}
	var entries []Entry
	exact := true
	for _, instance := range places {
		copies, sure := c.copiesOfLine(instance)
		exact = exact && sure
		for _, p := range copies {
			entries = append(entries, c.entry(Entry{Address: p.Address, Line: &p}))
		}
	}
	if !exact {
		c.library.warn("the optimiser has repeated or scattered the code of %s, so its hits may not be one for each run; "+
			"probe a function, or build with less optimisation", name)
	}
	return c.newSymbol(Place, name, entries), nil
}

// beginningAt returns the function that the line is the heading of, or nil.
func beginningAt(places []dwarfinfo.LinePlace, line int) *dwarfinfo.Function {
	for _, p := range places {
		if p.Function == nil {
			continue
		}
		declared := positionOf(p.Function)
		if declared.File != filepath.Clean(p.File) {
			continue
		}
		// A heading can take several lines, of which only the last has code.
		if declared.Line == line || declared.Line < line && line < p.Line && p.Address == p.Function.Entry {
			return p.Function
		}
	}
	return nil
}

// resolveDescribed returns the Symbol of a function that was found in DWARF.
func (c *catalog) resolveDescribed(f *dwarfinfo.Function, inlined bool) (*Symbol, error) {
	n := nameOf(f)
	if k, _ := c.holder(f.Entry); !f.Inlined && k != nil {
		n = k.name
	}
	q := names.ParseQuery(n.Generic())
	functions, err := c.namesakes(q, inlined)
	if err != nil {
		return nil, err
	}
	wanted := definitionOf(f, positionOf(f))
	found := c.positions(functions)[wanted]
	for _, other := range functions {
		if found == nil && slices.ContainsFunc(other.copies, func(i inlinedCopy) bool { return i.key() == wanted }) {
			found = other
		}
	}
	if found == nil {
		return nil, c.onlyInlined(n.Short(), "")
	}
	return c.symbolFor(q, found)
}
