package dwarfinfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"io/fs"

	"probesh/internal/binary/elffile"
)

// With split DWARF, the linked file has only a skeleton of each unit: its
// addresses and its line table. The entries are in a split unit, which lies in
// the object's .dwo file or in a .dwp package of many. An id ties the two.

// splitName returns the name of the .dwo file, if the unit is a skeleton.
func (u *unit) splitName() (name string, isSkeleton bool) {
	if u.object().split != nil {
		return "", false
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrDwoName, attrGNUDwoName} {
		if v := u.root().attr(attr); v.present() {
			return v.text(), true
		}
	}
	return "", false
}

// splitID returns the id that a skeleton shares with its split unit.
func (u *unit) splitID() uint64 {
	if u.version >= 5 {
		return u.signature
	}
	return u.root().attr(attrGNUDwoID).number
}

// linked returns the unit that stands for u in the linked file: its skeleton, or else itself.
func (u *unit) linked() *unit {
	if u.skeleton != nil {
		return u.skeleton
	}
	return u
}

// entries returns the unit that has u's entries: its split unit, or else itself.
// If the split unit is missing, that is the skeleton, and the error wraps ErrSplit.
func (u *unit) entries() (*unit, error) {
	if u.full == nil {
		u.full, u.missing = u.findEntries()
	}
	return u.full, u.missing
}

func (u *unit) findEntries() (*unit, error) {
	name, isSkeleton := u.splitName()
	if !isSkeleton {
		return u, nil
	}
	d, buildDir := u.object().data, u.root().attr(dwarf.AttrCompDir).text()
	why := within(buildDir, name) + " does not exist"
	if d.links.Split != nil {
		for path := range d.links.Split(name, buildDir) {
			found, err := d.splitUnitIn(path, u)
			if err == nil {
				return found, nil
			}
			if !errors.Is(err, fs.ErrNotExist) {
				why = err.Error()
			}
		}
	}
	return u, fmt.Errorf("%w for this code of %s: %s; give the folder of that build's .dwo files, "+
		"or its .dwp package, with debug= or --debug", ErrSplit, d.main.file.Path, why)
}

// splitUnitIn returns the split unit of a skeleton, from the file at path.
func (d *Data) splitUnitIn(path string, skeleton *unit) (found *unit, err error) {
	defer catch(&err)
	file, ok := d.splitFiles[path]
	if !ok {
		f, err := elffile.Open(path)
		if err != nil {
			return nil, err
		}
		file = newSplitFile(d, f)
		d.splitFiles[path] = file
	}
	found = file.compileUnit(skeleton.splitID())
	if found == nil {
		return nil, fmt.Errorf("%s is of another build", path)
	}
	// Equal sources that are compiled twice have one id, and addresses of their own.
	return &unit{header: found.header, skeleton: skeleton}, nil
}

// splitBases returns the bases of a unit in a .dwo or .dwp file. No attribute
// gives those of its own sections: each table follows the section's header.
func (u *unit) splitBases() *bases {
	b := &bases{}
	if u.skeleton != nil {
		*b = *u.skeleton.base()
	}
	if u.version < 5 {
		b.strOffsets = 0
		b.ranges = u.linked().root().attr(attrGNURangesBase).number
		return b
	}
	const afterStringsLength, afterListsLength = 4, 8
	lengthSize := uint64(4)
	if u.offsetSize == 8 {
		lengthSize = 12
	}
	b.strOffsets, b.locLists = lengthSize+afterStringsLength, lengthSize+afterListsLength
	if u.rangesObject() == u.object() {
		b.rangeLists = b.locLists
	}
	return b
}

// rangesObject returns the object with the unit's range lists. Those of a split
// unit stay in the linked file before DWARF 5, and with GCC before 11.
func (u *unit) rangesObject() *object {
	if u.version >= 5 && u.object().rangeLists.size > 0 {
		return u.object()
	}
	return u.linked().object()
}
