package code

import "encoding/binary"

const arm64Length = 4

// The link register, and the stack pointer where an instruction can name that.
const x30, xsp = 30, 31

// word is an arm64 instruction.
type word uint32

func (w word) is(mask, pattern word) bool { return w&mask == pattern }

func (w word) field(low, width uint) uint64 { return uint64(w>>low) & (1<<width - 1) }

func (w word) signedField(low, width uint) uint64 {
	return uint64(int64(w.field(low, width)<<(64-width)) >> (64 - width))
}

// The register operands: destination or transferred, base or first source,
// second of a pair, and second source.
func (w word) rd() uint8  { return uint8(w.field(0, 5)) }
func (w word) rn() uint8  { return uint8(w.field(5, 5)) }
func (w word) rt2() uint8 { return uint8(w.field(10, 5)) }
func (w word) rm() uint8  { return uint8(w.field(16, 5)) }

func (w word) isAdrp() bool         { return w.is(0x9f000000, 0x90000000) }
func (w word) isAddConstant() bool  { return w.is(0xff800000, 0x91000000) }
func (w word) isLoadAtOffset() bool { return w.is(0xffc00000, 0xf9400000) }

// adrOffset is the distance that adr adds in bytes, and adrp in pages.
func (w word) adrOffset() uint64 { return w.signedField(5, 19)<<2 | w.field(29, 2) }

// decodeARM64 decodes the instruction that text begins with, which is at addr.
func decodeARM64(text []byte, addr uint64) (Inst, bool) {
	if len(text) < arm64Length || addr%arm64Length != 0 {
		return Inst{}, false
	}
	inst := Inst{Address: addr, Len: arm64Length}
	switch w := word(binary.LittleEndian.Uint32(text)); {
	case w.is(0xffff0000, 0): // udf
		inst.Kind, inst.traits = Trap, padding
	case w.is(0x1c000000, 0x14000000):
		w.describeFlow(&inst)
	case w.is(0x0a000000, 0x08000000):
		w.describeTransfer(&inst)
	default:
		w.describeArithmetic(&inst)
	}
	return inst, true
}

// decodeARM64 adds what holds only in Go's code.
func (p *Program) decodeARM64(text []byte, addr uint64) (Inst, bool) {
	inst, ok := decodeARM64(text, addr)
	if ok && word(binary.LittleEndian.Uint32(text)).setsGoScratch() && p.IsGo(addr) {
		inst.traits |= redone
	}
	return inst, ok
}

// setsGoScratch reports whether the instruction puts a constant, an address or a sum in x27.
func (w word) setsGoScratch() bool {
	const x27 = 27
	withConstant, withRegisters := w.is(0x1c000000, 0x10000000), w.is(0x0e000000, 0x0a000000)
	return w.rd() == x27 && (withConstant || withRegisters)
}

func (w word) describeFlow(inst *Inst) {
	goTo := func(kind Kind, low, width uint) {
		inst.Kind, inst.Target = kind, inst.Address+w.signedField(low, width)*arm64Length
	}
	switch {
	case w.is(0xfc000000, 0x14000000):
		goTo(Jump, 0, 26)
	case w.is(0xfc000000, 0x94000000):
		goTo(Call, 0, 26)
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // b.cond, cbz, cbnz
		goTo(Branch, 5, 19)
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		goTo(Branch, 5, 14)
	case w.is(0xfe9f0000, 0xd61f0000):
		w.describeRegisterBranch(inst)
	case w.is(0xffe0001f, 0xd4200000): // brk
		inst.Kind, inst.traits = Trap, refused
	case w.is(0xff000000, 0xd4000000): // svc and its like
		inst.traits = systemCall | refused
	case w == 0xd503201f:
		inst.traits = padding
	case w == 0xd503233f, w == 0xd503237f: // paciasp, pacibsp
		inst.traits = growsFrame
	case w.is(0xfff00000, 0xd5100000), w.is(0xfff8f01f, 0xd500401f): // msr
		inst.traits = refused
	}
}

func (w word) describeRegisterBranch(inst *Inst) {
	inst.Kind = [...]Kind{IndirectJump, IndirectCall, Return, Trap}[w.field(21, 2)]
	inst.traits, inst.register = viaRegister, w.rn()
	if authenticates := w.field(11, 1) == 1; authenticates {
		inst.traits |= refused
	}
}

func (w word) describeTransfer(inst *Inst) {
	const vectorBit, loadBit = 26, 22
	switch {
	case w.is(0x3f800000, 0x08000000): // exclusive
		inst.traits = refused
	case w.is(0x3b000000, 0x18000000): // of a literal
		inst.Target = inst.Address + w.signedField(5, 19)*arm64Length
		inst.traits, inst.literalSize = refused|viaSlot, 4<<w.field(30, 2)
		if w.field(vectorBit, 1) == 0 {
			inst.literalSize = 4 << w.field(30, 1)
		}
		return
	case w.is(0xffe00c00, 0xf8600800): // ldr with an index register
		inst.traits = indexed
	}
	isPair, isLoad := w.is(0x38000000, 0x28000000), w.field(loadBit, 1) == 1
	writesBack := isPair && w.field(23, 1) == 1 || w.isIndexed()
	switch {
	case w.rn() == xsp && writesBack && isLoad:
		inst.traits |= popsFrame
	case w.rn() == xsp && writesBack:
		inst.traits |= growsFrame
	}
	if isLoad && w.field(vectorBit, 1) == 0 {
		inst.traits, inst.register = inst.traits|load, w.rd()
	}
}

func (w word) describeArithmetic(inst *Inst) {
	switch {
	case w.is(0x9f000000, 0x10000000): // adr
		inst.traits, inst.Target = takesTarget, inst.Address+w.adrOffset()
	case w.isAddConstant() && w.rd() == xsp && w.rn() == xsp:
		inst.traits = popsFrame
	case w.is(0xbf8003ff, 0x910003fd): // add or, in Go, sub x29, sp
		inst.traits = linksFrame
	case w.is(0xff8003ff, 0xd10003ff): // sub sp, sp
		inst.traits = growsFrame
	case w.is(0xff000000, 0x8b000000): // add of two registers
		inst.traits, inst.register = sum, w.rd()
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		inst.traits, inst.register = load, w.rd()
	}
}

// markLiterals turns the constants that the function loads from among its own
// instructions into Data, so that none is taken for a jump or a return.
func (f *Function) markLiterals() {
	for i := range f.Insts {
		loader := f.Insts[i]
		if !loader.has(viaSlot) {
			continue
		}
		for addr := loader.Target; addr < loader.Target+uint64(loader.literalSize); addr += arm64Length {
			if at, ok := f.Index(addr); ok {
				f.Insts[at] = Inst{Address: addr, Len: arm64Length, Kind: Data, traits: padding | refused}
			}
		}
	}
}

// skipVeneers makes a jump to the next instruction of each one that goes to a
// veneer. To work around a fault of the Cortex-A53, linkers move an
// instruction out of its function, and follow it there with a jump back.
func (f *Function) skipVeneers() {
	for i, inst := range f.Insts {
		if inst.Kind != Jump || f.Contains(inst.Target) {
			continue
		}
		back, err := f.program.InstAt(inst.Target + arm64Length)
		if err == nil && back.Kind == Jump && back.Target == inst.End() && f.Contains(back.Target) {
			f.Insts[i].Target = inst.End()
		}
	}
}
