package code

import "slices"

// A retpoline is an x86-64 jump through a pointer that is made by a ret
// instruction, so that the processor cannot speculate on where it goes:
//
//	   call 2f
//	1: pause; lfence; jmp 1b
//	2: mov %rax,(%rsp)
//	   ret
//
// With "lea 8(%rsp),%rsp" in place of the mov, it is a plain return.

// retpoline is what such a sequence stands for.
type retpoline struct {
	kind     Kind // IndirectJump or Return
	register uint8
	end      uint64
}

// retpolineAt returns the retpoline that begins at addr, if one does.
func (p *Program) retpolineAt(addr uint64) (retpoline, bool) {
	const farthest = 32 // from the call to where it lands
	call, err := p.InstAt(addr)
	if err != nil || call.Kind != Call || call.Target <= call.End() || call.Target > call.End()+farthest {
		return retpoline{}, false
	}
	var x x86Fields
	text, _ := p.file.Bytes(call.Target, uint64(len(x86Window{})))
	if !splitX86(text, &x) || x.opcodeMap != mapOneByte || !x.memory || x.base != rsp || x.index != noRegister {
		return retpoline{}, false
	}
	ret, err := p.InstAt(call.Target + uint64(x.length))
	if err != nil || ret.Kind != Return {
		return retpoline{}, false
	}
	const store, lea, wordSize = 0x89, 0x8d, 8
	switch {
	case x.opcode == store && x.displacement == 0:
		return retpoline{IndirectJump, x.reg, ret.End()}, true
	case x.opcode == lea && x.reg == rsp && x.displacement == wordSize:
		return retpoline{Return, 0, ret.End()}, true
	}
	return retpoline{}, false
}

// foldRetpolines makes each retpoline, and each call of one or jump to one,
// into the single instruction that it stands for.
func (f *Function) foldRetpolines() {
	var called []uint64
	for i := range f.Insts {
		inst := &f.Insts[i]
		if inst.Kind != Call && (inst.Kind != Jump || f.Contains(inst.Target)) {
			continue
		}
		r, ok := f.program.retpolineAt(inst.Target)
		switch {
		case !ok:
		case inst.Kind == Jump:
			inst.become(r.kind, r.register)
		case r.kind == IndirectJump:
			called = append(called, inst.Target)
			inst.become(IndirectCall, r.register)
		}
	}
	for i := range f.Insts {
		if f.Insts[i].Kind == Call && f.Contains(f.Insts[i].Target) {
			f.foldInline(i, slices.Contains(called, f.Insts[i].Address))
		}
	}
}

// foldInline folds the retpoline that begins at position i, if one does. One
// that the function calls has been accounted for at that call.
func (f *Function) foldInline(i int, isCalled bool) {
	r, ok := f.program.retpolineAt(f.Insts[i].Address)
	if !ok {
		return
	}
	if !isCalled {
		f.Insts[i].become(r.kind, r.register)
		i++
	}
	for ; i < len(f.Insts) && f.Insts[i].Address < r.end; i++ {
		f.Insts[i] = Inst{Address: f.Insts[i].Address, Len: f.Insts[i].Len, Kind: Trap, traits: padding}
	}
}

func (i *Inst) become(kind Kind, register uint8) {
	i.Kind, i.Target, i.register = kind, 0, register
	i.traits |= viaRegister
}
