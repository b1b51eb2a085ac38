package stacks

import (
	"bytes"

	"probesh/internal/binary/elffile"
)

// signalReturns are the ways to write the system call that a signal handler returns to.
// It often has no rules, or on arm64 wrong ones.
var signalReturns = map[elffile.Arch][]struct {
	code string
	// call is the offset of the instruction that enters the kernel.
	call uint64
}{
	elffile.AMD64: {{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 7}, {"\xb8\x0f\x00\x00\x00\x0f\x05", 5}},
	elffile.ARM64: {{"\x68\x11\x80\xd2\x01\x00\x00\xd4", 4}},
}

func (s spot) endsSignalHandler() bool {
	for _, form := range signalReturns[s.File.Arch] {
		size := uint64(len(form.code))
		starts := []uint64{s.next()}
		if !s.afterCall {
			starts = append(starts, s.addr-form.call, s.addr-size)
		}
		for _, start := range starts {
			if text, _ := s.File.Bytes(start, size); bytes.Equal(text, []byte(form.code)) {
				return true
			}
		}
	}
	return false
}

// stepOutOfSignal takes the interrupted registers from the frame that the kernel has
// made, which begins at the stack pointer.
func (f *frame) stepOutOfSignal() (uint64, outcome) {
	const x86Registers, arm64Registers = 40, 312
	sp, known := f.Register(f.SP)
	at, order := sp+x86Registers, x86SignalOrder
	if f.arch == elffile.ARM64 {
		at, order = sp+arm64Registers, arm64SignalOrder
	}
	for _, number := range order {
		value, ok := f.Word(at)
		f.set(number, value, ok)
		at += wordSize
	}
	if pc, ok := f.Word(at); ok && known {
		return pc, stepped
	}
	return 0, lost
}

// The DWARF numbers of the registers in a signal's frame. The program counter follows them.
var (
	x86SignalOrder   = []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7}
	arm64SignalOrder = []int{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
		16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
	}
)
