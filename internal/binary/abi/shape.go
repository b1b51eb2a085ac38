package abi

import (
	"slices"

	"probesh/internal/binary/dwarfinfo"
)

// shape is what a convention asks about a type.
type shape struct {
	size    int64
	scalars []scalar
	passing dwarfinfo.Passing
	// unusual marks what compilers lay out by rules of their own, or differently
	// from each other: vectors, raised alignment, types without data.
	unusual bool
	// repeats says that it holds an array of more than one element.
	repeats bool
	steps   int
}

type scalar struct {
	offset, size int64
	float        bool
	x87          bool
}

// maxSteps bounds the work on one type, which damage can make contain itself.
const maxSteps = 4096

func shapeOf(t *dwarfinfo.Type) shape {
	s := shape{passing: dwarfinfo.ByValue}
	s.size = s.add(t, 0)
	s.unusual = s.unusual || len(s.scalars) == 0
	return s
}

// add takes in a value at an offset, and returns its size.
func (s *shape) add(t *dwarfinfo.Type, offset int64) int64 {
	if s.steps++; s.steps > maxSteps {
		s.passing = dwarfinfo.PassingUnknown
		return t.Size
	}
	switch t.Kind {
	case dwarfinfo.Struct:
		return s.addStruct(t, offset)
	case dwarfinfo.Array:
		s.unusual, s.repeats = s.unusual || t.Vector, s.repeats || t.Count > 1
		// Five elements are enough to tell that it does not go in registers of its own.
		for i := range min(t.Count, max(5, 16/max(1, t.Elem.Size))) {
			s.add(t.Elem, offset+i*t.Elem.Size)
		}
	case dwarfinfo.Float:
		x87 := t.Size == 16 && t.String() != "_Float128" && t.String() != "__float128"
		s.scalars = append(s.scalars, scalar{offset, t.Size, true, x87})
	case dwarfinfo.Complex:
		half := t.Size / 2
		s.scalars = append(s.scalars,
			scalar{offset, half, true, half == 16}, scalar{offset + half, half, true, half == 16})
	case dwarfinfo.Opaque, dwarfinfo.Void:
		s.unusual = true
	default:
		s.scalars = append(s.scalars, scalar{offset: offset, size: t.Size})
	}
	return t.Size
}

func (s *shape) addStruct(t *dwarfinfo.Type, offset int64) int64 {
	layout, err := t.Layout()
	if err != nil {
		layout = &dwarfinfo.Layout{}
	}
	if s.passing != dwarfinfo.ByReference && layout.Passing != dwarfinfo.ByValue {
		s.passing = layout.Passing
	}
	s.unusual = s.unusual || layout.Aligned
	for _, m := range layout.Members {
		switch {
		case m.Static:
		case m.Bits > 0:
			s.scalars = append(s.scalars,
				scalar{offset: offset + m.BitOffset/8, size: 1},
				scalar{offset: offset + (m.BitOffset+m.Bits-1)/8, size: 1})
		default:
			s.add(m.Type, offset+m.BitOffset/8)
		}
	}
	return layout.Size
}

func (s shape) has(test func(scalar) bool) bool { return slices.ContainsFunc(s.scalars, test) }

func (s shape) alignment() int64 {
	if s.has(func(one scalar) bool { return one.size == 16 && one.offset%16 == 0 }) {
		return 16
	}
	return 8
}

func (s shape) words() int { return int((s.size + 7) / 8) }

// inMemory reports whether x86-64 never passes the value in registers.
func (s shape) inMemory() bool {
	return s.size > 16 || s.has(func(one scalar) bool { return one.x87 || one.size > 0 && one.offset%one.size != 0 })
}

// floatWord reports whether x86-64 passes one word of the value in a vector register.
func (s shape) floatWord(word int) bool {
	return !s.has(func(one scalar) bool {
		return !one.float && one.offset < int64(8*word+8) && one.offset+one.size > int64(8*word)
	})
}

// floatMembers returns how many vector registers arm64 passes the value in: it
// does so for up to four floats of one size, and nothing else.
func (s shape) floatMembers() int {
	size := s.scalars[0].size
	if size <= 0 || s.size > 4*size || s.has(func(one scalar) bool { return !one.float || one.size != size }) {
		return 0
	}
	return int(s.size / size)
}
