package effects

import (
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"probesh/internal/binary/cfi"
	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
)

// Slot is some bytes of a function's frame.
type Slot struct {
	// Base has DWARF's number. It is the stack pointer or the frame pointer.
	Base         int
	Offset, Size int64
}

// Holds reports whether all of another slot lies within this one.
func (s Slot) Holds(other Slot) bool {
	return s.Base == other.Base && s.Offset <= other.Offset && other.Offset+other.Size <= s.Offset+s.Size
}

// Store is a write to a slot.
type Store struct {
	Slot
	// sources are the integer registers that fill it, each an equal part.
	sources []string
}

// FrameStore reports false unless the instruction copies registers into the
// function's frame, as a prologue does with the parameters.
func FrameStore(arch elffile.Arch, f *code.Function, inst code.Inst) (Store, bool) {
	if arch == elffile.ARM64 {
		return frameStoreARM64(binary.LittleEndian.Uint32(f.Bytes(inst)))
	}
	return frameStoreAMD64(f.Bytes(inst))
}

func frameStoreAMD64(encoding []byte) (Store, bool) {
	const dwarfFP, dwarfSP = 6, 7
	inst, err := x86asm.Decode(withoutVEX(encoding), 64)
	copies := []x86asm.Op{
		x86asm.MOV, x86asm.MOVSS, x86asm.MOVSD_XMM, x86asm.MOVD, x86asm.MOVQ, x86asm.MOVLPS, x86asm.MOVLPD,
		x86asm.MOVAPS, x86asm.MOVAPD, x86asm.MOVUPS, x86asm.MOVUPD, x86asm.MOVDQA, x86asm.MOVDQU,
	}
	to, toMemory := inst.Args[0].(x86asm.Mem)
	inFrame := toMemory && to.Index == 0 && (to.Base == x86asm.RBP || to.Base == x86asm.RSP)
	if err != nil || !inFrame || !slices.Contains(copies, inst.Op) {
		return Store{}, false
	}
	store := Store{Slot: Slot{Base: dwarfSP, Offset: int64(int32(to.Disp)), Size: int64(inst.MemBytes)}}
	if to.Base == x86asm.RBP {
		store.Base = dwarfFP
	}
	if source, ok := inst.Args[1].(x86asm.Reg); ok && (source < x86asm.AH || source > x86asm.BH) {
		store.sources = []string{amd64Register(source)}
	}
	return store, true
}

// withoutVEX respells an AVX instruction with the short prefix as the SSE
// instruction that it extends, which the decoder knows.
func withoutVEX(encoding []byte) []byte {
	const shortVEX, escape = 0xc5, 0x0f
	if len(encoding) < 3 || encoding[0] != shortVEX {
		return encoding
	}
	prefix := [...][]byte{nil, {0x66}, {0xf3}, {0xf2}}[encoding[1]&3]
	return slices.Concat(prefix, []byte{escape}, encoding[2:])
}

// frameStoreARM64 knows str, stur and stp, of integer and of vector registers.
func frameStoreARM64(w uint32) (Store, bool) {
	const dwarfFP, dwarfSP = 29, 31
	signedField := func(low, width int) int64 { return int64(int32(w<<(32-low-width)) >> (32 - width)) }
	store := Store{Slot: Slot{Base: int(w >> 5 & 31), Size: 1 << (w >> 30)}}
	if store.Base != dwarfFP && store.Base != dwarfSP {
		return Store{}, false
	}
	vector, sources := w>>26&1 == 1, []uint32{w & 31}
	if vector && w>>23&1 == 1 {
		store.Size = 16
	}
	single := vector || w>>23&1 == 0 // with that bit, an integer instruction is a signed load
	switch {
	case w&0x3b400000 == 0x39000000 && single:
		store.Offset = int64(w>>10&0xfff) * store.Size
	case w&0x3b600c00 == 0x38000000 && single:
		store.Offset = signedField(12, 9)
	case w&0x3bc00000 == 0x29000000:
		each := int64(4) << (w >> 31)
		if vector {
			each = 4 << (w >> 30)
		}
		store.Offset, store.Size = signedField(15, 7)*each, 2*each
		sources = append(sources, w>>10&31)
	default:
		return Store{}, false
	}
	for _, number := range sources {
		if name, _ := cfi.KernelRegister(elffile.ARM64, int(number)); !vector {
			store.sources = append(store.sources, name)
		}
	}
	return store, true
}
