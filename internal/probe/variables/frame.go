package variables

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/probe/fetch"
)

// liveFrame is the frame as it is at the scope's address.
type liveFrame struct {
	*Scope
	of *dwarfinfo.Function // nil at the entry of one that is not described
}

func (f liveFrame) entered() bool { return f.of == nil || f.borrowed || f.Address == f.of.Host.Entry }

func (s *Scope) register(number int) (fetch.Operand, error) {
	_, ok := cfi.KernelRegister(s.sym.Binary.File.Arch, number)
	switch {
	case !ok:
		return fetch.Operand{}, errFloatReg
	case number == s.convention().SP:
		return fetch.Stack(number), nil
	}
	return fetch.Register(number), nil
}

// stackRegister returns a register that is known to point into the stack.
func (s *Scope) stackRegister(number int) (fetch.Operand, error) {
	_, ok := cfi.KernelRegister(s.sym.Binary.File.Arch, number)
	if !ok {
		return fetch.Operand{}, errNoFrame
	}
	return fetch.Stack(number), nil
}

var errNoFrame = errors.New("it is on the stack, and nothing says where the function's frame is here; " +
	"probe the function's entry")

func (f liveFrame) cfa() (fetch.Operand, error) {
	rule := cfi.CFA{Register: f.convention().SP, Offset: f.convention().EntryCFA}
	if !f.entered() {
		var ok bool
		if rule, ok = f.cfaAt(f.Address); !ok {
			return fetch.Operand{}, errNoFrame
		}
	}
	base, err := f.stackRegister(rule.Register)
	return base.Plus(rule.Offset), err
}

func (s *Scope) cfaAt(addr uint64) (cfi.CFA, bool) {
	row, ok := s.sym.Binary.Frames().RowAt(addr)
	return row.CFA, ok && row.CFA.Expression == ""
}

func (f liveFrame) base() (fetch.Operand, error) { return frameBase(f, f.of, f.Address) }

// frameBase evaluates what OpFrameBase counts from.
func frameBase(in frame, of *dwarfinfo.Function, addr uint64) (fetch.Operand, error) {
	place, err := of.FrameBase(addr)
	switch {
	case err != nil:
		return fetch.Operand{}, err
	case len(place.Ops) == 0 || uses(place.Ops, dwarfinfo.OpFrameBase):
		return fetch.Operand{}, errNoFrame
	}
	p := evaluatePiece(place.Ops, in)
	return p.Mapped(), p.why
}

func uses(ops []dwarfinfo.Op, code dwarfinfo.OpCode) bool {
	return slices.ContainsFunc(ops, func(op dwarfinfo.Op) bool { return op.Code == code })
}

// futureFrame serves at a function's entry for LLVM's locations, which count
// from the stack or frame pointer as the prologue will leave it.
type futureFrame struct{ liveFrame }

func (f futureFrame) base() (fetch.Operand, error) { return frameBase(f, f.of, f.Address) }

func (f futureFrame) register(number int) (fetch.Operand, error) {
	if c := f.convention(); number != c.SP && number != c.FP {
		return f.liveFrame.register(number)
	}
	end, err := f.of.Host.PrologueEnd()
	if err != nil {
		return fetch.Operand{}, err
	}
	rule, ok := f.cfaAt(end)
	// The frame may be made only later, on the paths that need one.
	for _, r := range f.of.Host.Ranges {
		for addr := max(r.Low, end); ok && addr < r.High; {
			var row cfi.Row
			row, ok = f.sym.Binary.Frames().RowAt(addr)
			settled := row.CFA.Offset <= rule.Offset || rule.Register == f.convention().FP
			ok, addr = ok && row.End > addr && settled, row.End
		}
	}
	if !ok || rule.Register != number {
		return fetch.Operand{}, errNotStored
	}
	cfa, err := f.cfa()
	return cfa.Plus(-rule.Offset), err
}

// image returns the address at run time of something in the probed file.
func (s *Scope) image(addr uint64) (fetch.Operand, error) {
	file := s.sym.Binary.File
	if _, ok := file.SectionAt(addr); !ok || addr == 0 {
		return fetch.Operand{}, fmt.Errorf("the linker has dropped it from %s; "+
			"fetch something that the code uses", file.Path)
	}
	slot, exported, err := s.slotFor(addr)
	if exported {
		return s.fileRelative(slot).Load().Mapped(), err
	}
	return s.fileRelative(addr), err
}

func (s *Scope) fileRelative(addr uint64) fetch.Operand {
	offset, _ := s.sym.Binary.File.OffsetOf(s.Address)
	return fetch.Image(int64(addr - s.Address + offset))
}

// slotFor returns the GOT entry through which the file's code reaches the
// variable at addr. The live one may be elsewhere: a program that uses a
// library's variable gets a copy of its own, which the library then uses too.
func (s *Scope) slotFor(addr uint64) (slot uint64, found bool, err error) {
	file := s.sym.Binary.File
	defer file.Guard(&err)()
	table, err := file.Dynsym()
	for i := 0; err == nil && !found && i < table.Len(); i++ {
		if exported := table.At(i); exported.Defined() && exported.Value == addr {
			slot, found, err = file.GOTEntry(table.Name(i))
		}
	}
	return slot, found, err
}
