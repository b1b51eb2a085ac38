package variables

import (
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
)

func pointerTo(t *dwarfinfo.Type) *dwarfinfo.Type {
	return dwarfinfo.Type{Kind: dwarfinfo.Pointer, Size: 8, Elem: t}.Named(t.String() + "*")
}

// pointers returns the pointers to data that o is, or holds at any depth. The
// wrappers around a library's pointer change from release to release.
func (o object) pointers() (found []object) {
	const mostMembers = 256 // damage can make a type contain itself
	pending := []object{o}
	for i := 0; i < len(pending) && i < mostMembers; i++ {
		part := pending[i]
		if part.is(dwarfinfo.Pointer, dwarfinfo.Reference) && part.typ.Elem.Kind != dwarfinfo.Opaque {
			found = append(found, part)
		}
		pending = append(pending, part.members()...)
	}
	slices.SortStableFunc(found, func(a, b object) int { return int(a.offset - b.offset) })
	return found
}

// members returns a struct's members and bases, but for those with no fixed place in it.
func (o object) members() (members []object) {
	if !o.is(dwarfinfo.Struct) {
		return nil
	}
	layout, err := o.typ.Layout()
	if err != nil || layout.Variants {
		return nil
	}
	for _, m := range layout.Members {
		if !m.Static && !m.Virtual && !strings.HasPrefix(m.Name, "_vptr") {
			members = append(members, o.part(m))
		}
	}
	return members
}

// smartPointer returns the plain pointer that a struct stands for. It reports
// false unless o is a unique_ptr, a shared_ptr, or a struct whose only member is
// a pointer. That of a Rust Arc or Rc leads to its counts: see pointee.
func (o object) smartPointer() (_ object, ok bool) {
	if !o.is(dwarfinfo.Struct) {
		return object{}, false
	}
	pointers := o.pointers()
	name := o.libraryName()
	switch {
	case len(pointers) == 0:
		return object{}, false
	case strings.HasPrefix(name, "std::shared_ptr<"):
		return pointers[0], true
	case strings.HasPrefix(name, "std::unique_ptr<"): // its deleter may have a state
		return pointers[0], len(pointers) == 1
	}
	return pointers[0], len(pointers) == 1 && o.typ.Size == 8
}

// libraryName returns a struct's name without the namespace that libc++ adds.
func (o object) libraryName() string {
	return strings.Replace(o.structName(), "std::__1::", "std::", 1)
}

// isTemplate reports whether a struct has type arguments, as a library's smart pointer does.
func (o object) isTemplate() bool { return strings.HasSuffix(o.structName(), ">") }

// pointee returns what a smart pointer leads to.
func (o object) pointee() (_ object, ok bool, err error) {
	pointer, ok := o.smartPointer()
	if !ok {
		return object{}, false, nil
	}
	target, err := pointer.target()
	switch name := o.structName(); {
	case err != nil:
	case strings.HasPrefix(name, "alloc::sync::Arc<"):
		target, err = target.ownMember("data")
	case strings.HasPrefix(name, "alloc::rc::Rc<"):
		target, err = target.ownMember("value")
	}
	return target, true, err
}
