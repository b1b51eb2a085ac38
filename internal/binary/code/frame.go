package code

import (
	"slices"
	"sort"

	"probesh/internal/binary/cfi"
)

// frameSpan is the rule for the frame address over some instructions.
type frameSpan struct {
	Range
	cfa cfi.CFA
}

func (f *Function) readFrames() (spans []frameSpan) {
	for _, part := range f.parts {
		for row := range f.program.frames.Rows(part.Start) {
			spans = append(spans, frameSpan{Range{row.Start, row.End}, row.CFA})
		}
	}
	return spans
}

// cfaAt returns the rule for the frame address at one of the function's instructions.
func (f *Function) cfaAt(addr uint64) (cfi.CFA, bool) {
	spans := f.frames()
	i := sort.Search(len(spans), func(i int) bool { return spans[i].End > addr })
	if i == len(spans) || !spans[i].Contains(addr) {
		return cfi.CFA{}, false
	}
	return spans[i].cfa, true
}

// frameState says whether a function has anything of its own on the stack.
type frameState uint8

const (
	frameUnknown frameState = iota
	frameAbsent             // the stack and the return address are as the caller left them
	framePresent
)

func (f *Function) frameAt(i int) frameState {
	// Compilers for arm64 may leave epilogues out of the call frame information.
	if _, popped := f.lookBack(i, func(inst Inst) bool { return inst.has(popsFrame) }); popped {
		return frameAbsent
	}
	cfa, known := f.cfaAt(f.Insts[i].Address)
	switch {
	case known && cfa == cfi.ConventionOf(f.program.file.Arch).Entry:
		return frameAbsent
	case known:
		return framePresent
	case slices.ContainsFunc(f.Insts, Inst.GrowsFrame):
		return frameUnknown
	}
	return frameAbsent
}

// lookBack finds the nearest match in the straight run of code before position i.
func (f *Function) lookBack(i int, match func(Inst) bool) (Inst, bool) {
	const farthest = 32
	for _, inst := range slices.Backward(f.Insts[max(0, i-farthest):i]) {
		if inst.Kind != Plain {
			break
		}
		if match(inst) {
			return inst, true
		}
	}
	return Inst{}, false
}

// Linkage is how to find a function's caller without call frame information.
type Linkage uint8

// The kinds of linkage.
const (
	Unlinked  Linkage = iota // there is no telling
	Untouched                // the return address is where the call left it
	Linked                   // the frame pointer points at the caller's, with the return address beside it
)

// LinkageAt returns the linkage just before the instruction at addr runs.
func (f *Function) LinkageAt(addr uint64) Linkage {
	at, _ := f.Index(addr)
	start, _ := f.Index(f.Entry)
	before := f.Insts
	if at >= start {
		before = f.Insts[start:at]
	}
	switch {
	case f.Insts[at].Kind == Return:
		return Untouched
	case slices.ContainsFunc(before, func(inst Inst) bool { return inst.has(linksFrame) }):
		return Linked
	case slices.ContainsFunc(before, Inst.GrowsFrame):
		return Unlinked
	}
	return Untouched
}
