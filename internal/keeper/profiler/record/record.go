// Package record is what the profiler's two halves say to each other: a series of records
// in time order, about every thread of the machine.
package record

import (
	"encoding/binary"

	"probesh/internal/keeper/bpf/delta"
	"probesh/internal/keeper/wire"
)

// Source is the profiler's name, and Configure its one method.
const (
	Source    wire.Source                      = "profiler"
	Configure wire.Method[Settings, Abilities] = "profiler/configure"
)

// Settings say what to record. The zero Settings is nothing.
type Settings struct {
	// Switches records when threads run and wait. With Hz, stacks are taken too.
	Switches bool
	Hz       int
	// Everywhere treats every thread as a traced one.
	Everywhere        bool
	StackKB, BufferKB int
}

// MostHalvings bounds how far the rate of samples is lowered.
const MostHalvings = 6

// MostHz bounds how often a CPU is sampled.
const MostHz = 10_000

// Abilities is what the kernel has granted.
type Abilities struct {
	// Period is the time between two samples.
	Period int64
	// NoWakes and NoKernelNames say why those are missing, if they are.
	NoWakes, NoKernelNames string
}

// Kind is what a record tells of.
type Kind uint8

// The kinds of record.
const (
	// Switch is TID leaving a CPU, at the trace.Place.Spot in Value, and Other getting it.
	Switch Kind = iota + 1
	// Wake is the end of TID's wait. Other ended it, or is Nobody.
	Wake
	// Sample is TID running, and Pause is where it is while it has no CPU. Other is the number
	// of its kernel stack, and Body its Stack. Value is a Pause's spot, or a Sample's trace.Sample.Halvings.
	Sample
	Pause
	// Kernel gives the kernel stack that has the number Other from now on. Body is its
	// functions, innermost first, each with a zero byte after it.
	Kernel
	// Birth and Death are those of TID.
	Birth
	Death
	// Lost says that Other records are missing, and nothing is known until the time in Value.
	// The first record of a recording is one, of no length.
	Lost
	// Stop ends a recording.
	Stop
	// Stolen, Unsampled and OverQuota are trace.Lapses between Time and the time in Value.
	// The last is of the process TID.
	Stolen
	Unsampled
	OverQuota
	// Speed is a CPU's: Other is its capacity, and Value its MHz.
	Speed
)

// Stand-ins for the id of a thread.
const (
	Nobody int32 = 0
	// Stranger is a thread that has no id in the keeper's pid namespace, or no longer has one.
	Stranger int32 = -1
)

// Flags qualify a record.
type Flags uint8

// The flags.
const (
	// Preempted marks a Switch of a thread that could still run.
	Preempted Flags = 1 << iota
	packed
)

// Record is one thing that happened.
type Record struct {
	Kind       Kind
	Flags      Flags
	CPU        uint16
	TID, Other int32
	Time       int64
	Value      uint64
	Body       []byte
}

// MostKernelStacks bounds the numbers of kernel stacks. Number 0 is none.
const MostKernelStacks = 1 << 14

const headerSize = 32

var le = binary.LittleEndian

// Stream is one side's memory of the stacks that have been sent.
type Stream struct{ images delta.Images }

// Append adds a record to a run of them.
func (s *Stream) Append(run []byte, r *Record) []byte {
	start, flags := len(run), r.Flags
	isLarge := r.Kind != Kernel && len(r.Body) >= delta.MinSize
	if isLarge {
		flags |= packed
	}
	run = le.AppendUint16(append(run, byte(r.Kind), byte(flags)), r.CPU)
	run = le.AppendUint32(run, 0)
	run = le.AppendUint32(le.AppendUint32(run, uint32(r.TID)), uint32(r.Other))
	run = le.AppendUint64(le.AppendUint64(run, uint64(r.Time)), r.Value)
	if isLarge {
		run = s.images.PackRecord(run, r.Body, r.TID)
	} else {
		run = append(run, r.Body...)
	}
	le.PutUint32(run[start+4:], uint32(len(run)-start))
	return run
}

// First returns the time and the size of the first record of a run. The size is 0 if there is no whole one.
func First(run []byte) (time int64, size int) {
	if len(run) < headerSize {
		return 0, 0
	}
	if size = int(le.Uint32(run[4:])); size < headerSize || size > len(run) {
		return 0, 0
	}
	return int64(le.Uint64(run[16:])), size
}

// Read decodes a record that First has measured, and reports whether it is sound. Its Body is
// good until the next call.
func (s *Stream) Read(r *Record, data []byte) (ok bool) {
	const packedHeaderSize = 8
	r.Kind, r.Flags, r.CPU = Kind(data[0]), Flags(data[1]), le.Uint16(data[2:])
	r.TID, r.Other = int32(le.Uint32(data[8:])), int32(le.Uint32(data[12:]))
	r.Time, r.Value, r.Body = int64(le.Uint64(data[16:])), le.Uint64(data[24:]), data[headerSize:]
	if r.Flags&packed == 0 {
		return true
	}
	if r.Flags &^= packed; len(r.Body) < packedHeaderSize {
		return false
	}
	r.Body, ok = s.images.Unpack(r.Body)
	return ok
}

// Registers is the state of a thread's own code.
type Registers struct {
	PC uint64
	// General has the registers by their DWARF numbers, and Known a bit for each that is.
	General [32]uint64
	Known   uint64
}

const registersSize = 35 * 8

// AppendStack makes the Body of a Sample or a Pause. returns is the addresses that the frame pointers
// lead to, a word each, and memory is the stack from its pointer up.
func AppendStack(body []byte, registers *Registers, returns, memory []byte) []byte {
	body = le.AppendUint64(le.AppendUint64(body, registers.PC), registers.Known)
	for _, value := range registers.General {
		body = le.AppendUint64(body, value)
	}
	return append(append(le.AppendUint64(body, uint64(len(returns))), returns...), memory...)
}

// ReadStack undoes AppendStack. It fails for a thread that has no code of its own.
func ReadStack(body []byte, registers *Registers) (returns, memory []byte, ok bool) {
	if len(body) < registersSize {
		return nil, nil, false
	}
	registers.PC, registers.Known = le.Uint64(body), le.Uint64(body[8:])
	for i := range registers.General {
		registers.General[i] = le.Uint64(body[16+8*i:])
	}
	rest := body[registersSize:]
	size := min(le.Uint64(body[registersSize-8:]), uint64(len(rest)))
	return rest[:size], rest[size:], true
}
