package abi

import (
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
)

// PlaceResult returns the registers in which C and C++ return a value, or nil if that
// is not known. inMemory says that the caller passes room for it instead.
func (c Convention) PlaceResult(t *dwarfinfo.Type) (place []dwarfinfo.Op, inMemory bool) {
	s := shapeOf(t)
	switch {
	case s.passing == dwarfinfo.ByReference:
		return nil, true
	case s.unusual || s.size <= 0:
		return nil, false
	case s.size > 16 && (c.Arch == elffile.AMD64 || s.floatMembers() == 0):
		return nil, true
	case s.passing == dwarfinfo.PassingUnknown, c.Arch == elffile.AMD64 && s.inMemory():
		return nil, false
	}
	c.Arguments = c.Results
	p := placer{Convention: c}
	return p.place(s), false
}

// ResultWords returns the place of a result of one or two integer words.
func (c Convention) ResultWords(words int) (place []dwarfinfo.Op) {
	for _, register := range c.Results[:min(words, 2)] {
		place = append(place,
			dwarfinfo.Op{Code: dwarfinfo.OpRegister, Register: register}, dwarfinfo.Op{Code: dwarfinfo.OpPiece, Value: 64})
	}
	return place
}

// GoArgumentBytes returns how much of its caller's frame a Go function has: for the
// parameters and the results that are on the stack, and to spill the other parameters to.
func (c Convention) GoArgumentBytes(params, results []*dwarfinfo.Type) int64 {
	p, spills := placer{Convention: c}, placer{}
	for _, t := range params {
		s := shapeOf(t)
		if place := p.placeGo(s); len(place) > 0 && place[0].Code != dwarfinfo.OpRegisterPlus {
			spills.reserve(s.size, s.goAlignment())
		}
	}
	p.integers, p.floats = 0, 0
	p.reserve(0, 8)
	for _, t := range results {
		p.placeGo(shapeOf(t))
	}
	return p.reserve(0, 8) + spills.reserve(0, 8)
}

// PlaceGoResults returns where a Go function has its results at a return
// instruction. The result is short where that cannot be known.
func (c Convention) PlaceGoResults(params, results []*dwarfinfo.Type) (places [][]dwarfinfo.Op) {
	p := placer{Convention: c}
	for _, t := range params {
		if p.placeGo(shapeOf(t)) == nil {
			return nil
		}
	}
	// The registers start afresh, and the stack goes on at its next word.
	p.integers, p.floats = 0, 0
	p.reserve(0, 8)
	for _, t := range results {
		place := p.placeGo(shapeOf(t))
		if place == nil {
			break
		}
		places = append(places, place)
	}
	return places
}
