// Package stacks turns what a probe records of a thread, a few registers and
// the top of its stack, into a call stack with names.
package stacks

import (
	"slices"
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/trace"
)

// Mapping is a stretch of a process's memory that holds code.
type Mapping struct {
	Start, End, Offset uint64
	// Path is that of the file, or else empty or the kernel's name for the
	// memory, such as "[vdso]".
	Path  string
	Inode uint64
}

func (m Mapping) isFile() bool { return m.Inode != 0 && !strings.HasPrefix(m.Path, "[") }

// AddressSpace is what is known of a process at the time of a Sample.
type AddressSpace interface {
	MappingAt(addr uint64) (Mapping, bool)
	// ReturnAddress returns what a pending kernel return probe replaced in the
	// frame with this canonical frame address.
	ReturnAddress(cfa uint64) (uint64, bool)
}

// maxFrames ends a stack whose damaged rules lead in a circle.
const maxFrames = 512

// Unwinder unwinds the samples of the traced machine's processes. It remembers what
// it learns of each address, and is not safe for concurrent use.
type Unwinder struct {
	modules modules
	frame   frame
	entries []trace.StackEntry
}

// New returns an Unwinder that opens files through library.
func New(library *symbols.Library) *Unwinder { return newFor(library.Files().Arch(), library) }

func newFor(arch elffile.Arch, library *symbols.Library) *Unwinder {
	return &Unwinder{
		modules: modules{library: library, byFile: map[fileKey]*module{}},
		frame:   frame{arch: arch, Convention: cfi.ConventionOf(arch)},
	}
}

// Prefer makes binary serve for every mapping of its inode. That keeps the
// debug file that it was opened with, and outlasts the file's removal.
func (u *Unwinder) Prefer(binary *symbols.Binary) { u.modules.prefer(binary) }

// Unwind returns the call stack of a sample. Its first frame is the probed
// instruction, and each of the others is at its return address.
func (u *Unwinder) Unwind(s Sample, process AddressSpace) trace.Stack {
	u.frame.load(s)
	u.entries = u.entries[:0]
	result := u.walk(s.PC, process)
	return trace.Stack{Frames: slices.Clone(u.entries), Truncated: result != outermost}
}

func (u *Unwinder) walk(pc uint64, process AddressSpace) outcome {
	mapping, mapped := process.MappingAt(pc)
	if !mapped {
		u.entries = append(u.entries, trace.StackEntry{Address: pc})
		return lost
	}
	for afterCall := false; len(u.entries) < maxFrames; {
		here := u.modules.placeAt(mapping, pc, afterCall)
		entry := here.entry
		entry.Address = pc
		u.entries = append(u.entries, entry)

		next, result := here.step(&u.frame)
		if result != stepped {
			return result
		}
		if pc, mapping, mapped = u.locateCaller(next, process); !mapped {
			return lost
		}
		afterCall = here.rules == nil || !here.rules.Signal
	}
	return lost
}

// locateCaller finds the code that a return address really leads to.
func (u *Unwinder) locateCaller(pc uint64, process AddressSpace) (uint64, Mapping, bool) {
	pc, mapping, mapped := u.locate(pc, process)
	const trampolines = "[uprobes]"
	if mapped && mapping.Path != trampolines {
		return pc, mapping, true
	}
	if cfa, known := u.frame.Register(u.frame.SP); known {
		if original, ok := process.ReturnAddress(cfa); ok {
			pc, mapping, mapped = u.locate(original, process)
		}
	}
	return pc, mapping, mapped && mapping.Path != trampolines
}

// locate strips the signature that arm64's pointer authentication puts above
// an address. How many bits an address has depends on how the kernel was built.
func (u *Unwinder) locate(pc uint64, process AddressSpace) (uint64, Mapping, bool) {
	mapping, mapped := process.MappingAt(pc)
	for _, bits := range [...]uint{48, 47, 42, 39, 36} {
		if mapped || u.frame.arch != elffile.ARM64 {
			break
		}
		pc &= 1<<bits - 1
		mapping, mapped = process.MappingAt(pc)
	}
	return pc, mapping, mapped
}
