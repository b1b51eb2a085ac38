// Package stacks turns what a probe records of a thread, a few registers and a
// copy of its stack, into a call stack with names.
//
// It must keep up with a busy program, so while events flow it only follows
// return addresses, by what it has learnt of each before. Names come later.
package stacks

import (
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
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

// Process is what is known of a process at the time of a Sample.
type Process struct {
	AddressSpace
	PID int32
	// Layout is any comparable value that is the same only for processes with the same mappings.
	Layout any
	// Complete says that MappingAt knows every file whose code is mapped.
	Complete bool
}

// AddressSpace answers questions about a Process's addresses.
type AddressSpace interface {
	MappingAt(addr uint64) (Mapping, bool)
	// DumpPath returns the path of the last mapped file that IsDump, or nothing.
	DumpPath() string
	// ReturnAddress returns what a pending kernel return probe replaced in the
	// frame with this canonical frame address.
	ReturnAddress(cfa uint64) (uint64, bool)
}

// Unwinder unwinds the samples of the traced machine's processes. It remembers what
// it learns of each address, and is not safe for concurrent use.
type Unwinder struct {
	locator
	frame  frame
	chain  Chain // of the last sample
	stored stored
	shared sharedChains
}

// New returns an Unwinder that opens files through library.
func New(library *symbols.Library) *Unwinder { return &Unwinder{locator: newLocator(library)} }

func (u *Unwinder) setArch(arch elffile.Arch) {
	u.masks, u.arch = masksOf(arch), arch
	u.frame = frame{arch: arch, Convention: cfi.ConventionOf(arch), sampled: sampled(arch)}
}

// Prefer makes binary serve for every mapping of its inode. That keeps the
// debug file that it was opened with, and outlasts the file's removal.
func (u *Unwinder) Prefer(binary Preferred) {
	if u.modules.prefer(binary) {
		u.forgetAddresses()
	}
}

// Unwind finds the call stack of a sample, for StoreIn. Its first frame is at
// its PC, and each of the others is at its return address.
func (u *Unwinder) Unwind(s Sample, process Process) {
	if u.masks == nil { // to ask any earlier might log in to a device for nothing
		u.setArch(u.modules.library.Files().Arch())
	}
	u.frame.load(s)
	u.enter(process, s.Time)
	links, result := u.walk(s)
	// A guess stands only if it has led back to known code.
	for len(links) > 1 && links[len(links)-1].isGuess {
		links, result = links[:len(links)-1], lost
	}
	if len(links) == 1 && links[0].isGuess {
		links[0], result = u.linkAt(nowhere, s.PC), lost
	}
	u.chain = Chain{links: links, truncated: result != outermost}
}

// maxFrames ends a stack whose damaged rules lead in a circle. Each caller takes
// a word of the copy at least, other than the few that registers lead to.
func maxFrames(s Sample) int { return (len(s.Stack)+len(s.Other))/wordSize + len(s.Registers) + 1 }

func (u *Unwinder) walk(s Sample) ([]*link, outcome) {
	if returnAddress, only := u.directCaller(s); only {
		return u.walkOnce(s.PC, returnAddress)
	}
	here := u.inMappings(s.PC, false)
	if here == nil {
		here = u.inGeneratedCode(s.PC, false, false)
	}
	if here == nil {
		return append(u.chain.links[:0], u.linkAt(nowhere, s.PC)), lost
	}
	links := u.chain.links[:0]
	for range maxFrames(s) {
		links = append(links, here)
		pc, result := here.step(&u.frame)
		if result == lost && (here.by == byGoSwitch || here.by == byCgoCall) {
			return u.followToGoroutine(links, s.Returns)
		}
		if result != stepped {
			return links, result
		}
		afterCall := !here.isSignal()
		if here = u.caller(pc, afterCall); here == nil {
			break
		}
	}
	return links, lost
}

// caller finds the code that a return address really leads to, or returns nil.
func (u *Unwinder) caller(pc uint64, afterCall bool) *link {
	if found := u.inMappings(pc, afterCall); found != nil {
		return found
	}
	// A kernel return probe's trampoline is at the start of a page that no file backs.
	const smallestPage = 4096
	if pc%smallestPage != 0 {
		return u.inGeneratedCode(pc, afterCall, false)
	}
	cfa, known := u.frame.Register(u.frame.SP)
	original, replaced := u.process.ReturnAddress(cfa)
	if !known || !replaced {
		return u.inGeneratedCode(pc, afterCall, true)
	}
	if found := u.inMappings(original, afterCall); found != nil {
		return found
	}
	return u.inGeneratedCode(original, afterCall, false)
}
