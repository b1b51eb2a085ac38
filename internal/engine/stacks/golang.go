package stacks

import (
	"encoding/binary"
	"slices"
	"strings"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// goStandIn is the function that Go's runtime puts on a goroutine's stack in place of the C code
// that has called back into Go.
const goStandIn = "runtime.systemstack_switch"

// wayInGo knows the Go runtime's functions that begin a stack or switch to another.
func (s spot) wayInGo() way {
	name := strings.TrimSuffix(s.function(), ".abi0")
	switch name {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.clone", "runtime.mcall":
		return way{by: noCaller}
	case "runtime.morestack":
		return way{}
	case goStandIn:
		return way{byRules, cgoCallRules(s.File.Arch)}
	case "runtime.asmcgocall":
		if s.afterCall {
			return way{byCgoCall, cgoCallRules(s.File.Arch)}
		}
		fallthrough
	case "runtime.systemstack", "runtime.nanotime1", "runtime.walltime", "time.now", "runtime.vgetrandom1":
		if f, err := s.Code().FunctionAt(s.addr); err == nil && f.LinkageAt(s.addr) == code.Linked {
			return way{by: byGoSwitch}
		} else if s.afterCall {
			return way{}
		}
	}
	row, described := s.Frames().RowAt(s.addr)
	if !described {
		return s.wayByCode()
	}
	if name == "runtime.sigtramp" { // whose rules say that it has no caller
		row.Rules[row.ReturnColumn] = cfi.Rule{Kind: cfi.AtOffset, Operand: goReturnOffset(s.File.Arch, row.CFA)}
	}
	// Go's rules leave out the frame pointer, which is saved below the return address.
	convention := cfi.ConventionOf(s.File.Arch)
	if row.CFA != convention.Entry && (s.afterCall || s.File.Arch == elffile.AMD64) {
		saved := goReturnOffset(s.File.Arch, row.CFA) - wordSize
		row.Rules[convention.FP] = cfi.Rule{Kind: cfi.AtOffset, Operand: saved}
	}
	return wayBy(&row)
}

// goReturnOffset says where a Go frame has its return address, from the frame address.
func goReturnOffset(arch elffile.Arch, cfa cfi.CFA) int64 {
	if arch == elffile.ARM64 {
		return -cfa.Offset
	}
	return -wordSize
}

// cgoCallRules are those of the frame that asmcgocall leaves on the goroutine's stack.
func cgoCallRules(arch elffile.Arch) *rules {
	const frameSize = 2 * wordSize
	convention := cfi.ConventionOf(arch)
	row := entryRow(arch)
	row.CFA.Offset = frameSize
	returnAt := goReturnOffset(arch, row.CFA)
	row.Rules[row.ReturnColumn] = cfi.Rule{Kind: cfi.AtOffset, Operand: returnAt}
	row.Rules[convention.FP] = cfi.Rule{Kind: cfi.AtOffset, Operand: returnAt - wordSize}
	return rulesOf(row)
}

// stepOutOfCgo goes from the thread's stack to the goroutine's. If that was copied, the
// first copy ends with the two words that asmcgocall keeps there.
func (f *frame) stepOutOfCgo(r *rules) (uint64, outcome) {
	sp, known := f.Register(f.SP)
	if known && len(f.other.bytes) > 0 && sp+2*wordSize == f.top.end() {
		f.set(f.SP, f.other.start+probe.GoroutineMargin, true)
		return f.stepByRules(r)
	}
	if f.arch == elffile.ARM64 {
		return 0, lost // there it breaks the chain of frame pointers
	}
	return f.stepToGoroutine()
}

func (f *frame) stepToGoroutine() (uint64, outcome) {
	if pc, result := f.stepByFramePointer(); result == stepped {
		return pc, stepped
	}
	return 0, lost // older releases clear the frame pointer
}

// followToGoroutine goes on from a switch to the thread's own stack, where the goroutine's was not
// copied. Go keeps frame pointers, so it takes the addresses that they led to, if those reach the end.
func (u *Unwinder) followToGoroutine(links []*link, returns []byte) ([]*link, outcome) {
	var addresses []uint64
	for ; len(returns) >= wordSize; returns = returns[wordSize:] {
		addresses = append(addresses, binary.LittleEndian.Uint64(returns))
	}
	last := links[len(links)-1]
	at := slices.Index(addresses, last.address)
	if len(addresses) == 0 || at < 0 && last.by != byGoSwitch { // C code may have had another use for the pointer
		return links, lost
	}
	whole := links
	for _, address := range addresses[max(at, 0)+1:] {
		caller := u.inMappings(address, true)
		if caller == nil {
			break
		}
		if whole = append(whole, caller); caller.by == noCaller {
			return whole, outermost
		}
	}
	return links, lost
}
