package dwarfinfo

import "debug/dwarf"

// Language returns that of the function through which the type was found.
func (t *Type) Language() Language { return t.language }

// Enumerators returns the names of an enumeration's values, and nil for any
// other type. Of several names for one value, the first stands.
func (t *Type) Enumerators() (map[int64]string, error) {
	if t.Kind == Struct || !t.die.exists() {
		return nil, nil
	}
	return query(t.die.unit.object().data, func() map[int64]string {
		names := map[int64]string{}
		for child := range t.die.children() {
			value := int64(child.attr(dwarf.AttrConstValue).number)
			if _, taken := names[value]; !taken && child.tag() == dwarf.TagEnumerator {
				names[value] = child.name()
			}
		}
		return names
	})
}

// FirstTypeArgument returns the T of a Struct such as Vec<T>, or ErrNotFound.
func (t *Type) FirstTypeArgument() (*Type, error) {
	d := t.die.unit.object().data
	return query(d, func() *Type {
		for child := range t.die.children() {
			if child.tag() == dwarf.TagTemplateTypeParameter {
				return d.typeOf(child, t.language)
			}
		}
		panic(failure{ErrNotFound})
	})
}

// Results returns the types of what the function returns. Only in Go can there
// be more than one.
func (f *Function) Results() ([]*Type, error) {
	return query(f.data(), func() (types []*Type) {
		if f.Language != Go {
			if t := f.data().typeOf(f.die, f.Language); t.Kind != Void {
				types = append(types, t)
			}
			return types
		}
		// Go describes a result twice where a deferred call can change it.
		seen := map[string]bool{}
		for _, p := range f.die.formals() {
			if p.isResult() && !seen[p.name()] {
				seen[p.name()] = true
				types = append(types, f.data().typeOf(p, f.Language))
			}
		}
		return types
	})
}
