package symbols

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
)

// addressIndex finds symbols by address.
type addressIndex struct {
	tables []*table
	items  []addressed // in order of address
	// The parts that the compiler moved out of a function, and the way back.
	cold   map[uint64][]code.Range
	owners map[uint64]uint64
}

// addressed is a row in 16 bytes, free of pointers.
type addressed struct {
	addr         uint64
	table, index uint32
}

func (c *catalog) indexAddresses() *addressIndex {
	x := &addressIndex{tables: c.tables, cold: map[uint64][]code.Range{}, owners: map[uint64]uint64{}}
	for number, t := range c.tables {
		x.items = slices.Grow(x.items, t.Len())
		for i := range t.Len() {
			if c.isCode(row{t, i}) {
				x.items = append(x.items, addressed{t.At(i).Value, uint32(number), uint32(i)})
			}
		}
	}
	slices.SortFunc(x.items, func(a, b addressed) int { return cmp.Compare(a.addr, b.addr) })
	x.joinColdParts(c)
	return x
}

func (x *addressIndex) row(i int) row { return row{x.tables[x.items[i].table], int(x.items[i].index)} }

// first returns the position of the first symbol at or above addr.
func (x *addressIndex) first(addr uint64) int {
	compare := func(item addressed, addr uint64) int { return cmp.Compare(item.addr, addr) }
	at, _ := slices.BinarySearchFunc(x.items, addr, compare)
	return at
}

// at yields the symbols of one address.
func (x *addressIndex) at(addr uint64) iter.Seq[row] {
	return func(yield func(row) bool) {
		for i := x.first(addr); i < len(x.items) && x.items[i].addr == addr && yield(x.row(i)); {
			i++
		}
	}
}

// covering returns the range of the innermost sized symbol that holds addr.
func (x *addressIndex) covering(addr uint64) (code.Range, bool) {
	// Labels and second entries lie within a function, but only so many.
	const lookBack = 64
	last := x.first(addr+1) - 1
	for i := last; i >= 0 && (i > last-lookBack || x.items[i].addr == x.items[i+1].addr); i-- {
		if s := x.row(i).sym(); addr-s.Value < s.Size {
			return code.Range{Start: s.Value, End: s.Value + s.Size}, true
		}
	}
	return code.Range{}, false
}

func (x *addressIndex) joinColdParts(c *catalog) {
	parts := map[string][]row{}
	for r := range c.rows(".cold") {
		if owner, ok := names.ColdOwner(r.Name(r.index)); ok && c.isCode(r) && !c.golang.Covers(r.sym().Value) {
			parts[owner] = append(parts[owner], r)
		}
	}
	if len(parts) == 0 {
		return
	}
	owners := map[row]row{}
	for r := range c.rows() {
		for _, part := range parts[r.peek()] {
			// Static functions may share the name; a part's own is in its object file.
			_, taken := owners[part]
			if r.table == part.table && r.unit() == part.unit() || !taken && r.unit() == (unit{}) && c.isCode(r) {
				owners[part] = r
			}
		}
	}
	for part, owner := range owners {
		start, s := owner.sym().Value, part.sym()
		if _, seen := x.owners[s.Value]; !seen {
			x.owners[s.Value] = start
			x.cold[start] = append(x.cold[start], code.Range{Start: s.Value, End: s.Value + s.Size})
			slices.SortFunc(x.cold[start], func(a, b code.Range) int { return cmp.Compare(a.Start, b.Start) })
		}
	}
}

// partsAt returns the ranges of the function whose symbol holds addr, the main one first.
func (b *Binary) partsAt(addr uint64) []code.Range {
	var unreadable error // then there are no symbols to go by
	defer b.File.Guard(&unreadable)()
	return b.known.Load().parts(addr)
}

func (c *catalog) parts(addr uint64) []code.Range {
	x := c.byAddress()
	main, ok := x.covering(addr)
	if owner, isCold := x.owners[main.Start]; isCold {
		main, ok = x.covering(owner)
	}
	if !ok {
		main, ok = c.unsized(addr)
	}
	if !ok {
		return nil
	}
	return append([]code.Range{main}, x.cold[main.Start]...)
}

// unsized returns the range of a symbol without a size that holds addr. It
// ends with its call frame information, or else at the next symbol.
func (c *catalog) unsized(addr uint64) (code.Range, bool) {
	x := c.byAddress()
	next := x.first(addr + 1)
	section, ok := c.File.SectionAt(addr)
	if next == 0 || !ok || !section.Contains(x.items[next-1].addr) {
		return code.Range{}, false
	}
	r := code.Range{Start: x.items[next-1].addr, End: section.Addr + section.Size}
	if _, sized := x.covering(r.Start); sized {
		return code.Range{}, false
	}
	if start, end, ok := c.frames.Bounds(addr); ok {
		return code.Range{Start: start, End: end}, start == r.Start
	}
	if next < len(x.items) {
		r.End = min(r.End, x.items[next].addr)
	}
	// In a stripped file, any number of nameless functions may come before the next symbol.
	return r, !c.stripped || addr == r.Start
}

// Extent is a function's name and where it starts.
type Extent struct {
	Name        string
	Start, Size uint64
}

// FunctionAt returns the function whose symbol holds addr. For an address in a
// .cold part, it is the function that the part was moved out of.
func (b *Binary) FunctionAt(addr uint64) (_ Extent, ok bool) {
	var unreadable error
	defer b.File.Guard(&unreadable)()
	k, main := b.known.Load().holder(addr)
	if k == nil {
		return Extent{}, false
	}
	return Extent{k.name.Short(), main.Start, main.End - main.Start}, true
}

// holder returns the best-known symbol of the function that holds addr, or nil.
func (c *catalog) holder(addr uint64) (*candidate, code.Range) {
	parts := c.parts(addr)
	if parts == nil {
		return nil, code.Range{}
	}
	// An IFUNC's symbol has its resolver's address.
	return slices.MinFunc(c.candidates(c.byAddress().at(parts[0].Start)), func(a, b *candidate) int {
		return cmp.Or(compareBools(a.isIFUNC(), b.isIFUNC()), compareAliases(a, b))
	}), parts[0]
}

// compareAliases puts first the name that a person most likely knows.
func compareAliases(a, b *candidate) int {
	underscores := func(k *candidate) int { return len(k.name.Text) - len(strings.TrimLeft(k.name.Text, "_")) }
	return cmp.Or(
		compareBools(a.Type == elf.STT_NOTYPE, b.Type == elf.STT_NOTYPE),
		compareBools(a.Bind == elf.STB_LOCAL, b.Bind == elf.STB_LOCAL),
		compareBools(!a.current, !b.current),
		cmp.Compare(underscores(a), underscores(b)),
		compareBools(a.Bind == elf.STB_WEAK, b.Bind == elf.STB_WEAK),
		cmp.Compare(len(a.name.Symbol), len(b.name.Symbol)),
		cmp.Compare(a.name.Symbol, b.name.Symbol),
	)
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
