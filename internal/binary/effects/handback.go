package effects

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"probesh/internal/binary/code"
	"probesh/internal/binary/elffile"
)

// MayHandBack reports whether an x86-64 function may end, at every return, with the value
// in one register that it was given in another. It may keep that in a third, or on the stack.
func MayHandBack(f *code.Function, from, to string) bool {
	holders := holdersOf(f, from)
	if !slices.ContainsFunc(f.Insts, func(inst code.Inst) bool { return inst.Kind == code.Return }) {
		return mayHandOn(f, from, holders)
	}
	handsBack := func(inst code.Inst) bool {
		source, isCopy := copiedTo(f, inst, to)
		return isCopy && slices.Contains(holders, source)
	}
	for i, inst := range f.Insts {
		if inst.Kind != code.Return {
			continue
		}
		last, isRead, found := lastWrite(f, i, to)
		// Unoptimised code loads a value from its frame afresh for each use, so also to return it.
		source, _ := copiedTo(f, f.Insts[last], to)
		if found && (!handsBack(f.Insts[last]) || isRead && source.slot.Base == x86asm.RBP) {
			return false
		}
	}
	return slices.ContainsFunc(f.Insts, handsBack)
}

// mayHandOn is for a function with no return of its own. It reports false only if the function ends
// in a jump to another, and gives that one something else in the register.
func mayHandOn(f *code.Function, register string, holders []holder) bool {
	for i, inst := range f.Insts {
		if inst.Kind != code.IndirectJump && (inst.Kind != code.Jump || f.Contains(inst.Target)) {
			continue
		}
		last, _, found := lastWrite(f, i, register)
		source, isCopy := copiedTo(f, f.Insts[last], register)
		if found && (!isCopy || !slices.Contains(holders, source)) {
			return false
		}
	}
	return true
}

// holder is a register, or else a slot of the frame.
type holder struct {
	register string
	slot     x86asm.Mem
}

// holdersOf lists a register and all that it is copied to, in whatever order.
func holdersOf(f *code.Function, register string) []holder {
	holders := []holder{{register: register}}
	for _, inst := range f.Insts {
		if to, from, isCopy := wordCopy(f, inst); isCopy && slices.Contains(holders, from) && !slices.Contains(holders, to) {
			holders = append(holders, to)
		}
	}
	return holders
}

func copiedTo(f *code.Function, inst code.Inst, register string) (holder, bool) {
	to, from, isCopy := wordCopy(f, inst)
	return from, isCopy && to.register == register
}

// wordCopy reports false unless an instruction copies 64 bits among the registers and the frame.
func wordCopy(f *code.Function, inst code.Inst) (to, from holder, ok bool) {
	decoded, err := x86asm.Decode(f.Bytes(inst), 64)
	if err != nil || decoded.Op != x86asm.MOV || decoded.DataSize != 64 {
		return to, from, false
	}
	to, toOK := holderOf(decoded.Args[0])
	from, fromOK := holderOf(decoded.Args[1])
	return to, from, toOK && fromOK
}

func holderOf(arg x86asm.Arg) (holder, bool) {
	switch arg := arg.(type) {
	case x86asm.Reg:
		return holder{register: amd64Register(arg)}, true
	case x86asm.Mem:
		return holder{slot: arg}, arg.Index == 0 && (arg.Base == x86asm.RSP || arg.Base == x86asm.RBP)
	}
	return holder{}, false
}

// lastWrite finds what last writes a register in the straight run of code before position i,
// and says whether the rest of that run reads it.
func lastWrite(f *code.Function, i int, register string) (at int, isRead, found bool) {
	for at, inst := range slices.Backward(f.Insts[:i]) {
		e, known := effectOf(elffile.AMD64, f, inst)
		if !known || inst.Kind != code.Plain {
			break
		}
		if slices.Contains(e.writes, register) {
			return at, isRead, true
		}
		isRead = isRead || e.reads[register]&Read != 0
	}
	return 0, false, false
}
