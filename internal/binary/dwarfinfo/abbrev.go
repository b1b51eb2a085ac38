package dwarfinfo

import "debug/dwarf"

// abbrev is the shape that entries with one abbreviation code share.
type abbrev struct {
	tag      dwarf.Tag
	children bool
	fields   []field
	// size is that of all the fields, or variableSize. It lets a walk step over
	// most entries without looking at them.
	size int
}

type field struct {
	attr     dwarf.Attr
	form     form
	size     int // or variableSize
	constant int64
}

type abbrevKey struct {
	part, offset uint64 // the start of a package's part of the section, and the table's within that
	encoding
}

// abbrevTable holds abbreviations by code. Compilers number them from 1.
type abbrevTable struct {
	inOrder []*abbrev
	others  map[uint64]*abbrev
}

func (t *abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t.inOrder)) {
		return t.inOrder[code-1]
	}
	return t.others[code]
}

func (o *object) abbrevTable(key abbrevKey) *abbrevTable {
	if t, ok := o.abbrevTables[key]; ok {
		return t
	}
	t := &abbrevTable{others: map[uint64]*abbrev{}}
	c := o.abbrev.at(key.offset)
	for !c.done() {
		code := c.uleb()
		if code == 0 {
			break
		}
		if a := readAbbrev(&c, key.encoding); code == uint64(len(t.inOrder))+1 {
			t.inOrder = append(t.inOrder, a)
		} else {
			t.others[code] = a
		}
	}
	// A table is read again only for units of another version.
	if o.abbrevsRead += c.pos - key.offset; o.abbrevsRead > 8*o.abbrev.size {
		o.abbrev.damaged("its tables overlap")
	}
	o.abbrevTables[key] = t
	return t
}

func readAbbrev(c *cursor, enc encoding) *abbrev {
	// Fields may take no room, so without a limit a short unit could take long to walk.
	const maxFields = 256
	a := &abbrev{tag: dwarf.Tag(c.uleb()), children: c.u8() != 0}
	for len(a.fields) < maxFields {
		f := field{attr: dwarf.Attr(c.uleb()), form: form(c.uleb())}
		if f.attr == 0 && f.form == 0 {
			return a
		}
		if f.form == formImplicitConst {
			f.constant = c.sleb()
		}
		if f.size = f.form.size(enc); f.size == variableSize || a.size == variableSize {
			a.size = variableSize
		} else {
			a.size += f.size
		}
		a.fields = append(a.fields, f)
	}
	c.section.damaged("the abbreviation before %#x does not end", c.pos)
	return nil
}
