// Package abi knows where the calling conventions of x86-64 and arm64 put a
// function's arguments.
package abi

import (
	"slices"
	"strconv"
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

const arm64SP = 31

// Assembler returns the kernel's name for the register that an assembler's name,
// such as edi, r8d or w0, is the low part of.
func Assembler(arch elffile.Arch, name string) (string, bool) {
	if arch == elffile.ARM64 {
		if name == "sp" {
			return "%sp", true
		}
		n, err := strconv.ParseUint(strings.TrimLeft(name, "xw"), 10, 8)
		if err != nil || n >= arm64SP || strings.IndexAny(name, "xw") != 0 {
			return "", false
		}
		return cfi.KernelRegister(arch, int(n))
	}
	for n := range 16 {
		register, _ := cfi.KernelRegister(arch, n)
		core := register[1:]
		switch name {
		case core, core + "d", core + "w", core + "b", "r" + core, "e" + core, strings.TrimSuffix(core, "x") + "l":
			return register, true
		}
	}
	return "", false
}

// Convention is a way of passing arguments. Registers have DWARF's numbers.
type Convention struct {
	Arch elffile.Arch
	// Arguments are the registers for integers and pointers, in order.
	Arguments []int
	// Results are the registers for the integers and pointers that are returned, in order.
	Results []int
	// ResultRoom is the register in which the caller passes room for a large result.
	ResultRoom int
	SP, FP     int
	// EntryCFA is how far the caller's stack pointer, where the arguments on the
	// stack begin, lies above the stack pointer at the entry.
	EntryCFA int64

	preserved                  []int // across a call
	firstFloat, floatRegisters int
	golang                     bool
}

// System returns the convention of C and C++.
func System(arch elffile.Arch) Convention {
	if arch == elffile.ARM64 {
		return Convention{
			Arch: arch, Arguments: []int{0, 1, 2, 3, 4, 5, 6, 7}, Results: []int{0, 1}, ResultRoom: 8, SP: arm64SP, FP: 29,
			preserved: []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28}, firstFloat: 64, floatRegisters: 8,
		}
	}
	return Convention{
		Arch: arch, Arguments: []int{5, 4, 1, 2, 8, 9}, Results: []int{0, 1}, ResultRoom: 5, SP: 7, FP: 6, EntryCFA: 8,
		preserved: []int{3, 6, 12, 13, 14, 15}, firstFloat: 17, floatRegisters: 8,
	}
}

// SurvivesCalls reports whether a function must leave a register, by the kernel's name, as it found it.
func (c Convention) SurvivesCalls(register string) bool {
	return slices.ContainsFunc(c.preserved, func(number int) bool { return c.Name(number) == register })
}

// Name returns the kernel's name for one of the convention's registers.
func (c Convention) Name(register int) string {
	name, _ := cfi.KernelRegister(c.Arch, register)
	return name
}
