package probe

import (
	"slices"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/elffile"
)

// Register is an integer register, by its DWARF number.
type Register uint8

// The registers that DWARF does not number alike on both architectures, or at all.
const (
	PC          Register = 128 + iota
	Flags                // x86-64's flags, and arm64's pstate
	CodeSegment          // x86-64 only, as are the next two
	StackSegment
	SystemCall // the kernel's note of the system call in progress
)

// LinkRegister is where an arm64 call leaves its return address.
const LinkRegister Register = 30

// unnumbered has the names of the registers from PC onwards.
var unnumbered = map[elffile.Arch][]string{
	elffile.AMD64: {"%ip", "%flags", "%cs", "%ss", "%orig_ax"},
	elffile.ARM64: {"%pc", "%pstate"},
}

// Name returns the register as people type it, such as %di. It reports false if
// the architecture has no such register.
func (r Register) Name(arch elffile.Arch) (string, bool) {
	if r < PC {
		return cfi.KernelRegister(arch, int(r))
	}
	if names := unnumbered[arch]; int(r-PC) < len(names) {
		return names[r-PC], true
	}
	return "", false
}

// RegisterNamed is the reverse of [Register.Name].
func RegisterNamed(arch elffile.Arch, name string) (Register, bool) {
	if arch == elffile.ARM64 && name == "%x30" {
		return LinkRegister, true
	}
	if at := slices.Index(unnumbered[arch], name); at >= 0 {
		return PC + Register(at), true
	}
	for r := Register(0); ; r++ {
		if known, ok := r.Name(arch); !ok || known == name {
			return r, ok
		}
	}
}

// StackPointer returns the register that points to the top of the stack.
func StackPointer(arch elffile.Arch) Register { return Register(cfi.ConventionOf(arch).SP) }

// FramePointer returns the register that heads the chain of frames, in code that keeps one.
func FramePointer(arch elffile.Arch) Register { return Register(cfi.ConventionOf(arch).FP) }

// FirstArgument returns the register in which a C function takes its first argument.
func FirstArgument(arch elffile.Arch) Register {
	const rdi, x0 = 5, 0
	if arch == elffile.ARM64 {
		return x0
	}
	return rdi
}

// ReturnAddress returns where a call will return to, at a function's entry and at its exits.
func (p *Plan) ReturnAddress() *Operand {
	if p.Arch == elffile.ARM64 {
		return InRegister(LinkRegister)
	}
	return InRegister(StackPointer(p.Arch)).LoadAt(0)
}

// EntryFrame returns the frame rule at a function's entry and at its exits.
func (p *Plan) EntryFrame() Frame {
	entry := cfi.ConventionOf(p.Arch).Entry
	return Frame{Base: InRegister(Register(entry.Register)), Offset: entry.Offset}
}

// ReturnAddressAt returns where the call will return to, at one of the plan's entries or returns.
// It is nil where that is not known.
func (p *Plan) ReturnAddressAt(site *Site) *Operand {
	const word = 8
	entry, frame := p.EntryFrame(), site.Frame
	if p.OpenEnd != nil && p.OpenEnd.NotFirst {
		frame.Offset += TailSiteInset
	}
	switch {
	case frame.Base == nil, site.After != 0, site.KernelReturn:
	case frame.Base.Equal(entry.Base) && frame.Offset == entry.Offset:
		return p.ReturnAddress()
	case p.Arch == elffile.AMD64 && frame.Offset%word == 0: // the frames of call sites and inlined copies are odd
		return frame.Base.LoadAt(frame.Offset - word)
	}
	return nil
}

// UnwindRegisters returns the registers that are recorded with a stack: those
// that frame addresses are computed from. Besides the stack and frame pointers,
// x86-64 code uses some while it realigns or probes the stack.
func UnwindRegisters(arch elffile.Arch) []Register {
	if arch == elffile.ARM64 {
		return []Register{31, 29, LinkRegister}
	}
	return []Register{7, 6, 3, 10, 11, 13}
}

// ChainLinks is how many frame pointers are followed when a stack is recorded.
// Where the program keeps them, they lead past frames too large for the copy.
const ChainLinks = 8

// GoroutineMargin is how far below its stack pointer the copy of a goroutine's stack begins,
// when that follows the stack of the C code that it called. Go on arm64 keeps a frame pointer there.
const GoroutineMargin = 16

// CallerWords returns all that is recorded for a CallerStack: the UnwindRegisters, and
// then the return address.
func CallerWords(arch elffile.Arch, returnAddress *Operand) []*Operand {
	return append(StackWords(arch)[:len(UnwindRegisters(arch))], returnAddress)
}

// StackWords returns the words that are recorded with a copy of the stack: the
// UnwindRegisters, and then the two words at each link of the chain of frame pointers.
func StackWords(arch elffile.Arch) []*Operand {
	var words []*Operand
	for _, register := range UnwindRegisters(arch) {
		words = append(words, InRegister(register))
	}
	link := InRegister(FramePointer(arch))
	for range ChainLinks {
		words = append(words, link.LoadAt(0), link.LoadAt(8))
		link = link.LoadAt(0)
	}
	return words
}
