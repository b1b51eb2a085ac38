package variables

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

var errFloatResult = errors.New("a float is returned in a floating-point register, which a uprobe cannot read; " +
	"use ret without retval")

// Retval returns how the function's result is read where it returns. A given
// type is taken at its word, and then no debug information is loaded.
func (s *Scope) Retval(given *probe.Type) (Value, error) {
	value, err := s.FetchAtReturn(fetch.Request{Expr: &fetch.Expr{Op: fetch.Result}, Type: given})
	if _, compound := errors.AsType[*compoundError](err); compound {
		return value, fmt.Errorf(`%w, with ret_args; or give retval a type, such as "x64", `+
			"to see the first result register", err)
	}
	return value, err
}

// result returns $retN.
func (s *Scope) result(n int) (object, error) {
	if !s.atReturn {
		return object{}, errors.New("there is no result yet at the entry; use retval=True, or put it in ret_args")
	}
	if s.isGoAssembly() {
		return s.resultRegister(n)
	}
	f, err := s.function()
	if errors.Is(err, dwarfinfo.ErrSplit) {
		s.warnf("the result is read as s64, since %v", err)
	}
	if isUndescribed(err) || err == nil && n > 0 && f.Language != dwarfinfo.Go {
		return s.resultRegister(n)
	}
	if err != nil {
		return object{}, err
	}
	results, err := f.Results()
	switch {
	case err != nil:
		return object{}, err
	case len(results) == 0:
		return object{}, errors.New("the function returns nothing; use ret without retval")
	case n >= len(results):
		return object{}, fmt.Errorf("its last result is $ret%d; count from 0", len(results)-1)
	case f.Language == dwarfinfo.Go:
		return s.goResult(f, results, n)
	}
	return s.nativeResult(f, results[0])
}

// resultRegister returns $retN without a type: the Nth register that results come back in.
func (s *Scope) resultRegister(n int) (object, error) {
	registers := s.convention().Results
	switch {
	case s.isGoAssembly():
		return object{}, errors.New("it is Go assembly, which leaves its results on the stack, after its arguments; " +
			`fetch them there, as in ret_args = ["+24(%sp):s64"] for ret+16(FP)`)
	case n >= len(registers):
		return object{}, fmt.Errorf("the last register for a result is $ret%d; count from 0", len(registers)-1)
	}
	return valued(fetch.Register(registers[n]), nil), nil
}

func (s *Scope) goResult(f *dwarfinfo.Function, results []*dwarfinfo.Type, n int) (object, error) {
	params, err := f.Params()
	if err != nil {
		return object{}, err
	}
	c := call{liveFrame: liveFrame{s, f}, params: params}
	passed, _ := c.passedTypes()
	places := s.convention().PlaceGoResults(passed, results)
	// Results on the stack follow the parameters there.
	if n >= len(places) || s.inCallersStack(places[n]) && !c.listsAll() {
		return object{}, errResultPlace
	}
	return object{typ: results[n], pieces: evaluate(places[n], liveFrame{Scope: s})}, nil
}

func (s *Scope) inCallersStack(place []dwarfinfo.Op) bool {
	return slices.ContainsFunc(place, s.onStack)
}

var errResultPlace = errors.New("nothing says how a value of this type is returned; " +
	`give it a type, such as "x64", to see the first result register`)

// nativeResult returns the result of a function in C, C++ or Rust.
func (s *Scope) nativeResult(f *dwarfinfo.Function, t *dwarfinfo.Type) (object, error) {
	c := s.convention()
	place, inMemory := c.PlaceResult(t)
	if _, isString := (object{typ: t}).stringLayout(); isString { // whose members may not be described
		inMemory = true
	}
	_, isSequence := object{typ: t}.sequence()
	switch {
	case t.Kind == dwarfinfo.Float, t.Kind == dwarfinfo.Complex:
		return object{}, errFloatResult
	case f.Rewritten:
		return object{}, errors.New("the optimiser has changed what this function takes and returns; " +
			"give retval a type to see its result register anyway")
	case t.IsScalar() && t.Size <= 8:
		place = c.ResultWords(1)
	// Rust has no fixed convention. It is known only for a slice, for one pointer, and for a large value.
	case f.Language == dwarfinfo.Rust && t.Size > 32, f.Language == dwarfinfo.Rust && isSequence && t.Size > 16:
		return s.resultInMemory(f, t)
	case f.Language == dwarfinfo.Rust && (t.Size != 8 || len(object{typ: t}.pointers()) != 1) && !isSequence:
		return object{typ: t, pieces: []piece{{why: errResultPlace}}}, nil
	case inMemory:
		return s.resultInMemory(f, t)
	case f.Language == dwarfinfo.Rust:
		place = c.ResultWords(int(t.Size / 8))
	case place == nil:
		return object{typ: t, pieces: []piece{{why: errResultPlace}}}, nil
	}
	return object{typ: t, pieces: evaluate(place, liveFrame{Scope: s})}, s.checkResultIsSet(f, place)
}

// resultInMemory returns a result for which the caller has passed room.
func (s *Scope) resultInMemory(f *dwarfinfo.Function, t *dwarfinfo.Type) (object, error) {
	c := s.convention()
	// The convention of x86-64 hands the room's address back, and that of arm64 does not.
	handedBack := slices.Contains(c.Arguments, c.ResultRoom)
	rewritable := s.name().Clone || s.mayBeRewrittenByLLVM(f)
	switch {
	case s.name().Clone, rewritable && !handedBack:
		return object{typ: t, pieces: []piece{{why: errResultPlace}}}, nil
	case handedBack && !rewritable:
		return inMemoryAt(fetch.Register(c.Results[0]), t), nil
	}
	room, err := s.entryRegister(c.ResultRoom)
	if err != nil {
		return object{}, err
	}
	address, err := room.pointer()
	return inMemoryAt(address, t), err
}
