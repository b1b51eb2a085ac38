package dwarfinfo

import (
	"bytes"
	"debug/dwarf"
	"path"
	"slices"
)

// InlinedCopies returns the inlined copies of the functions with any of these
// names, which have neither scope nor template arguments. It reads every unit.
func (d *Data) InlinedCopies(names ...string) ([]*Function, error) {
	return query(d, func() (copies []*Function) {
		inLinkedFile := slices.ContainsFunc(names, d.mayName)
		mayHaveSkeletons := d.main.addr.size > 0
		if !inLinkedFile && !mayHaveSkeletons {
			return nil
		}
		var unreadable []*unit
		for u := range d.main.allUnits() {
			full, missing := u.entries()
			if missing != nil {
				unreadable = append(unreadable, u)
			} else if inLinkedFile || full != u {
				for _, e := range full.inlinedCopies(func(origin die) bool { return origin.isNamed(names) }) {
					copies = append(copies, newFunction(e))
				}
			}
		}
		for _, u := range unreadable {
			if len(copies) == 0 || slices.ContainsFunc(copies, u.usesSourceOf) {
				check(u.missing) // it may have copies too, whose calls would go uncounted
			}
		}
		return withRepeats(copies)
	})
}

// InlinedCopiesWhere returns the inlined copies of the functions that are wanted, in the units
// that can be read. It reads them all.
func (d *Data) InlinedCopiesWhere(wanted func(*Function) bool) ([]*Function, error) {
	return query(d, func() (copies []*Function) {
		for u := range d.main.allUnits() {
			full, missing := u.entries()
			if missing != nil {
				continue
			}
			isWanted := func(origin die) bool {
				return origin.exists() && wanted(&Function{
					Name: origin.name(), QualifiedName: origin.qualifiedName(), LinkageName: origin.linkageName(),
					Language: full.language(),
				})
			}
			for _, e := range full.inlinedCopies(isWanted) {
				copies = append(copies, newFunction(e))
			}
		}
		return copies
	})
}

// Size returns how many bytes of entries there are.
func (d *Data) Size() uint64 { return d.main.info.size }

// usesSourceOf reports whether the unit has lines from a file with the name of the one that defines f.
func (u *unit) usesSourceOf(f *Function) bool {
	source := path.Base(f.die.declaredAt().File)
	return slices.ContainsFunc(u.lineTable().files, func(file string) bool { return path.Base(file) == source })
}

// mayName spares a search of a large file for a name that it does not have.
// GCC and LLVM put all but the shortest names in .debug_str. Go puts none there.
func (d *Data) mayName(name string) bool {
	const large, longestInline = 8 << 20, 8
	o := d.main
	namesElsewhere := o.hasSection(".gnu_debugaltlink", ".debug_sup", ".go.buildinfo")
	if len(name) <= longestInline || o.info.size < large || namesElsewhere {
		return true
	}
	o.str.load(o.str.size)
	return bytes.Contains(o.str.loaded, []byte(name))
}

// HasInlinedCopies reports whether the function is also inlined somewhere in
// its own unit.
func (f *Function) HasInlinedCopies() (bool, error) {
	return query(f.data(), func() bool {
		own := f.die.origin()
		return len(f.die.unit.inlinedCopies(func(origin die) bool { return origin.origin() == own })) > 0
	})
}

func (e die) isNamed(names []string) bool {
	own := e.inherited(dwarf.AttrName).textBytes()
	return slices.ContainsFunc(names, func(name string) bool {
		rest, ok := bytes.CutPrefix(own, []byte(name))
		if at := bytes.LastIndex(own, []byte(name)); !ok && at > 0 && own[at-1] == '.' {
			rest, ok = own[at+len(name):], true // Go's names have their package and receiver
		}
		rest = bytes.TrimLeft(rest, " ")
		return ok && (len(rest) == 0 || rest[0] == '<' || rest[0] == '[')
	})
}

func (u *unit) inlinedCopies(wanted func(origin die) bool) (copies []die) {
	type reference struct {
		form   form
		number uint64
	}
	verdicts := map[reference]bool{}
	for e := range u.root().descendants(everywhere) {
		if e.tag() != dwarf.TagInlinedSubroutine {
			continue
		}
		origin := e.attr(dwarf.AttrAbstractOrigin)
		key := reference{origin.form, origin.number}
		verdict, known := verdicts[key]
		if !known {
			verdict = wanted(origin.target())
			verdicts[key] = verdict
		}
		if verdict && e.isLinked() && !e.isRejoinedPart() {
			copies = append(copies, e)
		}
	}
	return copies
}

// isLinked reports whether an inlined copy is part of the program. The linker
// may have dropped its host, or kept another unit's instance in its place.
func (e die) isLinked() bool {
	entry := e.entry(e.ranges())
	for u := range e.unit.object().data.unitsAt(entry) {
		if len(u.subprogramsAt(entry)) > 0 {
			return u == e.unit.linked()
		}
	}
	return false
}

// isRejoinedPart reports whether an inlined copy is only the rest of a function
// that GCC split in two and then inlined into its own first part. That looks
// like a recursive call, made from where the function is declared.
func (e die) isRejoinedPart() bool {
	caller := e.parent()
	for caller.tag() == dwarf.TagLexDwarfBlock {
		caller = caller.parent()
	}
	same := func(call, declared dwarf.Attr) bool { return e.attr(call).number == e.inherited(declared).number }
	fromDeclaration := same(dwarf.AttrCallLine, dwarf.AttrDeclLine) && same(dwarf.AttrCallColumn, dwarf.AttrDeclColumn)
	return caller.origin() == e.origin() && fromDeclaration
}
