package dwarfinfo

import (
	"debug/dwarf"
	"iter"
)

// Extensions that debug/dwarf has no names for.
const (
	attrMIPSLinkageName dwarf.Attr = 0x2007
	attrGNUVector       dwarf.Attr = 0x2107
	attrGNUAllCallSites dwarf.Attr = 0x2117
	attrGNUDwoName      dwarf.Attr = 0x2130
	attrGNUDwoID        dwarf.Attr = 0x2131
	attrGNURangesBase   dwarf.Attr = 0x2132
	attrGNUAddrBase     dwarf.Attr = 0x2133
	attrGNULocviews     dwarf.Attr = 0x2137
	attrGNUEntryView    dwarf.Attr = 0x2138

	tagGNUParameterPack dwarf.Tag = 0x4108
)

// maxChain bounds every chain of references, which damage can make a cycle.
const maxChain = 64

// die is a debugging information entry. The zero die is no entry.
type die struct {
	unit   *unit
	abbrev *abbrev
	offset uint64
	body   uint64 // where its fields begin
}

func (e die) exists() bool { return e.abbrev != nil }

func (e die) tag() dwarf.Tag {
	if !e.exists() {
		return 0
	}
	return e.abbrev.tag
}

func (u *unit) dieAt(offset uint64) die {
	c := u.at(offset)
	return u.readDIE(&c)
}

// readDIE reads an entry's code, and leaves c at its fields. The code that ends
// a list of children gives no entry.
func (u *unit) readDIE(c *cursor) die {
	offset := c.pos
	code := c.uleb()
	if code == 0 {
		return die{}
	}
	a := u.abbrevs.find(code)
	if a == nil {
		u.list.damaged("the entry at %#x has an unknown abbreviation", offset)
	}
	return die{unit: u, abbrev: a, offset: offset, body: c.pos}
}

func (u *unit) skipField(c *cursor, f *field) {
	if f.size == variableSize {
		u.readValue(c, *f)
	} else {
		c.skip(uint64(f.size))
	}
}

func (e die) skipFields(c *cursor) {
	if e.abbrev.size != variableSize {
		c.skip(uint64(e.abbrev.size))
		return
	}
	for i := range e.abbrev.fields {
		e.unit.skipField(c, &e.abbrev.fields[i])
	}
}

// attr returns one of the entry's own attributes.
func (e die) attr(name dwarf.Attr) value {
	if !e.exists() {
		return value{}
	}
	fields := e.abbrev.fields
	for i := range fields {
		if fields[i].attr == name {
			c := e.unit.at(e.body)
			for j := range i {
				e.unit.skipField(&c, &fields[j])
			}
			return e.unit.readValue(&c, fields[i])
		}
	}
	return value{}
}

// lineage yields the entry, then those that it is an instance or the
// definition of.
func (e die) lineage() iter.Seq[die] {
	return func(yield func(die) bool) {
		for range maxChain {
			if !e.exists() || !yield(e) {
				return
			}
			next := e.attr(dwarf.AttrAbstractOrigin)
			if !next.present() {
				next = e.attr(dwarf.AttrSpecification)
			}
			e = next.target()
		}
	}
}

// inherited returns an attribute from the nearest entry of the lineage that has it.
func (e die) inherited(name dwarf.Attr) value {
	for ancestor := range e.lineage() {
		if v := ancestor.attr(name); v.present() {
			return v
		}
	}
	return value{}
}

// origin returns the entry for the source construct that e is an instance of.
func (e die) origin() die {
	for range maxChain {
		next := e.attr(dwarf.AttrAbstractOrigin).target()
		if !next.exists() {
			break
		}
		e = next
	}
	return e
}

func (e die) name() string { return e.inherited(dwarf.AttrName).text() }

func (e die) linkageName() string {
	if v := e.inherited(dwarf.AttrLinkageName); v.present() {
		return string(v.textBytes())
	}
	return string(e.inherited(attrMIPSLinkageName).textBytes())
}

func (e die) flag(name dwarf.Attr) bool { return e.attr(name).number != 0 }

// descendants yields the entries below e in the file's order, with their
// depth, which is 1 for a child. It looks inside only those that enter accepts.
func (e die) descendants(enter func(die) bool) iter.Seq2[die, int] {
	return func(yield func(die, int) bool) {
		if !e.exists() || !e.abbrev.children {
			return
		}
		c := e.unit.at(e.body)
		e.skipFields(&c)
		for depth := 1; depth > 0 && !c.done(); {
			next := e.unit.readDIE(&c)
			if !next.exists() {
				depth--
				continue
			}
			next.skipFields(&c)
			switch {
			case !yield(next, depth):
				return
			case !next.abbrev.children:
			case enter(next):
				depth++
			default:
				next.skipChildren(&c)
			}
		}
	}
}

// skipChildren moves c from the entry's first child to its next sibling.
func (e die) skipChildren(c *cursor) {
	if sibling := e.attr(dwarf.AttrSibling); sibling.form == formRef4 && e.unit.start+sibling.number > c.pos {
		c.skip(e.unit.start + sibling.number - c.pos)
		return
	}
	for depth := 1; depth > 0 && !c.done(); {
		next := e.unit.readDIE(c)
		if !next.exists() {
			depth--
			continue
		}
		if next.skipFields(c); next.abbrev.children {
			depth++
		}
	}
}

func everywhere(die) bool { return true }

func (e die) children() iter.Seq2[die, int] {
	return e.descendants(func(die) bool { return false })
}
