package variables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe/fetch"
)

// object returns what an expression stands for.
func (s *Scope) object(e *fetch.Expr) (object, error) {
	switch e.Op {
	case fetch.Name:
		return s.named(e.Text)
	case fetch.Argument:
		return s.argument(int(e.Number))
	case fetch.Param:
		return s.param(int(e.Number))
	case fetch.Verbatim:
		return s.verbatim(e.Text)
	}
	of, err := s.object(e.Of)
	if _, unknown := errors.AsType[*unknownNameError](err); unknown && e.Op == fetch.Member && e.Of.Op == fetch.Name && s.isGo() {
		if global, globalErr := s.named(e.Of.Text + "." + e.Text); globalErr == nil { // package.name
			return global, nil
		}
	}
	if err != nil {
		return object{}, err
	}
	switch {
	case e.Op == fetch.Offset:
		base, err := of.asBase()
		return inMemoryAt(base.Plus(e.Number), nil), err
	case e.Op == fetch.AddressOf:
		return of.addressOf()
	case of.typ == nil:
		return object{}, fmt.Errorf("%s has no type to go by; give an offset and a type, as in +8(%s):s32", e.Of, e.Of)
	case e.Op == fetch.Member:
		return of.member(e.Of, e.Text)
	}
	return of.element(e.Of, e.Number)
}

func (o object) is(kinds ...dwarfinfo.Kind) bool {
	return o.typ != nil && slices.Contains(kinds, o.typ.Kind)
}

// target returns what a pointer or a reference leads to.
func (o object) target() (object, error) {
	address, err := o.pointer()
	return inMemoryAt(address, o.typ.Elem), err
}

// maxIndirection bounds how many references in a row are followed.
const maxIndirection = 8

// followed returns what a reference refers to, and any other object as it is.
func (o object) followed() (_ object, err error) {
	for range maxIndirection {
		if err == nil && o.is(dwarfinfo.Reference) {
			o, err = o.target()
		}
	}
	return o, err
}

// asBase returns the address that +N(o) counts from.
func (o object) asBase() (fetch.Operand, error) {
	switch {
	case o.is(dwarfinfo.Array, dwarfinfo.Struct):
		return o.address()
	case o.typ != nil && o.typ.Size != 8:
		return fetch.Operand{}, fmt.Errorf("an offset needs an address to count from, not a %s; fetch the value itself", o.typ)
	}
	return o.pointer()
}

func (o object) addressOf() (object, error) {
	o, err := o.followed()
	if err != nil {
		return o, err
	}
	address, err := o.address()
	if o.typ == nil {
		return valued(address, nil), err
	}
	return valued(address, dwarfinfo.Type{Kind: dwarfinfo.Pointer, Size: 8, Elem: o.typ}.Named(o.typ.String()+"*")), err
}

// element serves both o[index] and *o.
func (o object) element(name *fetch.Expr, index int64) (object, error) {
	if o.is(dwarfinfo.Reference) && !o.typ.Elem.IsIndexable() && index == 0 {
		return o.target()
	}
	o, err := o.followed()
	switch {
	case err != nil:
		return o, err
	case !o.typ.IsIndexable():
		return o, fmt.Errorf("%s is a %s, not a pointer or an array; fetch it as it is", name, o.typ)
	case o.typ.Elem.Kind == dwarfinfo.Void, o.typ.Elem.Size == 0 && index != 0:
		return o, fmt.Errorf("%s is a %s, which does not say what it points to; give an offset and a type, as in +0(%s):s32", name, o.typ, name)
	case o.is(dwarfinfo.Pointer):
		address, err := o.pointer()
		return inMemoryAt(address.Plus(index*o.typ.Elem.Size), o.typ.Elem), err
	// An array of one at the end of a struct is often allocated longer.
	case index < 0, o.typ.Count > 1 && index >= o.typ.Count:
		return o, fmt.Errorf("%s is a %s, which has no element %d; count from 0", name, o.typ, index)
	}
	o.offset, o.typ = o.offset+8*index*o.typ.Elem.Size, o.typ.Elem
	return o, nil
}

// member takes either of . and -> for both, as debuggers do.
func (o object) member(name *fetch.Expr, member string) (object, error) {
	o, err := o.followed()
	if err == nil && o.is(dwarfinfo.Pointer) {
		o, err = o.target()
	}
	if err != nil {
		return o, err
	}
	if !o.is(dwarfinfo.Struct) {
		return o, fmt.Errorf("%s leads to a %s, which has no members; fetch it as it is, or by an offset such as +8(%s):s32", name, o.typ, name)
	}
	search := memberSearch{name: member}
	if member[0] >= '0' && member[0] <= '9' { // of a Rust tuple
		search.name = "__" + member
	}
	if err := search.in(o.typ, 0, nil); err != nil {
		return o, err
	}
	return search.result(o)
}

// memberSearch looks for a member in a struct, its anonymous members and its bases.
type memberSearch struct {
	name    string
	found   []dwarfinfo.Member // with offsets from the outermost struct
	others  []string
	visited int
}

func (m *memberSearch) in(t *dwarfinfo.Type, offset int64, through *dwarfinfo.Member) error {
	const maxStructs = 1024
	layout, err := t.Layout()
	switch m.visited++; {
	case errors.Is(err, dwarfinfo.ErrNotFound):
		return fmt.Errorf("the debug information declares %s but does not define it; fetch the member by its offset, as in +8(p):s32", t)
	case err != nil:
		return err
	case layout.Variants, m.visited > maxStructs:
		return fmt.Errorf("the members of %s depend on its value; fetch by offset, as in +8(p):s32", t)
	}
	var inner []dwarfinfo.Member
	for _, member := range layout.Members {
		member.BitOffset += offset
		member.Virtual = member.Virtual || through != nil && through.Virtual
		switch {
		case member.Name == m.name:
			m.found = append(m.found, member)
			return nil // it hides those of the bases
		case member.Name != "":
			m.others = append(m.others, member.Name)
		case member.Type.Kind == dwarfinfo.Struct:
			inner = append(inner, member)
		}
	}
	for _, member := range inner {
		// A base that is not described matters only if no other has the member.
		if innerErr := m.in(member.Type, member.BitOffset, &member); err == nil {
			err = innerErr
		}
	}
	if len(m.found) > 0 {
		return nil
	}
	return err
}

func (m *memberSearch) result(of object) (object, error) {
	if len(m.found) == 0 {
		return of, &unknownNameError{fmt.Sprintf("%s has no member %s%s", of.typ, m.name, choices(m.name, m.others))}
	}
	switch found := m.found[0]; {
	case found.Static:
		return of, fmt.Errorf("%s is a static member; fetch it by its own name, as in Class::%s", m.name, m.name)
	case found.Virtual:
		return of, fmt.Errorf("%s is in a virtual base of %s, whose place is known only at run time; fetch it in a method of that base", m.name, of.typ)
	case len(m.found) > 1:
		return of, fmt.Errorf("several bases of %s have a member %s; fetch it by its offset, or in a method of one base", of.typ, m.name)
	default:
		of.typ, of.offset, of.bits = found.Type, of.offset+found.BitOffset, found.Bits
		return of, nil
	}
}

// unknownNameError is the error for a name that means nothing where it was looked for.
type unknownNameError struct{ message string }

func (e *unknownNameError) Error() string { return e.message }

// choices ends an error about a name with the nearest one, or else with some that exist.
func choices(name string, existing []string) string {
	const most = 12
	switch hint := suggest.Hint(name, existing); {
	case hint != "", len(existing) == 0:
		return hint
	case len(existing) > most:
		existing = append(existing[:most:most], "...")
	}
	return "; it has " + strings.Join(existing, ", ")
}
