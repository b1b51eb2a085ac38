package code

// Inst is one machine instruction.
type Inst struct {
	Address uint64
	// Target is where a Jump, Branch or Call goes. For other instructions it
	// is the address that an operand names outright, or 0.
	Target uint64
	Len    uint8
	Kind   Kind

	// register is the one that an IndirectJump goes through, or that a sum or
	// a load writes. Numbers are the architecture's own, not DWARF's.
	register uint8
	traits   trait
	// literalSize is the size of the constant that an arm64 instruction loads from Target.
	literalSize uint8
}

// End returns the address of the next instruction.
func (i Inst) End() uint64 { return i.Address + uint64(i.Len) }

// Kind is what an instruction does to the flow of control.
type Kind uint8

// The kinds of instruction.
const (
	Plain Kind = iota
	Return
	Jump
	Branch // a conditional jump
	Call
	IndirectJump
	IndirectCall
	Trap // never goes on to the next instruction
	Data // a constant among arm64 instructions
)

// continues reports whether the next instruction can run after this one.
func (k Kind) continues() bool { return k == Plain || k == Branch || k == Call || k == IndirectCall }

func (k Kind) calls() bool { return k == Call || k == IndirectCall }

// trait is a set of the facts about an instruction that the analyses ask for.
type trait uint32

const (
	padding    trait = 1 << iota // does nothing
	endBranch                    // endbr64
	push                         // of a register
	growsFrame                   // belongs to a prologue
	linksFrame                   // points the frame pointer at the saved one
	popsFrame                    // belongs to an epilogue
	systemCall                   // may end the thread, or return from a signal

	sum         // register is the sum of two registers
	load        // register gets a value from memory or from another register
	indexed     // its memory operand has an index register
	viaRegister // an IndirectJump through register
	viaSlot     // reads the pointer at Target
	takesTarget // puts Target itself in a register
	constant    // Target is written out, not relative to the instruction
	untracked   // marked notrack, which compilers do only for a switch

	refused  // the kernel will not probe it
	longNop  // older kernels refuse it, or newer ones turn it into a call
	redone   // Go's runtime may run it twice
	misread  // some kernels take it for another instruction
	clobbers // a misread instruction that may write to memory or to an integer register
)

func (i Inst) has(t trait) bool { return i.traits&t != 0 }

// Refused reports whether the kernel declines to probe the instruction.
func (i Inst) Refused() bool { return i.has(refused) }

// IsPassedOver reports whether the instruction must not be probed, and changes nothing that a probe
// on the next one could fetch. There are two kinds.
//
// One is a long nop. Older kernels refuse one with a cs prefix. Newer ones replace one of 5 or 10 bytes
// by a call, whose return address overwrites what a leaf function keeps below its stack pointer.
//
// The other sets the scratch register of Go's arm64 assembler. A goroutine that is preempted
// before that value is used goes back to the instruction, and would hit a probe there again.
func (i Inst) IsPassedOver() bool { return i.has(longNop | redone) }

// Misread reports whether this is a VEX or EVEX instruction whose opcode byte
// would, without that prefix, be a jump or something privileged. Kernels that
// overlook the prefix refuse it or, worse, emulate the jump in its place.
func (i Inst) Misread() bool { return i.has(misread) }

// Clobbers reports whether a Misread instruction may change something that a
// probe can fetch. The others write only to vector registers.
func (i Inst) Clobbers() bool { return i.has(clobbers) }

// IsEndBranch reports whether the instruction is endbr64.
func (i Inst) IsEndBranch() bool { return i.has(endBranch) }

// IsPush reports whether the instruction pushes a register. The kernel
// emulates that, which costs a third of stepping an instruction.
func (i Inst) IsPush() bool { return i.has(push) }

// GrowsFrame reports whether the instruction builds a stack frame.
func (i Inst) GrowsFrame() bool { return i.has(growsFrame) }

// IsEasyToProbe reports whether every kernel probes the instruction, and runs it rightly.
func (i Inst) IsEasyToProbe() bool { return !i.has(refused | misread | longNop | redone) }

// IsNop reports whether the instruction does nothing.
func (i Inst) IsNop() bool { return i.Kind == Plain && i.has(padding) }
