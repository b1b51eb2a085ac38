package variables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// object returns what an expression stands for.
func (s *Scope) object(e *fetch.Expr) (object, error) {
	switch e.Op {
	case fetch.Name:
		return s.named(e.Text)
	case fetch.Argument:
		return s.argument(int(e.Number))
	case fetch.Result:
		return s.result(int(e.Number))
	case fetch.Length, fetch.Bytes:
		return object{}, fmt.Errorf("nothing can be read through %s; fetch it as it is", e)
	case fetch.Param:
		return s.param(int(e.Number))
	case fetch.Verbatim:
		return s.verbatim(e.Text)
	}
	of, err := s.object(e.Of)
	_, unknown := errors.AsType[*unknownNameError](err)
	if unknown && e.Op == fetch.Member && e.Of.Op == fetch.Name && s.isGo() {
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
		return object{}, fmt.Errorf("%s has no type to go by; give an offset and a type, as in +8(%[1]s):s32", e.Of)
	case e.Op == fetch.Member:
		return of.member(e)
	case e.Op == fetch.Deref:
		return s.dereferenced(of, e)
	}
	return s.element(of, e)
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
		return fetch.Operand{}, fmt.Errorf("an offset needs an address to count from, not a %s; "+
			"fetch the value itself", o.typ)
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
	return valued(address, pointerTo(o.typ)), err
}

// dereferenced serves *o.
func (s *Scope) dereferenced(o object, e *fetch.Expr) (object, error) {
	if o.is(dwarfinfo.Reference) && !o.typ.Elem.IsIndexable() {
		referred, err := o.target()
		if _, isSmart := referred.smartPointer(); err != nil || !isSmart || !referred.isTemplate() {
			return referred, err
		}
		o = referred
	}
	if target, isSmart, err := o.pointee(); isSmart {
		return target, err
	}
	return s.element(o, e)
}

// element serves o[index].
func (s *Scope) element(o object, e *fetch.Expr) (object, error) {
	referred, err := o.followed()
	if err != nil {
		return referred, err
	}
	index, err := s.integer(e)
	if err != nil {
		return o, err
	}
	q, isSequence := referred.sequence()
	array, isFixed := referred.fixedArray()
	pointer, isSmart := referred.smartPointer()
	switch {
	case e.Number < 0 && (isSequence || isFixed):
		return o, fmt.Errorf("%s has no element %d; count from 0", e.Of, e.Number)
	case isSequence:
		if err := s.checkBound(q, index); err != nil {
			return o, err
		}
		return q.start.at(e, index)
	case isFixed, referred.is(dwarfinfo.Array) && e.By != nil && referred.typ.Count > 1:
		if !isFixed {
			array = referred
		}
		if e.By != nil || e.Number >= array.typ.Count {
			s.addStep(probe.CheckBound, 0, index, constantFetch(array.typ.Count))
		}
		if e.By == nil && e.Number >= array.typ.Count { // what is read does not matter
			return array.at(&fetch.Expr{Of: e.Of}, constantFetch(0))
		}
		return array.at(e, index)
	case strings.HasPrefix(referred.libraryName(), "std::vector<bool"):
		return o, fmt.Errorf("%s packs its elements into bits; fetch a word of them, as in +0(+0(%[1]s)):x64", e.Of)
	case isSmart && referred.typ.Language() == dwarfinfo.CPlusPlus && referred.isTemplate():
		return pointer.at(e, index)
	case o.is(dwarfinfo.Reference) && !referred.typ.IsIndexable() && e.By == nil && e.Number == 0:
		return o.target()
	}
	return referred.at(e, index)
}

// at returns the element of a pointer or an array that e names, whose index is fetched as given.
func (o object) at(e *fetch.Expr, index probe.Fetch) (object, error) {
	if !o.typ.IsIndexable() {
		return o, fmt.Errorf("%s is a %s, not a pointer or an array; fetch it as it is", e.Of, o.typ)
	}
	element := o.typ.Elem
	size, err := sizeOf(element)
	switch {
	case element.Kind == dwarfinfo.Void, err != nil && (e.Number != 0 || e.By != nil):
		return o, fmt.Errorf("%s is a %s, which does not say what it points to; "+
			"give an offset and a type, as in +0(%[1]s):s32", e.Of, o.typ)
	case e.By != nil:
		first, err := o.asBase()
		return inMemoryAt(first.PlusScaled(fetch.Of(index), size, index.Type), element), err
	case o.is(dwarfinfo.Pointer):
		first, err := o.pointer()
		return inMemoryAt(first.Plus(e.Number*size), element), err
	// An array of one at the end of a struct is often allocated longer.
	case e.Number < 0, o.typ.Count > 1 && e.Number >= o.typ.Count:
		return o, fmt.Errorf("%s is a %s, which has no element %d; count from 0", e.Of, o.typ, e.Number)
	}
	o.offset, o.typ = o.offset+8*e.Number*size, element
	return o, nil
}
