package variables

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"probesh/internal/binary/abi"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/effects"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
)

// bySignature places a parameter by the types in the function's mangled name.
// why is the error for a function whose name has none.
func (s *Scope) bySignature(n int, why error) (object, error) {
	spelled, signed := s.name().Params()
	call := signature{Convention: s.convention(), variadic: slices.Contains(spelled, "...")}
	for _, name := range spelled {
		if name != "..." {
			call.params = append(call.params, abi.SignatureType(call.Arch, name))
		}
	}
	switch {
	case !signed:
		return object{}, s.withRawHint(why)
	case n >= len(call.params):
		return object{}, noSuchParam(len(call.params))
	case s.sym.Kind != symbols.Function && !s.sym.Binary.Code().IsEntry(s.Address):
		return object{}, errors.New("without debug information, a parameter can be placed only at its function's entry; " +
			"probe that")
	case s.name().Clone || s.name().Fragment():
		return object{}, fmt.Errorf("%s is a clone, whose parameters only debug information can place; "+
			"give its debug file", s.name().Symbol)
	}
	if placed := len(call.place(0)); placed <= n {
		return object{}, fmt.Errorf("without debug information, nothing says how many registers a %s takes; "+
			"give the debug file, or fetch a register such as arg%d", call.params[placed], n+1)
	}
	hidden, err := s.hiddenParams(call)
	if err != nil {
		return object{}, err
	}
	pieces := evaluate(call.place(hidden)[n], liveFrame{Scope: s})
	return s.asAtEntry(object{typ: call.params[n], pieces: pieces}, nil)
}

// signature is a C++ function's declared parameters. It leaves out the pointers
// that may be passed before them: this, and room for the result.
type signature struct {
	abi.Convention
	params   []*dwarfinfo.Type
	variadic bool
}

// place returns the places of the parameters after some hidden pointers.
func (c signature) place(hidden int) [][]dwarfinfo.Op {
	pointers := slices.Repeat([]*dwarfinfo.Type{abi.SignatureType(c.Arch, "void*")}, hidden)
	return c.Place(&dwarfinfo.Type{Kind: dwarfinfo.Void}, append(pointers, c.params...))[hidden:]
}

// fit compares the registers that the code reads with those that it would be
// passed. It is exact if the code reads just those.
func (c signature) fit(hidden int, uses []effects.Use) (possible, exact bool) {
	sizes := slices.Repeat([]int64{8}, hidden) // of what each register holds
	places := c.place(hidden)
	for i, ops := range places {
		for _, op := range ops {
			if op.Code == dwarfinfo.OpRegister && slices.Contains(c.Arguments, op.Register) {
				sizes = append(sizes, c.params[i].Size)
			}
		}
	}
	exact = len(places) == len(c.params) && !c.variadic
	complete := exact
	for i, use := range uses {
		switch {
		case i >= len(sizes):
			if use&effects.Read != 0 && complete {
				return false, false
			}
		case sizes[i] < 8 && use&effects.Whole != 0, i < hidden && use&effects.Narrow != 0 && use&effects.Whole == 0:
			return false, false
		case use&effects.Read == 0 && i == len(sizes)-1:
			exact = false
		}
	}
	return true, exact
}

// hiddenParams returns how many pointers are passed before the declared
// parameters. A mangled name tells neither a method from a function in a
// namespace, nor what is returned, so this asks which registers the code reads.
func (s *Scope) hiddenParams(call signature) (int, error) {
	least, usual, most := s.hiddenRange()
	var registers []string
	for _, number := range call.Arguments {
		registers = append(registers, call.Name(number))
	}
	var uses []effects.Use
	if body, err := s.sym.Binary.Code().FunctionAt(s.Address); err == nil {
		uses = effects.Inputs(call.Arch, body, registers)
	}
	var possible []int
	for hidden := least; hidden <= most; hidden++ {
		if fits, _ := call.fit(hidden, uses); fits {
			possible = append(possible, hidden)
		}
	}
	if len(possible) == 1 {
		return possible[0], nil
	}
	if len(possible) > 0 && possible[0] >= usual && uses != nil {
		_, exact := call.fit(possible[0], uses)
		switch {
		case !exact && possible[0] == 0 && s.name().Owner() != "": // it may be a method that ignores a parameter
		case s.mayReturnClass(): // if it does, and ignores its last parameter, it reads the same registers
			return 0, fmt.Errorf("without debug information, it cannot be told whether %s returns a class, "+
				"which would move its parameters; give the debug file, or fetch a register such as arg%d",
				s.name().Short(), possible[0])
		default:
			return possible[0], nil
		}
	}
	return 0, fmt.Errorf("without debug information, it cannot be told whether %s takes `this` before its parameters; "+
		"give the debug file, or fetch a register such as arg0 or arg1", s.name().Short())
}

// mayReturnClass reports whether the function hands its first register back, as one
// on x86-64 does with the room for a class that it returns.
func (s *Scope) mayReturnClass() bool {
	c := s.convention()
	body, err := s.sym.Binary.Code().FunctionAt(s.Address)
	return err == nil && c.ResultRoom == c.Arguments[0] &&
		effects.MayHandBack(body, c.Name(c.ResultRoom), c.Name(c.Results[0]))
}

// hiddenRange returns how many hidden pointers the function's name allows, and
// how many it suggests: classes are mostly capitalised, and namespaces not.
func (s *Scope) hiddenRange() (least, usual, most int) {
	name := s.name()
	if owner := len(name.Path) - 2; owner >= 0 && !strings.HasPrefix(name.Path[owner].Base, "(anonymous") {
		most = 1
		if scope := name.Path[owner]; scope.Args != "" || strings.IndexFunc(scope.Base, unicode.IsUpper) == 0 {
			usual = 1
		}
	}
	if name.SurelyMethod() {
		least, usual, most = 1, 1, 1
	}
	// A constructor of a class with virtual bases may take a table of them.
	if s.sym.Binary.File.Arch == elffile.AMD64 || name.Forwarder && !name.Thunk {
		most++
	}
	return least, usual, most
}
