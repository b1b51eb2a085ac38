package variables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/effects"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
)

// Fetch returns how the kernel is to read an expression in this scope.
func (s *Scope) Fetch(request fetch.Request) (probe.Fetch, error) {
	if n := int(request.Number); request.Op == fetch.Argument && request.Type == nil && s.IsMarker() {
		value, t, err := s.markerArg(n)
		return recorded(value, t, err)
	}
	if request.IsThreadName() {
		return threadName(request.Type)
	}
	o, err := s.object(request.Expr)
	if err != nil {
		return probe.Fetch{}, err
	}
	if o.typ == nil {
		return o.raw(request)
	}
	// A reference to something that has no value of its own gives its address.
	if o.is(dwarfinfo.Reference) && (request.Type == nil && o.typ.Elem.IsScalar() || request.Type != nil && request.Type.Kind != probe.Pointer) {
		if o, err = o.followed(); err != nil {
			return probe.Fetch{}, err
		}
	}
	if result, counted, err := o.countedText(request.Type); counted {
		return result, err
	}
	if request.Type != nil {
		return o.as(*request.Type)
	}
	t, err := typeFor(o.typ)
	if err != nil {
		return probe.Fetch{}, fmt.Errorf("%w; %s", err, partHint(request.Expr, o.typ))
	}
	return o.as(t)
}

func threadName(given *probe.Type) (probe.Fetch, error) {
	if given != nil && given.Kind != probe.String {
		return probe.Fetch{}, errors.New("the thread's name is a string; drop the type")
	}
	return probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: probe.Type{Kind: probe.String}}, nil
}

// raw reads an object that has no type of its own.
func (o object) raw(request fetch.Request) (probe.Fetch, error) {
	t := fetch.Word
	switch {
	case request.Type != nil:
		t = *request.Type
	case request.Op == fetch.Name:
		return probe.Fetch{}, fmt.Errorf("no debug information gives its type; add one, as in %s:s32", request.Expr)
	}
	switch {
	case t.Kind != probe.String:
		return o.number(t)
	case request.Op == fetch.Verbatim && strings.HasPrefix(request.Text, "@"): // the text lies there
		first, err := o.pointer()
		return recorded(first, t, err)
	case request.Op == fetch.Argument, request.Op == fetch.Verbatim:
		start, err := o.pointer()
		return text(start, 0, err)
	}
	start, err := o.address()
	return text(start, 0, err)
}

func text(start fetch.Operand, limit int64, err error) (probe.Fetch, error) {
	return recorded(start.Load(), probe.Type{Kind: probe.String, Size: int(max(0, limit))}, err)
}

// as reads a typed object as t, where that cannot give a wrong value.
func (o object) as(t probe.Type) (probe.Fetch, error) {
	switch {
	case t.Kind == probe.String && o.is(dwarfinfo.Pointer, dwarfinfo.Signed, dwarfinfo.Unsigned) && o.typ.Size == 8:
		start, err := o.pointer()
		return text(start, 0, err)
	case t.Kind == probe.String && o.is(dwarfinfo.Array):
		start, err := o.address()
		return text(start, o.typ.Size, err)
	case t.Kind == probe.String:
		return probe.Fetch{}, fmt.Errorf("it is a %s, and only a pointer or an array can be read as a string; drop the type, or name such a member", o.typ)
	case o.is(dwarfinfo.Float) && t.Kind == probe.Float && int64(t.Size) != o.typ.Size,
		t.Kind == probe.Float && int64(t.Size) > o.typ.Size && o.typ.Size > 0:
		return probe.Fetch{}, fmt.Errorf("it is a %s, which has %d bytes; drop the type", o.typ, o.typ.Size)
	case int64(t.Size) > o.typ.Size && isWordSize(o.typ.Size):
		t.Size = int(o.typ.Size) // what lies beyond it is no part of it
	}
	return o.number(t)
}

func isWordSize(n int64) bool { return n == 1 || n == 2 || n == 4 || n == 8 }

// typeFor returns how a value of type t is recorded.
func typeFor(t *dwarfinfo.Type) (probe.Type, error) {
	recorded := probe.Type{Size: int(t.Size)}
	switch {
	case t.IsIndexable() && t.Elem.Char:
		return probe.Type{Kind: probe.String}, nil
	case !t.IsScalar():
		return recorded, fmt.Errorf("it is a %s, which is not a single value", t)
	case !isWordSize(t.Size), t.Kind == dwarfinfo.Float && t.Size < 4:
		return recorded, fmt.Errorf("it is a %s, and the kernel fetches no number of %d bytes", t, t.Size)
	}
	switch t.Kind {
	case dwarfinfo.Signed:
		recorded.Kind = probe.Signed
	case dwarfinfo.Bool:
		recorded.Kind = probe.Bool
	case dwarfinfo.Float:
		recorded.Kind = probe.Float
	case dwarfinfo.Pointer, dwarfinfo.Reference:
		recorded.Kind = probe.Pointer
	}
	return recorded, nil
}

// partHint says what to ask for instead of a value that cannot be recorded whole.
func partHint(e *fetch.Expr, t *dwarfinfo.Type) string {
	switch t.Kind {
	case dwarfinfo.Array:
		return fmt.Sprintf("fetch an element, as in %s[0]", e.Tight())
	case dwarfinfo.Struct:
		layout, err := t.Layout()
		for i := 0; err == nil && i < len(layout.Members); i++ {
			if m := layout.Members[i]; m.Name != "" && !m.Static && !strings.HasPrefix(m.Name, "_vptr") {
				return fmt.Sprintf("fetch a member, as in %s.%s", e.Tight(), m.Name)
			}
		}
	}
	return fmt.Sprintf("fetch its bits, as in %s:x64", e)
}

// Retval returns how the function's result is read where it returns. A given
// type is taken at its word, and then no debug information is loaded.
func (s *Scope) Retval(given *probe.Type) (probe.Fetch, error) {
	t, result := fetch.Word, fetch.Register(s.convention().Result)
	if given != nil {
		t = *given
	} else if f, err := s.function(); err == nil {
		return s.typedRetval(f, result)
	} else if !isUndescribed(err) {
		return probe.Fetch{}, err
	} else if errors.Is(err, dwarfinfo.ErrSplit) {
		s.warnf("retval is read as s64, since %v", err)
	}
	switch t.Kind {
	case probe.Float:
		return probe.Fetch{}, errFloatResult
	case probe.String:
		return text(result, 0, nil)
	}
	return recorded(result, t, nil)
}

var errFloatResult = errors.New("a float is returned in a floating-point register, which a uprobe cannot read; use ret without retval")

func (s *Scope) typedRetval(f *dwarfinfo.Function, register fetch.Operand) (probe.Fetch, error) {
	t, err := f.Result()
	switch {
	case err != nil:
		return probe.Fetch{}, err
	case t.Kind == dwarfinfo.Void:
		return probe.Fetch{}, errors.New("the function returns nothing; use ret without retval")
	case t.Kind == dwarfinfo.Float, t.Kind == dwarfinfo.Complex:
		return probe.Fetch{}, errFloatResult
	case f.Rewritten:
		return probe.Fetch{}, errors.New("the optimiser has changed what this function takes and returns; give retval a type to see its result register anyway")
	case f.Language != dwarfinfo.Go && !s.setsResult():
		return probe.Fetch{}, errors.New("the optimiser has dropped it, as no caller needs it; use ret without retval")
	case s.mayDropResult():
		s.warnf("the optimiser may have dropped the result of %s if no caller uses it, and retval then means nothing", s.name().Symbol)
	}
	o := valued(register, t)
	if f.Language == dwarfinfo.Go || f.Language == dwarfinfo.Rust {
		if result, counted, err := s.resultPair(t).countedText(nil); counted && t.Size == 16 {
			return result, err
		}
	}
	if t.Kind == dwarfinfo.Reference && t.Elem.IsScalar() {
		if o, err = o.followed(); err != nil {
			return probe.Fetch{}, err
		}
	}
	recordAs, err := typeFor(o.typ)
	if err != nil {
		return probe.Fetch{}, fmt.Errorf(`%w; give retval a type, such as "x64", to see the first result register`, err)
	}
	return o.as(recordAs)
}

// setsResult reports false if the function's code is sure to leave the result
// register alone. Where that also holds an argument, this proves nothing.
func (s *Scope) setsResult() bool {
	c := s.convention()
	body, err := s.sym.Binary.Code().FunctionAt(s.entry.Address)
	return err != nil || slices.Contains(c.Arguments, c.Result) || effects.Writes(c.Arch, body, c.Name(c.Result))
}
