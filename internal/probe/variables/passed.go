package variables

import (
	"fmt"
	"slices"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe/fetch"
)

// call is a function at its first instruction. There, debug information tends
// to describe what the prologue will have done, and even the statements that
// take no instruction, so the calling convention is often more reliable.
type call struct {
	liveFrame
	params []*dwarfinfo.Variable
	// claims has the location of each by the debug information.
	claims [][]dwarfinfo.Op
}

// passed returns a parameter at the first instruction of its function.
func (s *Scope) passed(f *dwarfinfo.Function, v *dwarfinfo.Variable) (object, error) {
	params, err := f.Params()
	if err != nil {
		return object{}, err
	}
	c := call{liveFrame: liveFrame{s, f}, params: params}
	for _, p := range params {
		place, err := s.locationOf(f, p)
		// In a clone, GCC's first view is spent on naming the new parameters.
		if err == nil && len(place.Ops) == 0 && s.name().Clone {
			place, err = p.At(dwarfinfo.Point{Address: f.Entry, View: 1})
		}
		if err != nil {
			return object{}, err
		}
		c.claims = append(c.claims, place.Ops)
	}
	pieces, err := c.find(slices.IndexFunc(params, v.Same))
	return object{typ: v.Type, pieces: pieces}, err
}

func (c call) find(i int) ([]piece, error) {
	v, claim := c.params[i], c.claims[i]
	switch {
	case c.borrowed && v.Artificial:
		return nil, fmt.Errorf("%s is a thunk, which has not yet adjusted %s; fetch other parameters", c.name().Text, v.Name)
	case c.borrowed, c.inGoRegisters():
	case v.Dropped, c.sharesRegister(i):
		return nil, errOptimisedOut
	case c.isPlain(claim): // where LLVM lets callers leave a parameter out, it also takes its location away
		return evaluate(claim, c), nil
	}
	conventional, err := c.byConvention(i)
	if c.inGoRegisters() && firstRegister(conventional) != firstRegister(claim) && c.mayFollowBlank(i) {
		return nil, errAfterBlank
	}
	if conventional != nil || err != nil {
		return evaluate(conventional, c), err
	}
	if c.borrowed || c.isMisplaced(c.of, v, claim) {
		return nil, errNotStored
	}
	var in frame = c
	if c.byLLVM() {
		if pieces := c.bySpills(i); pieces != nil {
			return pieces, nil
		}
		in = futureFrame{c.liveFrame}
	}
	pieces := evaluate(claim, in)
	cfa, err := c.cfa()
	for j, p := range pieces {
		if p.storage != nowhere && !c.isCallers(p, cfa) {
			pieces[j] = piece{bits: p.bits, why: errNotStored}
		}
	}
	return pieces, err
}

func (c call) byLLVM() bool { return byLLVM(c.of) }

// isPlain reports whether a location is one argument register, or pieces that each are.
func (c call) isPlain(ops []dwarfinfo.Op) bool {
	for i, op := range ops {
		argument := op.Code == dwarfinfo.OpRegister && slices.Contains(c.convention().Arguments, op.Register)
		if i%2 == 0 && !argument || i%2 == 1 && op.Code != dwarfinfo.OpPiece {
			return false
		}
	}
	return len(ops) > 0
}

// sharesRegister reports whether LLVM has two parameters in one register, as
// after i = j. Nothing tells which of them was passed there.
func (c call) sharesRegister(i int) bool {
	if !c.byLLVM() || !c.isPlain(c.claims[i]) {
		return false
	}
	for j, other := range c.claims {
		if j != i && c.isPlain(other) && other[0].Register == c.claims[i][0].Register {
			return true
		}
	}
	return false
}

// isCallers reports whether a piece of a parameter is somewhere that the caller
// can have filled in.
func (c call) isCallers(p piece, cfa fetch.Operand) bool {
	from := p.Innermost()
	if _, constant := from.Known(); constant || from.InImage() || from.Above(cfa) {
		return true
	}
	return slices.ContainsFunc(c.convention().Arguments, func(number int) bool {
		register, _ := c.register(number)
		return from.Above(register) || register.Above(from)
	})
}

// byConvention returns where the calling convention puts a parameter, or nil
// if that is not known or the compiler may not have kept to it.
func (c call) byConvention(i int) ([]dwarfinfo.Op, error) {
	if !c.keepsConvention(i) {
		return nil, nil
	}
	result, err := c.of.Result()
	if err != nil {
		return nil, err
	}
	types, hidden := c.passedTypes()
	places := c.convention().Place(result, types)
	if hidden >= 0 && hidden < len(places) {
		places = slices.Delete(places, hidden, hidden+1)
	}
	// An attribute such as ms_abi shows only in where the others are.
	for j, place := range places {
		disagrees := c.isPlain(c.claims[j]) && place[0].Register != c.claims[j][0].Register
		if disagrees && !c.borrowed && !c.inGoRegisters() {
			return nil, nil
		}
	}
	if i >= len(places) {
		return nil, nil
	}
	return places[i], nil
}

// passedTypes returns the types of all that the function is passed. hidden is the
// position of the one that is not among its parameters, or -1.
func (c call) passedTypes() (types []*dwarfinfo.Type, hidden int) {
	for _, p := range c.params {
		types = append(types, p.Type)
	}
	at, generic := c.dictionaryAt()
	if !generic {
		return types, -1
	}
	return slices.Insert(types, at, &dwarfinfo.Type{Kind: dwarfinfo.Pointer, Size: 8}), at
}

// keepsConvention reports whether the function takes the parameters that its
// source declares, up to the one of that index. GCC renames a function that does
// not. LLVM only has a constant, or nothing, for a parameter that it removed,
// and removes none from a function that other files can call.
func (c call) keepsConvention(i int) bool {
	f := c.of
	if f.Language == dwarfinfo.Go {
		return c.inGoRegisters()
	}
	changed := f.Rewritten || f.OwnConvention || c.name().Clone || c.name().Fragment()
	if changed || f.Language != dwarfinfo.C && f.Language != dwarfinfo.CPlusPlus {
		return false
	}
	if f.ByGCC() || c.borrowed {
		return true
	}
	exported := f.External && !c.sym.Binary.LinkageAt(f.Entry).Local
	for j, claim := range c.claims[:i+1] {
		if !c.inFrame(claim) && (len(claim) > 0 || !exported) || c.sharesRegister(j) {
			return false
		}
	}
	return true
}
