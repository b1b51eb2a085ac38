package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"strings"
)

// declarations yields the entries at the top of a unit and in its namespaces,
// and those of the partial units that it imports. With inTypes it looks inside
// structs too.
func (u *unit) declarations(inTypes bool, seen map[*unit]bool) iter.Seq[die] {
	enter := func(e die) bool { return e.tag() == dwarf.TagNamespace || inTypes && e.isStruct() }
	return func(yield func(die) bool) {
		for pending := []*unit{u}; len(pending) > 0; pending = pending[1:] {
			if pending[0] == nil || seen[pending[0]] {
				continue
			}
			seen[pending[0]] = true
			for e := range pending[0].root().descendants(enter) {
				if e.tag() == dwarf.TagImportedUnit {
					pending = append(pending, e.attr(dwarf.AttrImport).target().unit)
				} else if !yield(e) {
					return
				}
			}
		}
	}
}

// allDeclarations yields the declarations of every unit.
func (d *Data) allDeclarations(inTypes bool) iter.Seq[die] {
	return func(yield func(die) bool) {
		seen := map[*unit]bool{}
		for u := range d.describingUnits() {
			for e := range u.declarations(inTypes, seen) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// describingUnits yields every unit that has entries, in whichever file.
func (d *Data) describingUnits() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		lists := []iter.Seq[*unit]{d.main.typeUnits.from(0), d.main.allUnits()}
		listed := map[*splitFile]bool{nil: true}
		for i := 0; i < len(lists); i++ {
			for u := range lists[i] {
				u, _ = u.entries() // what is missing cannot be searched
				if file := u.object().split; !listed[file] {
					listed[file] = true
					lists = append(lists, file.allTypeUnits())
				}
				if !yield(u) {
					return
				}
			}
		}
	}
}

func (e die) isStruct() bool {
	return e.tag() == dwarf.TagStructType || e.tag() == dwarf.TagClassType || e.tag() == dwarf.TagUnionType
}

// definitionOf finds a struct that its own unit only declares. Compilers leave
// a class to the unit with its first virtual method or its constructor.
func (d *Data) definitionOf(declaration die) die {
	if found, ok := d.definitions[declaration]; ok {
		return found
	}
	name, qualified := declaration.name(), declaration.qualifiedName()
	for e := range d.allDeclarations(declaration.enclosing().isStruct()) {
		if e.isStruct() && !e.flag(dwarf.AttrDeclaration) && e.hasName(name) && e.qualifiedName() == qualified {
			if d.definitions == nil {
				d.definitions = map[die]die{}
			}
			d.definitions[declaration] = e
			return e
		}
	}
	panic(failure{ErrNotFound})
}

func (e die) hasName(name string) bool {
	return string(e.inherited(dwarf.AttrName).textBytes()) == name
}

// Globals returns the variables outside functions that name may mean in f. The
// name may have any tail of its scope. Those of the function's own unit hide
// those of other units, which are searched only on request. Several results are
// different variables. One may be a declaration, with a type and no location.
func (f *Function) Globals(name string, otherUnits bool) ([]*Variable, error) {
	return query(f.data(), func() []*Variable {
		if f.Language == Go && !strings.Contains(name, ".") {
			name = goPackage(f.Name) + "." + name
		}
		// With link-time optimisation, a function is declared in another unit than its code.
		for _, u := range []*unit{f.die.unit, f.die.origin().unit} {
			if found := f.globalsAmong(u.declarations(true, map[*unit]bool{}), name); len(found) > 0 {
				return found
			}
		}
		if !otherUnits {
			return nil
		}
		return f.globalsAmong(f.data().allDeclarations(false), name)
	})
}

// GlobalNames returns the names of the globals that the function's unit declares.
func (f *Function) GlobalNames() ([]string, error) {
	return query(f.data(), func() (names []string) {
		for e := range f.die.origin().unit.declarations(false, map[*unit]bool{}) {
			if e.tag() == dwarf.TagVariable && e.name() != "" {
				names = append(names, e.name())
			}
		}
		return names
	})
}

func goPackage(function string) string {
	function, _, _ = strings.Cut(function, "[")
	last := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[last:], ".")
	return function[:last] + name
}

func (f *Function) globalsAmong(entries iter.Seq[die], name string) (found []*Variable) {
	last := name[strings.LastIndexByte(name, ':')+1:]
	for e := range entries {
		static := e.tag() == dwarf.TagMember && e.flag(dwarf.AttrDeclaration)
		if e.tag() != dwarf.TagVariable && !static || !e.hasName(last) {
			continue
		}
		if qualified := e.qualifiedName(); strings.HasSuffix("::"+qualified, "::"+strings.TrimPrefix(name, "::")) {
			v := f.variable(e)
			v.Name, v.LinkageName = qualified, e.linkageName()
			v.External = e.inherited(dwarf.AttrExternal).number != 0
			found = withGlobal(found, v)
		}
	}
	return found
}

// withGlobal adds v to found, unless it is only another entry for one of them.
func withGlobal(found []*Variable, v *Variable) []*Variable {
	for i, other := range found {
		switch {
		case other.Name != v.Name:
		case other.Dropped:
			found[i] = v
			return found
		case v.Dropped, v.External && other.External:
			return found
		}
	}
	return append(found, v)
}

func (e die) hasValue() bool {
	return e.inherited(dwarf.AttrLocation).present() || e.inherited(dwarf.AttrConstValue).present()
}

// Defines reports whether the source defines a function with a name outside any class, even if
// its code is gone. An alias has no definition. It may read every unit.
func (d *Data) Defines(name string) bool {
	found, _ := query(d, func() bool { // what cannot be read defines nothing
		for e := range d.allDeclarations(false) {
			isWritten := e.tag() == dwarf.TagSubprogram && !e.flag(dwarf.AttrDeclaration) && e.unit.language() != Assembly
			if isWritten && cmp.Or(e.linkageName(), e.name()) == name {
				return true
			}
		}
		return false
	})
	return found
}
