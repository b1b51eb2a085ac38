package variables

import (
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe/fetch"
)

// markerSymbol returns the address of the variable that a marker's operand names. The
// name is the assembler's, so it means a static of the marker's own file if there is one.
func (s *Scope) markerSymbol(name string) (fetch.Operand, error) {
	all, err := s.sym.Binary.Variables(name)
	if err != nil {
		return fetch.Operand{}, err
	}
	all = slices.DeleteFunc(all, func(v symbols.Variable) bool { return v.Mangled != name })
	meant := all
	for _, narrow := range []func([]symbols.Variable) []symbols.Variable{s.describedHere, s.ofThisFile, s.usedHere} {
		if len(meant) <= 1 {
			break
		}
		if fewer := narrow(slices.Clone(meant)); len(fewer) > 0 {
			meant = fewer
		}
	}
	switch {
	case len(meant) == 0:
		return fetch.Operand{}, fmt.Errorf("the marker keeps it in %s, which has no symbol here; "+
			"give the file's debug file", name)
	case len(meant) > 1:
		return fetch.Operand{}, fmt.Errorf("the marker keeps it in %s, and nothing shows which of the %d of that name; "+
			"build with -g, or give the file's debug file", name, len(meant))
	case meant[0].ThreadLocal:
		return fetch.Operand{}, errThreadLocal
	}
	return s.image(meant[0].Address)
}

// describedHere keeps the variables that the debug information has in scope. Where the
// unit only declares the name, that is the one that is not static.
func (s *Scope) describedHere(candidates []symbols.Variable) []symbols.Variable {
	f, err := s.function()
	if err != nil {
		return nil
	}
	name, _, _ := strings.Cut(candidates[0].Name, ".") // GCC numbers a function's statics
	globals, _ := f.Globals(name, false)               // what cannot be read is no evidence
	locals, _ := f.Locals(s.Address)
	inScope := slices.Concat(globals, locals)
	return slices.DeleteFunc(candidates, func(candidate symbols.Variable) bool {
		return !slices.ContainsFunc(inScope, func(v *dwarfinfo.Variable) bool {
			place, _ := v.At(dwarfinfo.After(s.Address))
			if len(place.Ops) == 1 && place.Ops[0].Code == dwarfinfo.OpAddress {
				return uint64(place.Ops[0].Value) == candidate.Address
			}
			return v.Dropped && v.External && candidate.Unit == ""
		})
	})
}

// ofThisFile keeps the statics of the file that the symbols give a static function.
func (s *Scope) ofThisFile(candidates []symbols.Variable) []symbols.Variable {
	unit := s.sym.Binary.LinkageAt(s.Address).Unit
	return slices.DeleteFunc(candidates, func(v symbols.Variable) bool { return unit == "" || v.Unit != unit })
}

// usedHere keeps the variables that the function's instructions name.
func (s *Scope) usedHere(candidates []symbols.Variable) []symbols.Variable {
	body, err := s.sym.Binary.Code().FunctionAt(s.Address)
	return slices.DeleteFunc(candidates, func(v symbols.Variable) bool {
		return err != nil || !slices.ContainsFunc(body.Insts, func(inst code.Inst) bool {
			return inst.Target-v.Address < max(1, v.Size)
		})
	})
}
