package dwarfinfo

import (
	"bytes"
	"encoding/hex"
	"slices"
	"sync"

	"probesh/internal/binary/elffile"
)

// object is the debug sections of one ELF file.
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
}

func newObject(d *Data, f *elffile.File) *object {
	o := &object{data: d, file: f, abbrevTables: map[abbrevKey]*abbrevTable{}}
	for name, s := range map[string]*section{
		"info": &o.info.section, "types": &o.typeUnits.section, "abbrev": &o.abbrev, "aranges": &o.aranges,
		"addr": &o.addr, "str": &o.str, "str_offsets": &o.strOffsets, "line": &o.line, "line_str": &o.lineStr,
		"ranges": &o.ranges, "rnglists": &o.rangeLists, "loc": &o.loc, "loclists": &o.locLists,
	} {
		*s = o.section(".debug_" + name)
	}
	return o
}

func (o *object) section(name string) section {
	source, _ := o.file.Section(name)
	return section{object: o, name: name, source: source}
}

func (o *object) hasSection(names ...string) bool {
	return slices.ContainsFunc(o.file.Sections(), func(s *elffile.Section) bool { return slices.Contains(names, s.Name) })
}

// alternateLink returns the path and build-id of the alternate file.
func (o *object) alternateLink() (path, buildID string) {
	if link := o.section(".gnu_debugaltlink"); link.source != nil {
		c := link.at(0)
		path = string(c.cstring())
		return path, hex.EncodeToString(c.bytes(link.size() - c.pos))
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
	if offset < uint64(len(o.info.loaded))+worthwhile || offset > o.info.size() || !o.info.source.Compressed() {
		return &group
	}
	share := float64(offset) / float64(o.info.size())
	group.Go(func() {
		for _, s := range []*section{&o.str, &o.abbrev, &o.rangeLists, &o.ranges, &o.locLists, &o.loc} {
			if s.source != nil {
				_, _ = s.source.Prefix(uint64(share * float64(s.source.Size))) // an error comes again when it is read
			}
		}
	})
	return &group
}

// section is a section that is inflated as far as it has been read. One that
// the file lacks is empty.
type section struct {
	object *object
	name   string
	source *elffile.Section
	loaded []byte
}

func (s *section) size() uint64 {
	if s.source == nil {
		return 0
	}
	return s.source.Size
}

func (s *section) damaged(format string, args ...any) {
	check(s.object.file.Damaged(s.name+": "+format, args...))
}

// load makes the first n bytes available.
func (s *section) load(n uint64) {
	if n > uint64(len(s.loaded)) && n <= s.size() {
		var err error
		s.loaded, err = s.source.Prefix(n)
		check(err)
	}
	if n > uint64(len(s.loaded)) {
		s.damaged("offset %#x is past its end", n)
	}
}

// at returns a cursor over the section from offset on.
func (s *section) at(offset uint64) cursor {
	s.load(offset)
	return cursor{section: s, data: s.loaded, pos: offset, end: s.size()}
}

// cstring returns the bytes before the next NUL.
func (c *cursor) cstring() []byte {
	for searched := c.pos; ; {
		if i := bytes.IndexByte(c.data[searched:], 0); i >= 0 {
			text := c.data[c.pos : searched+uint64(i)]
			c.pos = searched + uint64(i) + 1
			return text
		}
		searched = uint64(len(c.data))
		c.need(searched - c.pos + 1)
	}
}
