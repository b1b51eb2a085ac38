package stacks

import (
	"encoding/binary"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// Sample is what was recorded of a thread's state, at any instruction.
type Sample struct {
	// Time is when. Generated code has different names at different times.
	Time int64
	// PC is the address of the next instruction to run.
	PC uint64
	// Registers holds the values of [probe.StackWords], or of as many of the first as are known.
	Registers []uint64
	// General may hold all the integer registers, by DWARF number.
	General []uint64
	// Unknown has a bit for each of those that was not recorded after all.
	Unknown uint32
	// Stack is a copy of the memory from the stack pointer up. Words that the
	// kernel could not read are 0.
	Stack []byte
	// Returns may have PC, and then the return addresses that the frame pointers lead to, a word each.
	Returns []byte
	// Other is a copy of the stack that the thread was on before it came to this one, from OtherStart up.
	Other      []byte
	OtherStart uint64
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

// x86PC is the DWARF number of the program counter, which the rules for stubs read.
const x86PC = 16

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
	top, other stretch
	// chain has the two words at each link, from the frame pointer fp on.
	fp    uint64
	chain []uint64
}

// stretch is a copy of the memory from start up.
type stretch struct {
	start uint64
	bytes []byte
}

func (s *stretch) end() uint64 { return s.start + uint64(len(s.bytes)) }

func (s *stretch) word(addr uint64) (uint64, bool) {
	if at := addr - s.start; at < uint64(len(s.bytes)) && uint64(len(s.bytes))-at >= wordSize {
		return binary.LittleEndian.Uint64(s.bytes[at:]), true
	}
	return 0, false
}

// Word returns the 64 bits at addr.
func (m *memory) Word(addr uint64) (uint64, bool) {
	if word, ok := m.top.word(addr); ok {
		return word, true
	}
	if word, ok := m.other.word(addr); ok {
		return word, true
	}
	// A link that cannot be read gives 0, and those after it anything at all.
	for link, rest := m.fp, m.chain; link != 0 && len(rest) >= 2 && rest[1] != 0; link, rest = rest[0], rest[2:] {
		if addr == link || addr == link+wordSize {
			return rest[(addr-link)/wordSize], true
		}
	}
	return 0, false
}
