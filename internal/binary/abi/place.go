package abi

import (
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
)

// Place returns where the convention has each parameter at a function's
// entry. The result is short where it cannot be known: a parameter's place
// depends on all that come before it.
func (c Convention) Place(result *dwarfinfo.Type, params []*dwarfinfo.Type) (places [][]dwarfinfo.Op) {
	p := placer{Convention: c}
	if !p.placeResult(result) {
		return nil
	}
	for _, t := range params {
		place := p.place(shapeOf(t))
		if place == nil {
			break
		}
		places = append(places, place)
	}
	return places
}

// placer hands out registers and stack slots.
type placer struct {
	Convention
	integers, floats int
	stack            int64
}

// placeResult sets a register aside where the caller passes room for the
// result. arm64 has one for that alone.
func (p *placer) placeResult(t *dwarfinfo.Type) (known bool) {
	if p.golang || p.Arch == elffile.ARM64 || t.Kind != dwarfinfo.Struct {
		return true
	}
	switch s := shapeOf(t); {
	case s.passing == dwarfinfo.ByReference, s.size > 16 && !s.unusual:
		p.integers++
		return true
	default:
		return s.passing == dwarfinfo.ByValue && !s.inMemory()
	}
}

func (p *placer) place(s shape) []dwarfinfo.Op {
	switch {
	case p.golang:
		return p.placeGo(s)
	case s.passing == dwarfinfo.ByReference:
		return p.byReference()
	case s.unusual || s.size <= 0:
		return nil
	case p.Arch == elffile.ARM64 && s.size > 16 && s.floatMembers() == 0:
		return p.byReference() // however it is copied
	case s.passing == dwarfinfo.PassingUnknown:
		return nil
	case p.Arch == elffile.ARM64:
		return p.placeARM64(s)
	}
	return p.placeAMD64(s)
}

func (p *placer) byReference() []dwarfinfo.Op {
	if p.integers < len(p.Arguments) {
		return []dwarfinfo.Op{{Code: dwarfinfo.OpRegisterPlus, Register: p.next(false)}}
	}
	return append(p.onStack(shape{size: 8}), dwarfinfo.Op{Code: dwarfinfo.OpDeref, Value: 8})
}

func (p *placer) placeAMD64(s shape) []dwarfinfo.Op {
	if s.inMemory() {
		return p.onStack(s)
	}
	wide := s.alignment() == 16
	if wide && s.floatWord(0) {
		s.size = 8 // one register holds it all
	}
	integers, floats := p.integers, p.floats
	for word := range s.words() {
		if s.floatWord(word) {
			floats++
		} else {
			integers++
		}
	}
	switch {
	case integers <= len(p.Arguments) && floats <= p.floatRegisters:
		return p.inRegisters(s.words(), 64, s.floatWord)
	case wide:
		return nil // GCC and older Clang disagree
	}
	return p.onStack(s)
}

func (p *placer) placeARM64(s shape) []dwarfinfo.Op {
	if n := s.floatMembers(); n > 0 {
		if p.floats+n <= p.floatRegisters {
			return p.inRegisters(n, 8*s.scalars[0].size, func(int) bool { return true })
		}
		p.floats = p.floatRegisters
		return p.onStack(s)
	}
	if s.alignment() == 16 {
		p.integers += p.integers % 2
	}
	if p.integers+s.words() <= len(p.Arguments) {
		return p.inRegisters(s.words(), 64, func(int) bool { return false })
	}
	p.integers = len(p.Arguments)
	return p.onStack(s)
}

func (p *placer) next(float bool) int {
	if float {
		p.floats++
		return p.firstFloat + p.floats - 1
	}
	p.integers++
	return p.Arguments[p.integers-1]
}

func (p *placer) inRegisters(n int, bits int64, float func(int) bool) (place []dwarfinfo.Op) {
	for i := range n {
		place = append(place, dwarfinfo.Op{Code: dwarfinfo.OpRegister, Register: p.next(float(i))})
		if n > 1 {
			place = append(place, dwarfinfo.Op{Code: dwarfinfo.OpPiece, Value: bits})
		}
	}
	return place
}

func (p *placer) onStack(s shape) []dwarfinfo.Op {
	offset := p.reserve(s.size, s.alignment())
	return []dwarfinfo.Op{{Code: dwarfinfo.OpRegisterPlus, Register: p.SP, Value: p.EntryCFA + offset}}
}

// reserve returns the offset of the next room on the stack.
func (p *placer) reserve(size, align int64) int64 {
	offset := (p.stack + align - 1) / align * align
	p.stack = offset + size
	return offset
}
