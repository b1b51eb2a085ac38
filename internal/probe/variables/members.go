package variables

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe/fetch"
)

// member serves e, which names a member of o. It takes either of . and -> for
// both, as debuggers do, unless a smart pointer and what it leads to both have the member.
func (o object) member(e *fetch.Expr) (object, error) {
	o, err := o.followed()
	arrowLeft := e.Arrow
	if err == nil && o.is(dwarfinfo.Pointer) {
		arrowLeft = false
		o, err = o.target()
	}
	if err != nil {
		return o, err
	}
	if !o.is(dwarfinfo.Struct) {
		return o, fmt.Errorf("%s leads to a %s, which has no members; "+
			"fetch it as it is, or by an offset such as +8(%[1]s):s32", e.Of, o.typ)
	}
	own, ownErr := o.ownMember(e.Text)
	if ownErr == nil && (!arrowLeft || !o.isTemplate()) {
		return own, nil
	}
	inner, isSmart, innerErr := o.memberOfPointee(e.Text, maxIndirection)
	if isSmart && (innerErr == nil || ownErr != nil && o.isTemplate()) {
		return inner, innerErr
	}
	return own, ownErr
}

// memberOfPointee reports false unless o is a smart pointer to a struct.
func (o object) memberOfPointee(name string, depth int) (_ object, isSmart bool, err error) {
	target, isSmart, err := o.pointee()
	if err == nil && target.is(dwarfinfo.Pointer) { // as in Arc<Box<T>>
		target, err = target.target()
	}
	if err != nil || !target.is(dwarfinfo.Struct) {
		return object{}, err != nil, err
	}
	member, err := target.ownMember(name)
	if err != nil && depth > 0 && target.isTemplate() {
		if inner, isSmart, err := target.memberOfPointee(name, depth-1); isSmart {
			return inner, true, err
		}
	}
	return member, isSmart, err
}

// ownMember returns a member of a struct, of one of its bases, or of an anonymous member.
func (o object) ownMember(name string) (object, error) {
	if !o.is(dwarfinfo.Struct) {
		return o, fmt.Errorf("a %s has no members", o.typ)
	}
	search := memberSearch{name: name}
	if name[0] >= '0' && name[0] <= '9' { // of a Rust tuple
		search.name = "__" + name
	}
	if err := search.in(o.typ, 0, nil); err != nil {
		return o, err
	}
	return search.result(o)
}

// part returns one of a struct's members.
func (o object) part(m dwarfinfo.Member) object {
	o.typ, o.offset, o.bits = m.Type, o.offset+m.BitOffset, m.Bits
	return o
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
		return fmt.Errorf("the debug information declares %s but does not define it; "+
			"fetch the member by its offset, as in +8(p):s32", t)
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
		hint := choices(m.name, m.others)
		return of, &unknownNameError{fmt.Sprintf("%s has no member %s%s", of.typ, m.name, hint)}
	}
	switch found := m.found[0]; {
	case found.Static:
		return of, fmt.Errorf("%s is a static member; fetch it by its own name, as in Class::%s", m.name, m.name)
	case found.Virtual:
		return of, fmt.Errorf("%s is in a virtual base of %s, whose place is known only at run time; "+
			"fetch it in a method of that base", m.name, of.typ)
	case len(m.found) > 1:
		return of, fmt.Errorf("several bases of %s have a member %s; "+
			"fetch it by its offset, or in a method of one base", of.typ, m.name)
	default:
		return of.part(found), nil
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
