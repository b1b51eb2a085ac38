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
	case n >= len(c.Arguments):
		return object{}, fmt.Errorf("only arg0 to arg%d are passed in registers on %s; fetch the parameter by its name, or from the stack, which begins at %+d(%%sp)",
			len(c.Arguments)-1, c.Arch, c.EntryCFA)
	case s.name().Clone:
		s.warnf("%s is a clone, whose registers may not hold the parameters in the source's order; fetch them by name", s.name().Symbol)
	}
	return s.verbatim(c.Name(c.Arguments[n]))
}

// narrowArgument gives a marker's argument a type, so that nothing is read beyond it.
func narrowArgument(value fetch.Operand, t probe.Type) object {
	o := valued(value, dwarfinfo.Type{Kind: dwarfinfo.Signed, Size: int64(t.Size)}.Named(fmt.Sprintf("number of %d bytes", t.Size)))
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
	return fetch.MarkerArg(s.sym.Binary.File.Arch, specs[n], func(name string) (fetch.Operand, error) {
		o, found, err := s.dataSymbol(name, nil)
		if !found {
			err = fmt.Errorf("the marker keeps it in %s, which has no symbol here; give the file's debug file", name)
		}
		if err != nil {
			return fetch.Operand{}, err
		}
		return o.address()
	})
}

// verbatim returns something that the kernel fetches by name, which means its
// state at the entry.
func (s *Scope) verbatim(text string) (object, error) {
	c := s.convention()
	stack := text == c.Name(c.SP) || strings.HasPrefix(text, "$stack")
	if s.moved() && (stack || text[0] == '%' && !s.preserved(text)) {
		return object{}, fmt.Errorf("%s changes in the prologue, and other values can be had only after that; fetch it by its name, or in a probe of its own", text)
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
