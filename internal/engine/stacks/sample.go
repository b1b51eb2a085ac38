package stacks

import (
	"encoding/binary"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// Sample is what a probe records of a thread's state.
type Sample struct {
	// PC is the address of the probed instruction in the process.
	PC uint64
	// Registers holds the values of [probe.StackWords].
	Registers []uint64
	// Stack is a copy of the memory from the stack pointer up. Words that the
	// kernel could not read are 0.
	Stack []byte
}

const wordSize = 8

// sampled returns the DWARF numbers of the registers that begin Sample.Registers.
func sampled(arch elffile.Arch) (numbers []int) {
	for _, register := range probe.UnwindRegisters(arch) {
		numbers = append(numbers, int(register))
	}
	return numbers
}

// linkRegister is the DWARF number of the register in which an arm64 call
// leaves its return address.
const linkRegister = int(probe.LinkRegister)

// registers holds the values that are known in one frame.
type registers struct {
	values [cfi.Columns]uint64
	known  uint32
}

func (r *registers) set(number int, value uint64, known bool) {
	r.values[number], r.known = value, r.known&^(1<<number)
	if known {
		r.known |= 1 << number
	}
}

// Register returns the value of the register with a DWARF number.
func (r *registers) Register(number int) (uint64, bool) {
	if number < 0 || number >= cfi.Columns {
		return 0, false
	}
	return r.values[number], r.known&(1<<number) != 0
}

// memory is what a Sample holds of the stack.
type memory struct {
	sp, fp uint64
	top    []byte
	chain  []uint64
}

// Word returns the 64 bits at addr.
func (m *memory) Word(addr uint64) (uint64, bool) {
	if at := addr - m.sp; at < uint64(len(m.top)) && uint64(len(m.top))-at >= wordSize {
		return binary.LittleEndian.Uint64(m.top[at:]), true
	}
	// A link that cannot be read gives 0, and those after it anything at all.
	// Go on arm64 keeps its first link one word below the stack pointer.
	for link, rest := m.fp, m.chain; link+wordSize >= m.sp && len(rest) >= 2; link, rest = rest[0], rest[2:] {
		if addr == link || addr == link+wordSize {
			return rest[(addr-link)/wordSize], true
		}
	}
	return 0, false
}
