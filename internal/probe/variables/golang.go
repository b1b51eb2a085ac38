package variables

import (
	"errors"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/gotable"
	"probesh/internal/probe"
)

// inGoRegisters reports whether this is a Go function that takes arguments in
// registers, and lists them all. The convention is then always right, while the debug
// information names a wrong register for about one parameter in 500.
func (c call) inGoRegisters() bool {
	return c.of.Language == dwarfinfo.Go && uses(slices.Concat(c.claims...), dwarfinfo.OpRegister) && c.listsAll()
}

// listsAll reports whether a Go function's parameters account for the room that its
// caller gives it. Older compilers leave out those named _.
func (c call) listsAll() bool {
	passed, _ := c.passedTypes()
	results, err := c.of.Results()
	return err == nil && c.convention().GoArgumentBytes(passed, results) >= c.sym.Binary.GoArgumentBytes(c.of.Entry)
}

// mayFollowBlank reports whether a parameter named _ may come before the one of an index, and
// go unnoticed by listsAll because it fits in the padding between the others.
func (c call) mayFollowBlank(i int) bool {
	const listsBlanksFrom = 22
	if release := c.of.GoRelease(); release == 0 || release >= listsBlanksFrom {
		return false
	}
	passed, hidden := c.passedTypes()
	if hidden >= 0 && hidden <= i {
		i++
	}
	results, _ := c.of.Results()
	blank := &dwarfinfo.Type{Kind: dwarfinfo.Bool, Size: 1}
	for at := range i + 1 {
		with := slices.Insert(slices.Clone(passed), at, blank)
		if c.convention().GoArgumentBytes(with, results) <= c.sym.Binary.GoArgumentBytes(c.of.Entry) {
			return true
		}
	}
	return false
}

// firstRegister returns the first register in a location, or -1.
func firstRegister(ops []dwarfinfo.Op) int {
	if at := slices.IndexFunc(ops, func(op dwarfinfo.Op) bool { return op.Code == dwarfinfo.OpRegister }); at >= 0 {
		return ops[at].Register
	}
	return -1
}

var errAfterBlank = errors.New("this release of Go may not describe a parameter named _, and one may come before it; " +
	"name that, build with Go 1.22 or later, or fetch a register such as arg1")

// dictionaryAt returns where among its listed parameters a generic Go function
// is passed the description of its type arguments, if it is.
func (c call) dictionaryAt() (index int, passed bool) {
	name := c.of.Name
	listed := slices.ContainsFunc(c.params, func(p *dwarfinfo.Variable) bool { return p.Name == ".dict" })
	if c.of.Language != dwarfinfo.Go || listed || !strings.Contains(name, "go.shape") {
		return 0, false
	}
	tail := strings.TrimPrefix(name[strings.LastIndexByte(name, ']')+1:], ")")
	if tail == "" {
		return 0, true
	}
	// A method has it after its receiver, and a closure finds it among its captures.
	stem := strings.TrimRight(tail, "0123456789")
	numbered := stem != tail && slices.Contains([]string{".func", ".gowrap", ".deferwrap"}, stem)
	closure := numbered || strings.ContainsAny(tail[1:], ".-")
	return 1, !closure && len(c.params) > 0 && !strings.HasPrefix(name, "type:")
}

func (o object) isGoInterface() bool {
	name := o.structName()
	return name == "runtime.iface" || name == "runtime.eface"
}

// recordDynamicType reads the hash of the type that an interface holds, for the shell to name.
func (s *Scope) recordDynamicType(o object) (probe.Fetch, error) {
	const tableTypeAt = 8
	runtime := s.sym.Binary.Go()
	descriptor, err := o.pointer()         // its first word
	if o.structName() == "runtime.iface" { // that is a table of methods
		descriptor, s.value.TypeNames = descriptor.Plus(tableTypeAt).Load(), runtime.MethodTypeNames()
	} else {
		s.value.TypeNames = runtime.TypeNames()
	}
	if len(s.value.TypeNames) == 0 {
		return probe.Fetch{}, errors.New("it is an interface, and the names of the program's types were not found; " +
			"fetch its pointer, as in err.data")
	}
	s.addStep(probe.NameType, 0)
	return recorded(descriptor.Plus(gotable.TypeHashAt).Load(), probe.Type{Size: 4}, err)
}

// lacksPadding reports whether a location's pieces fall short of the value. Go
// leaves out the gaps between members, which shifts all that follows them.
func lacksPadding(ops []dwarfinfo.Op, t *dwarfinfo.Type) bool {
	var bits int64
	for _, op := range ops {
		if op.Code == dwarfinfo.OpPiece {
			bits += op.Value
		}
	}
	return bits != 0 && bits != 8*t.Size
}
