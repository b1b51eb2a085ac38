package perf

import (
	"math/bits"

	"golang.org/x/sys/unix"
)

// Sample is a record of type PERF_RECORD_SAMPLE. Its slices lie in the record.
type Sample struct {
	PID, TID int32
	Time     int64
	// Callchain is the kernel's return addresses, a word each, among marks of where they are.
	// Returns is the user's instruction, and then those that its frame pointers lead to.
	Callchain, Returns []byte
	// Raw is a tracepoint's fields.
	Raw []byte
	// Registers is those of the user's code that were asked for, a word each. It is
	// empty for a thread of the kernel's own, and for one of a 32-bit program.
	Registers []byte
	// HasProgram says that the thread is not one of the kernel's own.
	HasProgram bool
	// Stack is the user's stack from its pointer up. IsCut says that it filled its room.
	Stack []byte
	IsCut bool
}

// SampleFields are what a sample must have for Parse. It may have a callchain and a stack too.
const SampleFields = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_RAW | unix.PERF_SAMPLE_REGS_USER

// TimeOf returns the time of a record of an event that has SampleFields.
func TimeOf(record []byte) int64 {
	const wordSize = 8
	switch {
	case len(record) < HeaderSize+2*wordSize:
		return 0
	case le.Uint32(record) == unix.PERF_RECORD_SAMPLE:
		return int64(le.Uint64(record[HeaderSize+wordSize:]))
	}
	return int64(le.Uint64(record[len(record)-wordSize:]))
}

// Parse reads a sample of an event, and reports whether it was whole.
func (s *Sample) Parse(record []byte, event *Event) bool {
	const wordSize, mostWords = 8, 1 << 13
	f := fields{rest: record}
	f.take(HeaderSize)
	ids := f.word()
	*s = Sample{PID: int32(ids), TID: int32(ids >> 32), Time: int64(f.word())}
	if event.Sample_type&unix.PERF_SAMPLE_CALLCHAIN != 0 {
		s.Callchain = f.take(min(f.word(), mostWords) * wordSize)
		for at := 0; at < len(s.Callchain); at += wordSize {
			if int64(le.Uint64(s.Callchain[at:])) == unix.PERF_CONTEXT_USER {
				s.Callchain, s.Returns = s.Callchain[:at], s.Callchain[at+wordSize:]
			}
		}
	}
	if size := f.take(4); size != nil {
		s.Raw = f.take(uint64(le.Uint32(size)))
	}
	abi := f.word()
	if s.HasProgram = abi != unix.PERF_SAMPLE_REGS_ABI_NONE; s.HasProgram {
		s.Registers = f.take(uint64(bits.OnesCount64(event.Sample_regs_user)) * wordSize)
	}
	if abi != unix.PERF_SAMPLE_REGS_ABI_64 {
		s.Registers = nil
	}
	if event.Sample_type&unix.PERF_SAMPLE_STACK_USER == 0 {
		return !f.failed
	}
	if room := f.take(f.word()); len(room) > 0 {
		s.Stack = room[:min(f.word(), uint64(len(room)))]
		s.IsCut = len(s.Stack) == len(room)
	}
	return !f.failed
}

// fields reads a record from its start. After a failure it gives nothing.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) take(size uint64) []byte {
	if f.failed = f.failed || size > uint64(len(f.rest)); f.failed {
		return nil
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}

func (f *fields) word() uint64 {
	if word := f.take(8); word != nil {
		return le.Uint64(word)
	}
	return 0
}
