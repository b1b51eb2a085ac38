package variables

import (
	"errors"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/dwarfinfo"
)

var (
	errNotStored = errors.New("the function has not yet stored it where the debug information says; " +
		"fetch the register that it is passed in, such as arg0, or probe a later line")
	errNotSet = errors.New("it is a local variable that has no value yet; " +
		"probe a line after its declaration, as in resolve(file, \"util.c:42\")")
)

// variable returns a parameter or a local of f.
func (s *Scope) variable(f *dwarfinfo.Function, v *dwarfinfo.Variable) (object, error) {
	if v.Parameter || v.Captured {
		return s.asAtEntry(s.variableHere(f, v))
	}
	place, err := s.locationOf(f, v)
	if err == nil && s.atReturn && (place.Listed || s.inFrame(place.Ops)) {
		return object{}, errors.New("it is a local variable, which is gone by the return; " +
			"fetch $ret, or probe a line, as in resolve(file, \"util.c:42\")")
	}
	return s.variableHere(f, v)
}

func (s *Scope) variableHere(f *dwarfinfo.Function, v *dwarfinfo.Variable) (object, error) {
	live := liveFrame{s, f}
	if v.Parameter && live.entered() && !f.Inlined && s.atCall(f) {
		return s.passed(f, v)
	}
	place, err := s.locationOf(f, v)
	if err != nil {
		return object{}, err
	}
	if f.Language == dwarfinfo.Go && lacksPadding(place.Ops, v.Type) {
		return object{}, errors.New("its parts cannot be told apart here; fetch it at the function's entry")
	}
	if s.isMisplaced(f, v, place.Ops) {
		return object{}, errNotStored
	}
	if !place.Listed && s.inFrame(place.Ops) && !inCallersFrame(f, v, place.Ops) {
		err = s.checkHome(f, v, place)
	}
	return object{typ: v.Type, pieces: evaluate(place.Ops, live)}, err
}

func (s *Scope) locationOf(f *dwarfinfo.Function, v *dwarfinfo.Variable) (dwarfinfo.Location, error) {
	point := dwarfinfo.After(s.Address)
	if s.entry.Line != nil {
		point = s.entry.Line.Point
	}
	if s.atCall(f) && !s.moved() {
		var err error
		if point, err = f.Start(); err != nil {
			return dwarfinfo.Location{}, err
		}
	}
	return v.At(point)
}

// inFrame reports whether a location depends on the state of a call, unlike a
// constant or a static variable.
func (s *Scope) inFrame(ops []dwarfinfo.Op) bool {
	return slices.ContainsFunc(ops, func(op dwarfinfo.Op) bool {
		return op.Code == dwarfinfo.OpRegister || op.Code == dwarfinfo.OpRegisterPlus || s.onStack(op)
	})
}

func (s *Scope) onStack(op dwarfinfo.Op) bool {
	c := s.convention()
	return op.Code == dwarfinfo.OpFrameBase || op.Code == dwarfinfo.OpCFA ||
		op.Code == dwarfinfo.OpRegisterPlus && (op.Register == c.SP || op.Register == c.FP)
}

// isMisplaced recognises a fault of GCC 12: until a parameter whose address is
// taken has been stored, it is said to be at the address that its register holds.
func (s *Scope) isMisplaced(f *dwarfinfo.Function, v *dwarfinfo.Variable, ops []dwarfinfo.Op) bool {
	viaRegister := func(ops []dwarfinfo.Op) bool {
		return len(ops) == 1 && ops[0].Code == dwarfinfo.OpRegisterPlus && !s.onStack(ops[0])
	}
	if !f.ByGCC() || f.Inlined || !v.Parameter || !v.Type.IsScalar() || !viaRegister(ops) {
		return false
	}
	first, err := v.At(dwarfinfo.Point{Address: f.Entry})
	return err != nil || viaRegister(first.Ops)
}

// inCallersFrame reports whether v was passed on the stack, by GCC's account,
// whose frame base is always the top of the frame.
func inCallersFrame(f *dwarfinfo.Function, v *dwarfinfo.Variable, ops []dwarfinfo.Op) bool {
	return v.Parameter && f.ByGCC() && ops[0].Code == dwarfinfo.OpFrameBase && ops[0].Value >= 0
}

// checkHome refuses a variable with a single location that does not hold its
// value yet.
func (s *Scope) checkHome(f *dwarfinfo.Function, v *dwarfinfo.Variable, place dwarfinfo.Location) error {
	if !v.Parameter && !v.Captured {
		return s.checkDeclared(f, v)
	}
	unoptimised, err := f.Host.Unoptimised()
	if err != nil {
		return err
	}
	end, stored := uint64(0), false
	if unoptimised {
		end, stored = s.storedAt(f.Host)
	}
	switch stacked := slices.ContainsFunc(place.Ops, s.onStack); {
	case stored && f.Host.Entry <= s.Address && s.Address < end:
		return errNotStored
	case !stored && stacked && (s.atCall(f) || s.beforeFirstCall(f.Host)):
		return errNotStored
	}
	return nil
}

// beforeFirstCall reports whether the scope lies before the first call that f
// makes. An optimiser puts off a store until something may read it.
func (s *Scope) beforeFirstCall(f *dwarfinfo.Function) bool {
	body, err := s.sym.Binary.Code().FunctionAt(f.Entry)
	return err != nil || !slices.ContainsFunc(body.Insts, func(inst code.Inst) bool {
		calls := inst.Kind == code.Call || inst.Kind == code.IndirectCall
		return calls && f.Entry <= inst.Address && inst.Address <= s.Address
	})
}

func (s *Scope) checkDeclared(f *dwarfinfo.Function, v *dwarfinfo.Variable) error {
	if s.atCall(f) {
		return errNotSet
	}
	declared, err := v.Declared()
	if err != nil {
		return err
	}
	data, err := s.sym.Binary.DWARF()
	if err != nil {
		return err
	}
	here, err := data.LineAt(s.Address)
	if s.entry.Line != nil {
		here = s.entry.Line.Position
	}
	if err == nil && here.File == declared.File && here.Line <= declared.Line {
		return errNotSet
	}
	return nil
}
