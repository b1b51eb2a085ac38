package locate

import (
	"fmt"
	"slices"

	"probesh/internal/dwarfinfo"
	"probesh/internal/fetch"
)

// passed returns a parameter at the first instruction of its function. There,
// debug information tends to describe what the prologue will have done, and
// the calling convention is the better witness. LLVM even describes what
// statements that need no instruction will have done.
func (s *Scope) passed(f *dwarfinfo.Function, v *dwarfinfo.Variable, place dwarfinfo.Location) (object, error) {
	live := liveFrame{s, f}
	described := object{typ: v.Type, pieces: evaluate(place.Ops, live)}
	switch {
	case s.borrowed && v.Artificial:
		return object{}, fmt.Errorf("%s is a thunk, which has not yet adjusted %s; fetch other parameters", s.name().Text, v.Name)
	case s.borrowed:
	case v.Dropped, f.ByGCC() && s.isPlain(place.Ops):
		return described, nil
	}
	conventional, err := s.byConvention(f, v)
	switch {
	case err != nil:
		return object{}, err
	case conventional != nil:
		return object{typ: v.Type, pieces: evaluate(conventional, live)}, nil
	case s.borrowed:
		return object{}, errNotStored
	}
	var in frame = live
	if !f.ByGCC() && f.Language != dwarfinfo.Go {
		in = futureFrame{live}
	}
	described.pieces = evaluate(place.Ops, in)
	cfa, err := live.cfa()
	for i, p := range described.pieces {
		if p.storage != nowhere && !s.isCallers(p, cfa, f, v.Type) {
			described.pieces[i] = piece{bits: p.bits, why: errNotStored}
		}
	}
	return described, err
}

// isPlain reports whether a location is one argument register, or pieces that each are.
func (s *Scope) isPlain(ops []dwarfinfo.Op) bool {
	for i, op := range ops {
		argument := op.Code == dwarfinfo.OpRegister && slices.Contains(s.convention().Arguments, op.Register)
		if i%2 == 0 && !argument || i%2 == 1 && op.Code != dwarfinfo.OpPiece {
			return false
		}
	}
	return len(ops) > 0
}

// isCallers reports whether a piece of a parameter is somewhere that the caller
// can have filled in.
func (s *Scope) isCallers(p piece, cfa fetch.Operand, f *dwarfinfo.Function, t *dwarfinfo.Type) bool {
	from := p.Innermost()
	if _, constant := from.Known(); constant || from.InImage() || from.Above(cfa) {
		return true
	}
	// GCC 12 places a number whose address is taken at the address that it is.
	if p.storage == inMemory && t.IsScalar() && f.ByGCC() {
		return false
	}
	return slices.ContainsFunc(s.convention().Arguments, func(number int) bool {
		register, _ := s.register(number)
		return from.Above(register) || register.Above(from)
	})
}

// byConvention returns where the calling convention puts a parameter, or nil
// if that is not known or the compiler may not have kept to it.
func (s *Scope) byConvention(f *dwarfinfo.Function, v *dwarfinfo.Variable) ([]dwarfinfo.Op, error) {
	params, err := f.Params()
	if err != nil || !s.keepsConvention(f, params) {
		return nil, err
	}
	result, err := f.Result()
	if err != nil {
		return nil, err
	}
	var types []*dwarfinfo.Type
	for _, p := range params {
		types = append(types, p.Type)
	}
	places := s.convention().Place(result, types)
	at := slices.IndexFunc(params, v.Same)
	if at < 0 || at >= len(places) {
		return nil, nil
	}
	if contradicted, err := s.contradicts(f, params, places); contradicted || err != nil {
		return nil, err
	}
	return places[at], nil
}

// contradicts reports whether the debug information has any parameter in another
// register than the convention does, as with the attribute ms_abi.
func (s *Scope) contradicts(f *dwarfinfo.Function, params []*dwarfinfo.Variable, places [][]dwarfinfo.Op) (bool, error) {
	// After i = j, LLVM has both in the register of j.
	mayShare := !f.ByGCC() && !anyDropped(params)
	for i, conventional := range places {
		place, err := s.locationOf(f, params[i])
		if err != nil {
			return false, err
		}
		if s.borrowed || !s.isPlain(place.Ops) {
			continue
		}
		if mayShare {
			conventional = slices.Concat(places...)
		}
		if !slices.ContainsFunc(conventional, func(op dwarfinfo.Op) bool { return op.Register == place.Ops[0].Register }) {
			return true, nil
		}
	}
	return false, nil
}

func anyDropped(params []*dwarfinfo.Variable) bool {
	return slices.ContainsFunc(params, func(p *dwarfinfo.Variable) bool { return p.Dropped })
}

// keepsConvention reports whether f takes the parameters that its source
// declares. GCC renames a function that does not; LLVM drops their locations.
func (s *Scope) keepsConvention(f *dwarfinfo.Function, params []*dwarfinfo.Variable) bool {
	if f.Language != dwarfinfo.C && f.Language != dwarfinfo.CPlusPlus || f.Rewritten || f.OwnConvention || s.name().Clone || s.name().Fragment() {
		return false
	}
	return f.ByGCC() || f.External || !anyDropped(params)
}
