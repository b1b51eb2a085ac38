package recipe

import (
	"encoding/binary"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// A record is little-endian words: the time, the Origin, and then the parts that its
// Layout lists. Its strings and its stack come last, each found by a Stretch.
const (
	TimeAt     = 0
	OriginAt   = 8
	HeaderSize = 16
	WordSize   = 8
)

// Origin is a word that says which thread hit which site, on which CPU.
type Origin uint64

// The parts of an Origin, from its lowest bit up.
const (
	threadBits, cpuBits, siteBits = 23, 13, 28

	CPUShift  = threadBits
	SiteShift = threadBits + cpuBits
)

// Unnumbered is added to the id that the host has for a thread, if probesh's pid
// namespace does not tell a program its own. No real id is as high.
const Unnumbered = 1 << (threadBits - 1)

// Thread returns the thread's id.
func (o Origin) Thread() int32 { return int32(o & (1<<threadBits - 1)) }

// CPU returns the CPU's number.
func (o Origin) CPU() uint16 { return uint16(o >> CPUShift & (1<<cpuBits - 1)) }

// Site returns the site's number; see Set.FirstSite.
func (o Origin) Site() int { return int(o >> SiteShift) }

// Stretch is a word that has the offset of some bytes in the record in its low half,
// and their number in its high half.
type Stretch uint64

// In returns the bytes, or false if they are not all in the record.
func (s Stretch) In(record []byte) ([]byte, bool) {
	start, size := int(uint32(s)), int(s>>32)
	if start+size > len(record) {
		return nil, false
	}
	return record[start:][:size], true
}

// State is a byte that says what became of a value.
type State uint8

// The states of a value.
const (
	Absent State = iota
	Whole
	Cut // a string that was longer than Limits.StringBytes
)

// Layout has the offset of each part of a record, or 0 for one that it lacks.
type Layout struct {
	// Frame is the frame address, less the top of a stack that may move.
	Frame, Task, Caller int
	// Values has a word for each value: a number, extended to 64 bits, or a Stretch.
	// States has a State for each.
	Values, States int
	// PC is the address of the site. StackWords are those of probe.StackWords or of
	// probe.CallerWords, and Stack is the Stretch of the copy of the stack.
	PC, StackWords, Stack int
	StackWordCount        int
	// OtherStack has two words. Unless the first is 0, the copy goes on with the stack that the
	// thread came from: they are its address, and its offset in the copy.
	OtherStack int
	// Size is where the strings and the stack begin.
	Size int
}

// Layout lays out the recipe's records.
func (r *Recipe) Layout(arch elffile.Arch) Layout {
	l := Layout{Size: HeaderSize}
	place := func(words int, wanted bool) (offset int) {
		if wanted && words > 0 {
			offset = l.Size
			l.Size += words * WordSize
		}
		return offset
	}
	place(1, r.Hold.Step == HoldEntry)
	l.Frame = place(1, r.Frame.Base != nil)
	l.Task = place(1, r.Frame.Task != nil)
	l.Caller = place(1, r.Caller != nil)
	l.Values = place(len(r.Values), true)
	l.States = place((len(r.Values)+WordSize-1)/WordSize, true)
	l.PC = place(1, r.Stack != probe.NoStack)
	switch r.Stack {
	case probe.CallerStack:
		l.StackWordCount = len(probe.CallerWords(arch, r.StackCaller))
	case probe.WholeStack:
		l.StackWordCount = len(probe.StackWords(arch))
	}
	l.StackWords = place(l.StackWordCount, true)
	l.OtherStack = place(2, r.Stack == probe.WholeStack)
	l.Stack = place(1, r.Stack == probe.WholeStack)
	return l
}

// In the kernel's ring buffer, and on the way to the shell, each record follows a
// header that begins with its length, and is padded to a whole number of words.
const (
	RingHeaderSize = 8
	// RingBusy is set in the length while the record is being written.
	RingBusy = 1 << 31
	// RingPacked is set in the length of a record that package delta has packed.
	RingPacked = 1 << 30
)

// RingSpan returns how many bytes of the ring a record of some length takes.
func RingSpan(length uint32) int {
	return (RingHeaderSize + int(length&^RingPacked) + WordSize - 1) &^ (WordSize - 1)
}

// Word returns the word at an offset of a record, or 0 for the offset 0.
func Word(record []byte, offset int) uint64 {
	if offset == 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(record[offset:])
}

// Total is news of a probe that counts and does not record.
type Total struct {
	Set, Probe uint32
	// Calls is how many more hits have passed its filter.
	Calls uint64
}

// Loss is a time in which records were dropped, for want of room.
type Loss struct {
	From, To int64
	Records  uint64
}

// The data of the BPF engine comes in numbered streams. The first two of these hold Totals and
// Losses, in little-endian order. The third has copies of the held entries that have become slow,
// laid out as in a ring buffer. Each of the others is one ring buffer.
const (
	TotalsStream = 0xffff - iota
	LossStream
	HeldStream
)
