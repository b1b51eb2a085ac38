// Package abi knows the registers of x86-64 and arm64, and where their calling
// conventions put a function's arguments.
package abi

import (
	"strconv"
	"strings"

	"probesh/internal/elffile"
)

// amd64Registers has the kernel's names, by DWARF number.
var amd64Registers = [...]string{
	"%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp", "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15",
}

const arm64SP = 31

// Register returns the kernel's name for the register that DWARF numbers n. It
// reports false for those that a probe cannot read: floating-point and vector ones.
func Register(arch elffile.Arch, n int) (string, bool) {
	switch {
	case n < 0:
	case arch == elffile.AMD64 && n < len(amd64Registers):
		return amd64Registers[n], true
	case arch == elffile.ARM64 && n < arm64SP:
		return "%x" + strconv.Itoa(n), true
	case arch == elffile.ARM64 && n == arm64SP:
		return "%sp", true
	}
	return "", false
}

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
		return Register(arch, int(n))
	}
	for _, register := range amd64Registers {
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
	// Result is the register for an integer or a pointer that is returned.
	Result int
	SP, FP int
	// EntryCFA is how far the caller's stack pointer, where the arguments on the
	// stack begin, lies above the stack pointer at the entry.
	EntryCFA int64

	firstFloat int
}

// System returns the convention of C and C++.
func System(arch elffile.Arch) Convention {
	if arch == elffile.ARM64 {
		return Convention{Arch: arch, Arguments: []int{0, 1, 2, 3, 4, 5, 6, 7}, SP: arm64SP, FP: 29, firstFloat: 64}
	}
	return Convention{Arch: arch, Arguments: []int{5, 4, 1, 2, 8, 9}, SP: 7, FP: 6, EntryCFA: 8, firstFloat: 17}
}

// Go returns the registers of Go's internal convention.
func Go(arch elffile.Arch) Convention {
	c := System(arch)
	if arch == elffile.ARM64 {
		c.Arguments = append(c.Arguments, 8, 9, 10, 11, 12, 13, 14, 15)
	} else {
		c.Arguments = []int{0, 3, 2, 5, 4, 8, 9, 10, 11}
	}
	return c
}

// Name returns the kernel's name for one of the convention's registers.
func (c Convention) Name(register int) string {
	name, _ := Register(c.Arch, register)
	return name
}
