package dwarfinfo

import (
	"iter"
	"maps"
	"slices"

	"probesh/internal/binary/elffile"
)

// splitFile is a .dwo file, or a .dwp package.
//
// A package joins the sections of many .dwo files and leaves the offsets in them
// as they were, so each of its units is read as an object of its own, whose
// sections are that unit's parts of the package's.
type splitFile struct {
	whole *object
	// compileIndex and typeIndex are nil in a .dwo file.
	compileIndex, typeIndex *packageIndex
	// compileUnits and typeUnits are by id. Those of a package are added on first use.
	compileUnits, typeUnits map[uint64]*unit
}

func newSplitFile(d *Data, f *elffile.File) *splitFile {
	s := &splitFile{whole: newObject(d, f, ".dwo"), compileUnits: map[uint64]*unit{}, typeUnits: map[uint64]*unit{}}
	s.whole.split = s
	if s.whole.hasSection(".debug_cu_index") {
		s.compileIndex = readPackageIndex(s.whole.section(".debug_cu_index"))
		s.typeIndex = readPackageIndex(s.whole.section(".debug_tu_index"))
		return s
	}
	// GCC gives each type unit a section of its own, all of one name.
	for _, source := range f.Sections() {
		switch source.Name {
		case ".debug_info.dwo":
			o := s.whole.clone()
			o.info.source, o.info.size = newContents(f, source), source.Size
			s.add(&o.info)
		case ".debug_types.dwo":
			o := s.whole.clone()
			o.typeUnits.source, o.typeUnits.size = newContents(f, source), source.Size
			s.add(&o.typeUnits)
		}
	}
	return s
}

func (s *splitFile) add(list *unitList) {
	for u := range list.from(0) {
		if u.typeDIE != 0 {
			s.typeUnits[u.signature] = u
		} else {
			s.compileUnits[u.splitID()] = u
		}
	}
}

// compileUnit returns the split unit with an id, or nil.
func (s *splitFile) compileUnit(id uint64) *unit {
	if s.compileUnits[id] == nil {
		s.unpack(s.compileIndex, id)
	}
	return s.compileUnits[id]
}

// typeUnit returns the type unit with a signature, or nil.
func (s *splitFile) typeUnit(signature uint64) *unit {
	if s.typeUnits[signature] == nil {
		s.unpack(s.typeIndex, signature)
	}
	return s.typeUnits[signature]
}

func (s *splitFile) allTypeUnits() iter.Seq[*unit] {
	signatures := maps.Keys(s.typeUnits)
	if s.typeIndex != nil {
		signatures = maps.Keys(s.typeIndex.rows)
	}
	return func(yield func(*unit) bool) {
		for _, signature := range slices.Sorted(signatures) {
			if u := s.typeUnit(signature); u != nil && !yield(u) {
				return
			}
		}
	}
}

// The columns of a package's index that matter here.
const (
	columnInfo       = 1
	columnTypes      = 2
	columnAbbrev     = 3
	columnLine       = 4
	columnLocations  = 5
	columnStrOffsets = 6
	columnRangeLists = 8 // since DWARF 5
)

// unpack adds the unit with an id, if the index has it.
func (s *splitFile) unpack(index *packageIndex, id uint64) {
	if index == nil || index.rows[id] == 0 {
		return
	}
	o := s.whole.clone()
	for column, sections := range map[uint64][]*section{
		columnInfo: {&o.info.section}, columnTypes: {&o.typeUnits.section}, columnAbbrev: {&o.abbrev},
		columnLine: {&o.line}, columnLocations: {&o.loc, &o.locLists}, columnStrOffsets: {&o.strOffsets},
		columnRangeLists: {&o.rangeLists},
	} {
		for _, part := range sections {
			part.narrow(index.part(id, column))
		}
	}
	s.add(&o.info)
	s.add(&o.typeUnits)
}

// packageIndex says which part of each section belongs to which unit. It has a
// table of offsets and one of sizes, with a row for each unit and a column for
// each section.
type packageIndex struct {
	section
	rows           map[uint64]uint64 // by a unit's id, counted from 1
	columns        []uint64
	offsets, sizes uint64 // where the tables begin
}

const indexCellSize = 4

func readPackageIndex(s section) *packageIndex {
	x := &packageIndex{section: s, rows: map[uint64]uint64{}}
	if s.size == 0 {
		return x
	}
	c := x.at(0)
	if version := c.uint(4); version != 2 && version != 5 {
		x.damaged("it has version %d", version)
	}
	const maxColumns, idSize = 64, 8
	columns, units, slots := c.uint(4), c.uint(4), c.uint(4)
	if columns > maxColumns {
		x.damaged("it claims %d columns", columns)
	}
	for ids := c.take(slots * idSize); !ids.done(); {
		if id, row := ids.uint(idSize), c.uint(indexCellSize); row != 0 {
			x.rows[id] = row
		}
	}
	for range columns {
		x.columns = append(x.columns, c.uint(indexCellSize))
	}
	x.offsets, x.sizes = c.pos, c.pos+units*columns*indexCellSize
	return x
}

// part returns a unit's part of the section that a column stands for.
func (x *packageIndex) part(id, column uint64) (offset, size uint64) {
	place := slices.Index(x.columns, column)
	if place < 0 {
		return 0, 0
	}
	cell := ((x.rows[id]-1)*uint64(len(x.columns)) + uint64(place)) * indexCellSize
	offsets, sizes := x.at(x.offsets+cell), x.at(x.sizes+cell)
	return offsets.uint(indexCellSize), sizes.uint(indexCellSize)
}
