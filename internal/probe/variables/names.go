package variables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe/fetch"
)

// visible is a parameter or a local, under the name that reaches it.
type visible struct {
	name string
	*dwarfinfo.Variable
}

// variables returns the parameters and then the locals, without those that
// others hide. A parameter with no name of its own goes by its number.
func (s *Scope) variables(f *dwarfinfo.Function) (all []visible, err error) {
	params, err := f.Params()
	if err != nil {
		return nil, err
	}
	number := 0
	for _, p := range params {
		name := strings.TrimPrefix(p.Name, "&")
		if name == "" || slices.ContainsFunc(all, func(v visible) bool { return v.name == name }) {
			name = fmt.Sprintf("$param%d", number)
		}
		if !p.Artificial {
			number++
		}
		if !p.Artificial || p.Name != "" && name[0] != '$' {
			all = append(all, visible{name, p})
		}
	}
	locals, err := f.Locals(s.Address)
	for _, local := range locals {
		name := strings.TrimPrefix(local.Name, "&")
		at := slices.IndexFunc(all, func(v visible) bool { return v.name == name })
		switch {
		case at < 0:
			all = append(all, visible{name, local})
		case !all[at].Parameter || !s.atCall(f):
			all[at].Variable = local
		}
	}
	return all, err
}

// Names returns expressions for the parameters and, if asked, the locals.
func (s *Scope) Names(locals bool) (expressions []string, err error) {
	if s.IsMarker() {
		for i := range fetch.SplitMarkerArgs(s.entry.MarkerArgs) {
			expressions = append(expressions, fmt.Sprintf("arg%d", i))
		}
		return expressions, nil
	}
	f, err := s.function()
	if types, signed := s.name().Params(); signed && isUndescribed(err) {
		for i, spelled := range types {
			if spelled != "..." {
				expressions = append(expressions, fmt.Sprintf("$param%d", i))
			}
		}
		return expressions, nil
	}
	if err != nil {
		return nil, s.withRawHint(err)
	}
	all, err := s.variables(f)
	for _, v := range all {
		// Names that begin with . or ~ are Go's own.
		if (v.Parameter || locals && (v.Captured || !v.Artificial)) && strings.IndexAny(v.name, ".~") != 0 {
			expressions = append(expressions, v.name)
		}
	}
	return expressions, err
}

func (s *Scope) withRawHint(err error) error {
	if s.isGoAssembly() {
		return fmt.Errorf("%w; fetch them from the stack, as in +8(%%sp):s64 for a+0(FP)", err)
	}
	if isUndescribed(err) {
		return fmt.Errorf("%w; arg0, arg1 and so on need none", err)
	}
	return err
}

// named looks a name up as the source would: among the function's own
// variables, then the members of its object, then the globals.
func (s *Scope) named(name string) (object, error) {
	f, err := s.function()
	if isUndescribed(err) {
		if o, found, symbolErr := s.dataSymbol(name, nil); found {
			return o, symbolErr
		}
	}
	if err != nil {
		return object{}, s.withRawHint(err)
	}
	all, err := s.variables(f)
	if err != nil {
		return object{}, err
	}
	var own []string
	for _, v := range all {
		if v.name == name {
			return s.valueOf(f, v.Variable)
		}
		own = append(own, v.name)
	}
	if o, found, err := s.memberOfThis(f, all, name); found {
		return o, err
	}
	if o, found, err := s.global(f, name); found || err != nil {
		return o, err
	}
	hint := choices(name, own)
	if globals, err := f.GlobalNames(); err == nil {
		hint = cmp.Or(suggest.Hint(name, append(own, globals...)), hint, "; it has no variables")
	}
	return object{}, &unknownNameError{fmt.Sprintf("there is no variable %s in %s%s", name, f.QualifiedName, hint)}
}

func (s *Scope) valueOf(f *dwarfinfo.Function, v *dwarfinfo.Variable) (object, error) {
	o, err := s.variable(f, v)
	if err == nil && strings.HasPrefix(v.Name, "&") && o.is(dwarfinfo.Pointer) { // Go has moved it to the heap
		return o.target()
	}
	return o, err
}

// searchThis looks for a member of the object whose method has these variables.
func searchThis(all []visible, name string) (search memberSearch, found bool) {
	if len(all) == 0 || !all[0].Artificial {
		return search, false
	}
	this := all[0].Type
	if this.Kind != dwarfinfo.Pointer || this.Elem.Kind != dwarfinfo.Struct {
		return search, false
	}
	search.name = name
	err := search.in(this.Elem, 0, nil)
	return search, err == nil && len(search.found) > 0 && !search.found[0].Static
}

func (s *Scope) memberOfThis(f *dwarfinfo.Function, all []visible, name string) (_ object, found bool, err error) {
	search, found := searchThis(all, name)
	if !found {
		return object{}, false, nil
	}
	this, err := s.variable(f, all[0].Variable)
	if err == nil {
		this, err = this.target()
	}
	if err == nil {
		this, err = search.result(this)
	}
	return this, true, err
}

func (s *Scope) global(f *dwarfinfo.Function, name string) (_ object, found bool, err error) {
	// Searching every unit takes seconds in a large file, and is in vain for a
	// name that no symbol has.
	data, err := s.sym.Binary.Variables(name)
	if err != nil {
		return object{}, false, err
	}
	globals, err := f.Globals(name, len(data) > 0 || f.Language == dwarfinfo.Go)
	switch {
	case err != nil:
		return object{}, false, err
	case len(globals) == 0:
		return s.dataSymbol(name, nil)
	case len(globals) > 1:
		return object{}, true, ambiguous(name, globals)
	}
	v := globals[0]
	if v.Dropped && v.External {
		return s.declared(v)
	}
	place, err := v.At(dwarfinfo.After(s.Address))
	return object{typ: v.Type, pieces: evaluate(place.Ops, liveFrame{s, f})}, true, err
}

func ambiguous(name string, globals []*dwarfinfo.Variable) error {
	var listed []string
	for _, v := range globals {
		at, _ := v.Declared() // the name alone will do
		listed = append(listed, fmt.Sprintf("%s (%s)", v.Name, at))
	}
	return fmt.Errorf("%s may mean %s; give its scope, or probe a function in its own source file",
		name, strings.Join(listed, " or "))
}

// declared returns a global that the function's unit only declares.
func (s *Scope) declared(v *dwarfinfo.Variable) (_ object, found bool, err error) {
	symbol := cmp.Or(v.LinkageName, v.Name)
	slot, imported, err := s.sym.Binary.File.GOTEntry(symbol)
	if imported || err != nil {
		return inMemoryAt(s.fileRelative(slot).Load().Mapped(), v.Type), true, err
	}
	if o, found, err := s.dataSymbol(symbol, v.Type); found {
		return o, true, err
	}
	return object{}, true, fmt.Errorf("%s only declares it; probe a function in the file that defines it",
		s.sym.Binary.File.Path)
}

// dataSymbol returns a global by its linker symbol. t is its type, if that is known.
func (s *Scope) dataSymbol(name string, t *dwarfinfo.Type) (_ object, found bool, err error) {
	data, err := s.sym.Binary.Variables(name)
	if t != nil && len(data) > 1 { // a declaration cannot mean another unit's static
		data = slices.DeleteFunc(data, func(v symbols.Variable) bool { return v.Unit != "" })
	}
	switch {
	case err != nil || len(data) == 0:
		return object{}, err != nil, err
	case len(data) > 1:
		return object{}, true, fmt.Errorf("%d variables are named %s; "+
			"give its scope, or probe a function in its own source file", len(data), name)
	case data[0].ThreadLocal:
		return object{}, true, errThreadLocal
	}
	address, err := s.image(data[0].Address)
	return inMemoryAt(address, t), true, err
}
