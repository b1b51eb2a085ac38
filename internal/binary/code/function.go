package code

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"sync"

	"probesh/internal/binary/elffile"
)

// maxFunctionSize bounds the memory that a damaged symbol can claim.
const maxFunctionSize = 16 << 20

// Function is a fully decoded function, with the parts that the compiler
// moved out of it. It is shared, and must not be changed.
type Function struct {
	Entry uint64
	// Insts is in order of address, so a cold part may come before the entry.
	Insts []Inst

	program    *Program
	parts      []Range
	texts      [][]byte // of each part
	frames     func() []frameSpan
	unseenWays func() (targets []uint64, known bool)
}

// FunctionAt decodes the function that holds addr. It fails unless every byte
// belongs to an instruction and every jump within it lands on one, since a
// breakpoint inside an instruction corrupts the program.
func (p *Program) FunctionAt(addr uint64) (*Function, error) {
	parts := p.Bounds(addr)
	if len(parts) == 0 {
		return nil, ErrNoBounds
	}
	entry := parts[0].Start
	parts = slices.SortedFunc(slices.Values(parts), func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	const usualAlignment = 16
	slot := &p.recent[entry/usualAlignment%uint64(len(p.recent))]
	if f := slot.Load(); f != nil && slices.Equal(f.parts, parts) {
		return f, nil
	}
	f, err := p.decodeFunction(entry, parts)
	slot.Store(f)
	return f, err
}

func (p *Program) decodeFunction(entry uint64, parts []Range) (*Function, error) {
	f := &Function{Entry: entry, program: p}
	f.frames, f.unseenWays = sync.OnceValue(f.readFrames), sync.OnceValues(f.findUnseenWays)
	for _, part := range parts {
		if err := f.decodePart(part); err != nil {
			return nil, err
		}
	}
	if p.file.Arch == elffile.ARM64 {
		f.markLiterals()
		f.skipVeneers()
	} else {
		f.foldRetpolines()
	}
	if err := f.checkTargets(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Function) decodePart(part Range) error {
	size := part.End - part.Start
	if size > maxFunctionSize || len(f.parts) > 0 && part.Start < f.parts[len(f.parts)-1].End {
		return fmt.Errorf("the function at address %#x has impossible bounds", f.Entry)
	}
	// Bytes past the end spare the decoder a copy for the last instructions.
	text, err := f.program.file.Bytes(part.Start, size+uint64(len(x86Window{})))
	if err != nil {
		return err
	}
	f.parts, f.texts = append(f.parts, part), append(f.texts, text)
	const usualLength = 4
	f.Insts = slices.Grow(f.Insts, len(text)/usualLength)
	for addr := part.Start; addr < part.End; {
		inst, ok := f.program.decode(text[addr-part.Start:], addr)
		if !ok || inst.End() > part.End {
			return undecodable(addr)
		}
		f.Insts, addr = append(f.Insts, inst), inst.End()
	}
	return nil
}

func (f *Function) checkTargets() error {
	for i := range f.Insts {
		jump := &f.Insts[i]
		if !jump.jumps() || !f.Contains(jump.Target) {
			continue
		}
		at, exact := f.Index(jump.Target)
		if exact {
			continue
		}
		// A C library skips the lock prefix when there is only one thread.
		const lockPrefix = 0xf0
		if landing := f.Insts[at]; jump.Target != landing.Address+1 || f.Bytes(landing)[0] != lockPrefix {
			return fmt.Errorf("the jump at address %#x lands inside an instruction", jump.Address)
		}
	}
	return nil
}

func (i Inst) jumps() bool { return i.Kind == Jump || i.Kind == Branch }

// Contains reports whether addr is in one of the function's parts.
func (f *Function) Contains(addr uint64) bool { return within(f.parts, addr) }

// Index returns the position in Insts of the instruction that holds addr, and
// whether it begins exactly there.
func (f *Function) Index(addr uint64) (at int, exact bool) {
	at = max(0, sort.Search(len(f.Insts), func(i int) bool { return f.Insts[i].Address > addr })-1)
	return at, f.Insts[at].Address == addr
}

// Bytes returns the encoding of one of the function's instructions.
func (f *Function) Bytes(inst Inst) []byte { return f.textFrom(inst.Address)[:inst.Len] }

// textFrom returns the bytes from one of the function's addresses on.
func (f *Function) textFrom(addr uint64) []byte {
	i := slices.IndexFunc(f.parts, func(part Range) bool { return part.Contains(addr) })
	return f.texts[i][addr-f.parts[i].Start:]
}

func (f *Function) wordOf(inst Inst) word { return word(binary.LittleEndian.Uint32(f.Bytes(inst))) }

// IsTarget reports whether one of the function's jumps goes to addr.
func (f *Function) IsTarget(addr uint64) bool {
	return slices.ContainsFunc(f.Insts, func(i Inst) bool { return i.jumps() && i.Target == addr })
}
