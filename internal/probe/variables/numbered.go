package variables

import (
	"errors"
	"fmt"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/effects"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// argument returns argN: an integer argument register, or a marker's argument.
func (s *Scope) argument(n int) (object, error) {
	if s.IsMarker() {
		value, t, err := s.markerArg(n)
		if err == nil && t.Size != 8 {
			return narrowArgument(value, t), nil
		}
		return valued(value, nil), err
	}
	c := s.convention()
	switch {
	case s.entry.Inlined:
		return object{}, errors.New("an inlined copy has no argument registers; fetch the parameter by its name")
	case s.isGoAssembly():
		return object{}, errors.New("it is Go assembly, which takes its arguments on the stack; " +
			"fetch them there, as in +8(%sp):s64 for a+0(FP)")
	case n >= len(c.Arguments):
		return object{}, fmt.Errorf("only arg0 to arg%d are passed in registers on %s; "+
			"fetch the parameter by its name, or from the stack, which begins at %+d(%%sp)",
			len(c.Arguments)-1, c.Arch, c.EntryCFA)
	case s.name().Clone:
		s.warnf("%s is a clone, whose registers may not hold the parameters in the source's order; "+
			"fetch them by name", s.name().Symbol)
	}
	return s.entryRegister(c.Arguments[n])
}

// entryRegister returns the value that a register has at the entry.
func (s *Scope) entryRegister(number int) (object, error) {
	if name := s.convention().Name(number); s.moved() && !s.preserved(name) {
		return object{}, changesInPrologue(name)
	}
	return s.asAtEntry(valued(fetch.Register(number), nil), nil)
}

func changesInPrologue(text string) error {
	return fmt.Errorf("%s changes in the prologue, and other values can be had only after that; "+
		"fetch it by its name, or in a probe of its own", text)
}

// narrowArgument gives a marker's argument a type, so that nothing is read beyond it.
func narrowArgument(value fetch.Operand, t probe.Type) object {
	number := dwarfinfo.Type{Kind: dwarfinfo.Signed, Size: int64(t.Size)}
	o := valued(value, number.Named(fmt.Sprintf("number of %d bytes", t.Size)))
	if t.Bits != 0 {
		o.typ.Size, o.offset = int64(t.Bits/8), int64(t.Shift)
	}
	return o
}

func (s *Scope) markerArg(n int) (fetch.Operand, probe.Type, error) {
	specs := fetch.SplitMarkerArgs(s.entry.MarkerArgs)
	switch {
	case len(specs) == 0:
		return fetch.Operand{}, probe.Type{}, errors.New("the marker has no arguments; drop args")
	case n >= len(specs):
		return fetch.Operand{}, probe.Type{}, fmt.Errorf("the marker's last argument is arg%d; count from 0", len(specs)-1)
	}
	return fetch.MarkerArg(s.sym.Binary.File.Arch, specs[n], s.markerSymbol)
}

// verbatim returns something that the kernel fetches by name, which means its
// state at the entry, or at the return if it is read there.
func (s *Scope) verbatim(text string) (object, error) {
	c := s.convention()
	stack := text == c.Name(c.SP) || strings.HasPrefix(text, "$stack")
	switch {
	// A kernel return probe sees the stack after the return address is popped, and any other before.
	case s.atReturn && stack && c.EntryCFA != 0 && !s.isGo():
		return object{}, fmt.Errorf("%s has no one value at a return; fetch the parameter by its name", text)
	case !s.atReturn && s.moved() && (stack || text[0] == '%' && !s.preserved(text)):
		return object{}, changesInPrologue(text)
	}
	value, err := fetch.ParseVerbatim(c.Arch, text)
	return valued(value, nil), err
}

func (s *Scope) preserved(register string) bool {
	body, err := s.sym.Binary.Code().FunctionAt(s.entry.Address)
	return err == nil && effects.Preserved(s.sym.Binary.File.Arch, body, s.Address, register)
}

// param returns $paramN, which counts the parameters that the source declares.
func (s *Scope) param(n int) (object, error) {
	f, err := s.function()
	if isUndescribed(err) {
		return s.bySignature(n, err)
	}
	if err != nil {
		return object{}, err
	}
	params, err := f.Params()
	count := 0
	for _, p := range params {
		if p.Artificial {
			continue
		}
		if count++; count == n+1 {
			return s.valueOf(f, p)
		}
	}
	if err == nil {
		err = noSuchParam(count)
	}
	return object{}, err
}

func noSuchParam(count int) error {
	return fmt.Errorf("the function's parameters number %d; count from $param0", count)
}
