package dwarfinfo

import (
	"encoding/hex"
	"slices"
	"sync"

	"probesh/internal/binary/elffile"
)

// object is the debug sections of one ELF file, or one unit's parts of those of a .dwp package.
type object struct {
	data *Data
	file *elffile.File

	info, typeUnits                   unitList
	abbrev, aranges, addr             section
	str, strOffsets, line, lineStr    section
	ranges, rangeLists, loc, locLists section
	abbrevTables                      map[abbrevKey]*abbrevTable
	abbrevsRead                       uint64 // bytes
	signatures                        map[uint64]*unit
	split                             *splitFile // nil in a linked file
}

// newObject takes the sections whose names end in suffix.
func newObject(d *Data, f *elffile.File, suffix string) *object {
	o := &object{data: d, file: f, abbrevTables: map[abbrevKey]*abbrevTable{}}
	for name, s := range o.sections() {
		*s = o.section(".debug_" + name + suffix)
	}
	return o
}

func (o *object) sections() map[string]*section {
	return map[string]*section{
		"info": &o.info.section, "types": &o.typeUnits.section, "abbrev": &o.abbrev, "aranges": &o.aranges,
		"addr": &o.addr, "str": &o.str, "str_offsets": &o.strOffsets, "line": &o.line, "line_str": &o.lineStr,
		"ranges": &o.ranges, "rnglists": &o.rangeLists, "loc": &o.loc, "loclists": &o.locLists,
	}
}

// clone copies an object of which nothing has been read. The two share their abbreviations.
func (o *object) clone() *object {
	twin := *o
	for _, s := range twin.sections() {
		s.object = &twin
	}
	return &twin
}

func (o *object) section(name string) section {
	s := section{object: o, name: name}
	if source, ok := o.file.Section(name); ok {
		s.source, s.size = newContents(o.file, source), source.Size
	}
	return s
}

func (o *object) hasSection(names ...string) bool {
	named := func(s *elffile.Section) bool { return slices.Contains(names, s.Name) }
	return slices.ContainsFunc(o.file.Sections(), named)
}

// alternateLink returns the path and build-id of the alternate file.
func (o *object) alternateLink() (path, buildID string) {
	if link := o.section(".gnu_debugaltlink"); link.source != nil {
		c := link.at(0)
		path = string(c.cstring())
		return path, hex.EncodeToString(c.bytes(link.size - c.pos))
	}
	link := o.section(".debug_sup")
	c := link.at(3) // past the version and the flag
	path = string(c.cstring())
	return path, hex.EncodeToString(c.bytes(c.uleb()))
}

// inflateBeside inflates, on other cores, the sections that the unit at offset
// will need. Linkers lay all sections out in the order of their units, so the
// unit's share of each lies about as far in as the unit itself. Where that
// falls short, reading inflates the rest. The caller waits for the result.
func (o *object) inflateBeside(offset uint64) *sync.WaitGroup {
	const worthwhile = 1 << 20
	var group sync.WaitGroup
	if offset < uint64(len(o.info.loaded))+worthwhile || offset > o.info.size || !o.info.source.Compressed() {
		return &group
	}
	share := float64(offset) / float64(o.info.size)
	group.Go(func() {
		for _, s := range []*section{&o.str, &o.abbrev, &o.rangeLists, &o.ranges, &o.locLists, &o.loc} {
			if s.source != nil {
				_, _ = s.source.prefix(uint64(share * float64(s.source.Size))) // an error comes again when it is read
			}
		}
	})
	return &group
}
