package stacks

import (
	"encoding/binary"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// Sample is what a probe records of a thread's state.
type Sample struct {
	// PC is the address of the probed instruction in the process.
	PC uint64
	// Registers holds the values of the expressions that [Registers] returns.
	Registers []uint64
	// Stack is a copy of the memory from the stack pointer up. Words that the
	// kernel could not read are 0.
	Stack []byte
}

const (
	wordSize = 8
	// chainLinks is how many frame pointers the kernel follows. Where the
	// program keeps them, they lead past frames too large for the copy.
	chainLinks = 8
)

// sampled returns the DWARF numbers of the registers that frame addresses are
// computed from. Besides the stack and frame pointers, x86-64 code uses some
// while it realigns or probes the stack.
func sampled(arch elffile.Arch) []int {
	if arch == elffile.ARM64 {
		return []int{31, 29, linkRegister}
	}
	return []int{7, 6, 3, 10, 11, 13}
}

// linkRegister is the DWARF number of the register in which an arm64 call
// leaves its return address.
const linkRegister = 30

// Registers returns the kernel's fetch expressions for Sample.Registers, each
// of 64 bits: some registers, then the two words at each link of the chain of
// frame pointers.
func Registers(arch elffile.Arch) []string {
	var fetches []string
	for _, number := range sampled(arch) {
		name, _ := cfi.KernelRegister(arch, number)
		fetches = append(fetches, name)
	}
	link, _ := cfi.KernelRegister(arch, cfi.ConventionOf(arch).FP)
	for range chainLinks {
		next := "+0(" + link + ")"
		fetches, link = append(fetches, next, "+8("+link+")"), next
	}
	return fetches
}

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
