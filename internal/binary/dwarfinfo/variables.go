package dwarfinfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// Variable is a parameter, a local or a global.
type Variable struct {
	Name string // empty for an unnamed parameter
	Type *Type
	// Artificial marks one that the compiler added, such as this.
	Artificial bool
	Parameter  bool
	// Captured marks a local by which GCC describes what a lambda has captured.
	Captured bool
	// Dropped marks one that has no location anywhere in this instance.
	Dropped bool
	// LinkageName and External are set for globals, to find their symbols by.
	LinkageName string
	External    bool

	die die
}

func (f *Function) variable(e die) *Variable {
	v := &Variable{
		Name: e.name(), Type: f.data().typeOf(e, f.Language), die: e,
		Artificial: e.inherited(dwarf.AttrArtificial).number != 0,
		Dropped:    !e.hasValue(),
		Parameter:  e.tag() == dwarf.TagFormalParameter && !e.isResult(),
	}
	inLambda := strings.HasPrefix(f.Name, "operator()")
	v.Captured = v.Artificial && !v.Parameter && inLambda && !strings.HasPrefix(v.Name, "__")
	return v
}

// Same reports whether both stand for one variable of one function instance.
func (v *Variable) Same(other *Variable) bool { return v.die == other.die }

// Declared returns where the source declares the variable.
func (v *Variable) Declared() (Position, error) {
	return query(v.die.unit.object().data, v.die.declaredAt)
}

// formals returns the entry's own parameter entries, with packs unpacked.
func (e die) formals() (formals []die) {
	for child := range e.descendants(func(e die) bool { return e.tag() == tagGNUParameterPack }) {
		if child.tag() == dwarf.TagFormalParameter {
			formals = append(formals, child)
		}
	}
	return formals
}

// isResult reports whether a parameter entry is one of a Go function's results.
func (e die) isResult() bool {
	return e.unit.language() == Go && e.inherited(dwarf.AttrVarParam).number != 0
}

// Params returns the parameters in the source's order. Those that this instance
// has dropped are among them, without a location.
func (f *Function) Params() ([]*Variable, error) { return query(f.data(), f.params) }

func (f *Function) params() (params []*Variable) {
	own := f.die.formals()
	var merged []die
	origin := f.die.origin()
	if f.Language == Go && !f.Inlined {
		origin = f.die // which has them all, while its origin lacks the unnamed ones
	}
	for _, declared := range origin.formals() {
		// GCC may describe one parameter twice, and place it in the second entry.
		same := func(e die) bool { return e.origin() == declared.origin() }
		i := slices.IndexFunc(own, func(e die) bool { return same(e) && e.hasValue() })
		if i < 0 {
			i = slices.IndexFunc(own, same)
		}
		switch {
		case i >= 0:
			merged = append(merged, own[i])
			own = slices.DeleteFunc(own, same)
		case !declared.isVariantFlag():
			merged = append(merged, declared)
		}
	}
	for _, e := range append(merged, own...) {
		if !e.isResult() {
			params = append(params, f.variable(e))
		}
	}
	return params
}

// isVariantFlag reports whether e is a parameter that GCC declares for all the
// variants of a constructor or destructor, and that only some of them take.
func (e die) isVariantFlag() bool { return e.hasName("__in_chrg") || e.hasName("__vtt_parm") }

// Locals returns the local variables that are in scope at addr, outermost
// first, so that a later one hides an earlier one of its name.
func (f *Function) Locals(addr uint64) ([]*Variable, error) {
	return query(f.data(), func() (locals []*Variable) {
		inScope := func(e die) bool {
			if e.tag() != dwarf.TagLexDwarfBlock {
				return false
			}
			ranges := e.ranges()
			return len(ranges) == 0 || covers(ranges, addr)
		}
		described := map[die]bool{}
		var byDepth [maxChain][]die
		for e, depth := range f.die.descendants(inScope) {
			if depth < maxChain && (e.tag() == dwarf.TagVariable || e.tag() == dwarf.TagFormalParameter && e.isResult()) {
				byDepth[depth], described[e.origin()] = append(byDepth[depth], e), true
			}
		}
		// Statics, and what an instance has optimised out, are only in its origin.
		for e := range f.die.origin().children() {
			if e.tag() == dwarf.TagVariable && !described[e.origin()] {
				byDepth[0] = append(byDepth[0], e)
			}
		}
		for _, e := range slices.Concat(byDepth[:]...) {
			if e.name() != "" && !e.flag(dwarf.AttrDeclaration) {
				locals = append(locals, f.variable(e))
			}
		}
		return locals
	})
}
