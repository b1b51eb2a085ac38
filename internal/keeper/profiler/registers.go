package profiler

import (
	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/probe"
)

// programCounter stands for the one register that record.Registers keeps apart.
const programCounter, unwanted = -1, -2

// perfRegisters gives the DWARF number of each register, by the number that perf has for it.
func perfRegisters() (numbers []int) {
	if elffile.HostArch == elffile.AMD64 {
		numbers = []int{0, 3, 2, 1, 4, 5, 6, 7, programCounter}
		for range 7 { // the flags and the segments
			numbers = append(numbers, unwanted)
		}
		return append(numbers, 8, 9, 10, 11, 12, 13, 14, 15)
	}
	for number := range 32 {
		numbers = append(numbers, number)
	}
	return append(numbers, programCounter)
}

// registerSet is the registers that some event's samples have.
type registerSet struct {
	mask    uint64
	numbers []int // in the order of the sample
}

// newRegisterSet chooses all the registers, or only those that the unwinding of a waiting thread begins with.
func newRegisterSet(all bool) (set registerSet) {
	wanted := map[int]bool{programCounter: true}
	for _, register := range probe.UnwindRegisters(elffile.HostArch) {
		wanted[int(register)] = true
	}
	for bit, number := range perfRegisters() {
		if wanted[number] || all && number != unwanted {
			set.mask, set.numbers = set.mask|1<<bit, append(set.numbers, number)
		}
	}
	return set
}

// read takes perf.Sample.Registers. With none, it leaves none known.
func (s *registerSet) read(into *record.Registers, words []byte) {
	into.PC, into.Known = 0, 0
	if len(words) < 8*len(s.numbers) {
		return
	}
	for i, number := range s.numbers {
		if value := le.Uint64(words[8*i:]); number == programCounter {
			into.PC = value
		} else {
			into.General[number], into.Known = value, into.Known|1<<number
		}
	}
}

var stackPointer = int(probe.StackPointer(elffile.HostArch))

// spotOf returns the trace.Place.Spot of a thread, or 0 if its registers are not known.
func spotOf(r *record.Registers) uint64 {
	const mixer = 0x9e3779b97f4a7c15
	if r.Known == 0 {
		return 0
	}
	return r.PC*mixer ^ r.General[stackPointer]
}
