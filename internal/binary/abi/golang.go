package abi

import (
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
)

// Go returns Go's internal convention.
func Go(arch elffile.Arch) Convention {
	c := System(arch)
	c.golang = true
	if arch == elffile.ARM64 {
		c.Arguments = append(c.Arguments, 8, 9, 10, 11, 12, 13, 14, 15)
		c.floatRegisters = 16
	} else {
		c.Arguments = []int{0, 3, 2, 5, 4, 8, 9, 10, 11}
		c.floatRegisters = 15
	}
	c.Results, c.preserved = c.Arguments, nil
	return c
}

// Goroutine returns the register in which Go code keeps the current goroutine's record.
func Goroutine(arch elffile.Arch) int {
	if arch == elffile.ARM64 {
		return 28
	}
	return 14
}

func (s shape) goAlignment() int64 {
	align := int64(1)
	for _, one := range s.scalars {
		align = max(align, one.size)
	}
	return align
}

// placeGo gives each number in a value a register of its own, if enough are
// left and none is in an array. Otherwise the whole value is on the stack.
func (p *placer) placeGo(s shape) []dwarfinfo.Op {
	integers, floats := p.integers, p.floats
	for _, one := range s.scalars {
		if one.float {
			floats++
		} else {
			integers++
		}
	}
	switch {
	case s.passing == dwarfinfo.PassingUnknown:
		return nil
	case s.size == 0 || s.repeats || integers > len(p.Arguments) || floats > p.floatRegisters:
		const returnAddress = 8 // which Go keeps on the stack on arm64 too
		offset := p.reserve(s.size, s.goAlignment())
		return []dwarfinfo.Op{{Code: dwarfinfo.OpRegisterPlus, Register: p.SP, Value: returnAddress + offset}}
	}
	var place []dwarfinfo.Op
	var end int64
	for _, one := range s.scalars {
		if padding := one.offset - end; padding > 0 {
			place = append(place, dwarfinfo.Op{Code: dwarfinfo.OpPiece, Value: 8 * padding})
		}
		place = append(place,
			dwarfinfo.Op{Code: dwarfinfo.OpRegister, Register: p.next(one.float)},
			dwarfinfo.Op{Code: dwarfinfo.OpPiece, Value: 8 * one.size})
		end = one.offset + one.size
	}
	return place
}
