package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"sort"
)

// addressSize is the only one that the supported architectures have.
const addressSize = 8

// The kinds of DWARF 5 unit that have more in their header.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// encoding is what the size of a form depends on.
type encoding struct {
	version    uint16
	offsetSize uint8
}

// unit is a compilation, partial or type unit. All but its header is read on
// first use.
type unit struct {
	header

	abbrevs *abbrevTable
	bases   *bases
	tree    *tree
	lines   *lineTable

	skeleton *unit // of a split unit: see split.go
	full     *unit // with missing, what entries has returned
	missing  error
}

type header struct {
	encoding
	list                 *unitList
	start, firstDIE, end uint64
	abbrevOffset         uint64
	signature            uint64 // of a type unit, or the id of a skeleton or split unit
	typeDIE              uint64 // of a type unit
}

// bases are where a unit's parts of the indexed sections begin.
type bases struct {
	strOffsets, addr, rangeLists, locLists uint64
	ranges                                 uint64 // of a split unit before DWARF 5
	pc                                     uint64 // what offsets in its lists are relative to
}

// unitList is a section of units, with the headers that have been read so far.
type unitList struct {
	section
	units []*unit
}

// extend reads one more header, if there is one.
func (l *unitList) extend() bool {
	var start uint64
	if len(l.units) > 0 {
		start = l.units[len(l.units)-1].end
	}
	if start >= l.size {
		return false
	}
	c := l.at(start)
	length, offsetSize := c.length()
	if length > c.end-c.pos {
		l.damaged("the unit at %#x is longer than the section", start)
	}
	u := &unit{header: header{list: l, start: start, end: c.pos + length}}
	u.offsetSize = offsetSize
	u.readHeader(&c)
	l.units = append(l.units, u)
	return true
}

func (u *unit) readHeader(c *cursor) {
	var kind, size uint8
	switch u.version = uint16(c.uint(2)); u.version {
	case 2, 3, 4:
		u.abbrevOffset, size = c.uint(u.offsetSize), c.u8()
		if u.list == &u.object().typeUnits {
			kind = unitType
		}
	case 5:
		kind, size, u.abbrevOffset = c.u8(), c.u8(), c.uint(u.offsetSize)
	default:
		u.list.damaged("the unit at %#x has DWARF version %d", u.start, u.version)
	}
	switch kind {
	case unitType, unitSplitType:
		u.signature, u.typeDIE = c.uint(8), u.start+c.uint(u.offsetSize)
	case unitSkeleton, unitSplitCompile:
		u.signature = c.uint(8)
	}
	if u.firstDIE = c.pos; size != addressSize || u.firstDIE > u.end {
		u.list.damaged("the unit at %#x has a bad header", u.start)
	}
}

// from yields the units from the one of that index on.
func (l *unitList) from(index int) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for i := index; i < len(l.units) || l.extend(); i++ {
			if !yield(l.units[i]) {
				return
			}
		}
	}
}

// containing returns the unit that holds an offset of the section.
func (l *unitList) containing(offset uint64) *unit {
	for len(l.units) == 0 || l.units[len(l.units)-1].end <= offset {
		if !l.extend() {
			l.damaged("no unit holds offset %#x", offset)
		}
	}
	return l.units[sort.Search(len(l.units), func(i int) bool { return l.units[i].end > offset })]
}

// allUnits yields every unit of .debug_info, for the questions that no index
// answers.
func (o *object) allUnits() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		defer o.inflateBeside(o.info.size).Wait()
		o.info.from(0)(yield)
	}
}

// typeBySignature returns the type that a type unit defines.
func (o *object) typeBySignature(signature uint64) die {
	u := o.typeUnit(signature)
	if u == nil {
		o.info.damaged("no type unit has the signature %#x", signature)
		return die{}
	}
	return u.dieAt(u.typeDIE)
}

func (o *object) typeUnit(signature uint64) *unit {
	if o.split != nil {
		return o.split.typeUnit(signature)
	}
	if o.signatures == nil {
		found := map[uint64]*unit{}
		for _, list := range []*unitList{&o.typeUnits, &o.info} {
			for u := range list.from(0) {
				if u.typeDIE != 0 {
					found[u.signature] = u
				}
			}
		}
		o.signatures = found
	}
	return o.signatures[signature]
}

func (u *unit) object() *object { return u.list.object }

// root returns the unit's own entry, or none if the unit is empty.
func (u *unit) root() die {
	if u.firstDIE == u.end {
		return die{}
	}
	return u.dieAt(u.firstDIE)
}

// at returns a cursor from offset to the end of the unit.
func (u *unit) at(offset uint64) cursor {
	if offset < u.firstDIE || offset > u.end {
		u.list.damaged("offset %#x is outside its unit", offset)
	}
	if u.abbrevs == nil {
		u.list.load(u.end)
		u.abbrevs = u.object().abbrevTable(abbrevKey{u.object().abbrev.start, u.abbrevOffset, u.encoding})
	}
	return cursor{section: &u.list.section, data: u.list.loaded[:u.end], pos: offset, end: u.end}
}

func (u *unit) base() *bases {
	if u.bases == nil && u.object().split != nil {
		u.bases = u.splitBases()
	}
	if u.bases == nil {
		root := u.root()
		u.bases = &bases{
			strOffsets: root.attr(dwarf.AttrStrOffsetsBase).number,
			addr:       cmp.Or(root.attr(dwarf.AttrAddrBase).number, root.attr(attrGNUAddrBase).number),
			rangeLists: root.attr(dwarf.AttrRnglistsBase).number,
			locLists:   root.attr(dwarf.AttrLoclistsBase).number,
		}
		u.bases.pc = root.attr(dwarf.AttrLowpc).address()
	}
	return u.bases
}

// indexedAddress returns an entry of the unit's part of .debug_addr.
func (u *unit) indexedAddress(index uint64) uint64 {
	c := u.linked().object().addr.at(u.base().addr + index*addressSize)
	return c.uint(addressSize)
}

// indexedOffset returns an entry of a table of offsets.
func (u *unit) indexedOffset(s *section, table, index uint64) uint64 {
	c := s.at(table + index*uint64(u.offsetSize))
	return c.uint(u.offsetSize)
}
