package code

import (
	"encoding/binary"
	"slices"

	"probesh/internal/binary/elffile"
)

// Callee is where a call or a tail jump goes. The zero Callee is a pointer
// that is known only at run time.
type Callee struct {
	// Name is the symbol that the loader looks up, if it does.
	Name string
	// Address is the function's, if this file has it.
	Address uint64
	// Selected says that Address is an IFUNC resolver, which picks the function.
	Selected bool
}

func (c Callee) isDirect() bool { return c.Name == "" && c.Address != 0 && !c.Selected }

// Transfer is a call, or a way out of a function other than a return.
type Transfer struct {
	// Inst is the call or jump, or else the function's last instruction, if
	// control runs on past it.
	Inst
	Callee Callee
}

// Transfers returns, in order of address, how the function passes control to
// other functions when it is entered at addr.
func (f *Function) Transfers(addr uint64) []Transfer {
	var transfers []Transfer
	ends := f.ends(addr)
	for i, inst := range f.Insts {
		_, isEnd := slices.BinarySearch(ends, i)
		if inst.Kind.calls() || inst.Kind == IndirectJump && isEnd {
			transfers = append(transfers, Transfer{inst, f.program.calleeOf(f, i)})
		} else if isEnd {
			for _, target := range f.destinations(i) {
				transfers = append(transfers, Transfer{inst, f.program.calleeAt(target)})
			}
		}
	}
	return transfers
}

// calleeOf returns where the call or jump at position i of f goes.
func (p *Program) calleeOf(f *Function, i int) Callee {
	inst := f.Insts[i]
	switch {
	case inst.Kind != IndirectCall && inst.Kind != IndirectJump:
		return p.calleeAt(inst.Target)
	case inst.has(viaSlot):
		callee, _ := p.slotCallee(inst.Target)
		return callee
	}
	return Callee{}
}

// calleeAt looks through the stub at addr, if it is one.
func (p *Program) calleeAt(addr uint64) Callee {
	if stub := p.stubAt(addr); stub != nil {
		return stub.callee
	}
	return Callee{Address: addr}
}

// ImportAt returns the name that the stub at addr looks up, or "" if there is none.
func (p *Program) ImportAt(addr uint64) string { return p.calleeAt(addr).Name }

// slotCallee reads a pointer in the global offset table. One anywhere else is
// a variable, which the program may change.
func (p *Program) slotCallee(addr uint64) (Callee, bool) {
	if !within(p.offsetTables(), addr) {
		return Callee{}, false
	}
	slot, err := p.file.SlotAt(addr)
	return calleeIn(slot), err == nil
}

func calleeIn(slot elffile.Slot) Callee {
	return Callee{Name: slot.Symbol, Address: slot.Target, Selected: slot.Indirect}
}

// offsetTables returns the parts of the global offset table.
func (p *Program) offsetTables() (tables []Range) {
	for _, name := range [...]string{".got", ".got.plt"} {
		if section, ok := p.file.Section(name); ok {
			tables = append(tables, Range{section.Addr, section.Addr + section.Size})
		}
	}
	return tables
}

// stub is an entry of the procedure linkage table.
type stub struct {
	jump   Inst // the one that ends it
	callee Callee
}

// stubAt returns the stub at addr, or nil if the code there is not one.
func (p *Program) stubAt(addr uint64) *stub {
	known, _ := p.stubs.Load(addr)
	found, ok := known.(*stub)
	if ok {
		return found
	}
	find := p.x86Stub
	if p.file.Arch == elffile.ARM64 {
		find = p.arm64Stub
	}
	if jump, slot, ok := find(addr); ok {
		if callee, ok := p.slotCallee(slot); ok {
			found = &stub{jump, callee}
		}
	}
	p.stubs.Store(addr, found)
	return found
}

func (p *Program) x86Stub(addr uint64) (jump Inst, slot uint64, ok bool) {
	jump, err := p.InstAt(addr)
	if err == nil && jump.IsEndBranch() {
		jump, err = p.InstAt(jump.End())
	}
	// With retpolines, a stub loads the pointer first. That load then stands for the jump.
	plt, hasPLT := p.file.Section(".plt")
	isJump := jump.Kind == IndirectJump || hasPLT && plt.Contains(addr) && jump.has(load)
	return jump, jump.Target, err == nil && isJump && jump.has(viaSlot)
}

// arm64Stub matches "adrp x16; ldr x17, [x16, …]; add x16; br x17", with an
// optional landing hint before it and an authentication before the branch.
func (p *Program) arm64Stub(addr uint64) (jump Inst, slot uint64, ok bool) {
	const btiC, autia1716, brX17, longest = 0xd503245f, 0xd503219f, 0xd61f0220, 6
	text, _ := p.file.Bytes(addr, longest*arm64Length)
	var pages pageRegisters
	for ; len(text) >= arm64Length; text, addr = text[arm64Length:], addr+arm64Length {
		w := word(binary.LittleEndian.Uint32(text))
		target, isSlot := pages.step(w, addr)
		switch {
		case w == brX17:
			jump, _ = decodeARM64(text, addr)
			return jump, slot, slot != 0
		case isSlot:
			slot = target
		case w != btiC && w != autia1716 && !w.isAdrp() && target == 0:
			return Inst{}, 0, false
		}
	}
	return Inst{}, 0, false
}

// pageRegisters tracks the arm64 registers that hold an address built from adrp.
type pageRegisters [32]struct {
	value uint64
	known bool
}

// step returns the address that w completes from such a register, or 0, and
// whether it loads the pointer that is there.
func (r *pageRegisters) step(w word, addr uint64) (target uint64, isSlot bool) {
	const pageShift = 12
	from, to := r[w.rn()], &r[w.rd()]
	switch {
	case w.isAdrp():
		to.value, to.known = (addr>>pageShift+w.adrOffset())<<pageShift, true
	case w.isAddConstant() && from.known:
		to.value, to.known = from.value+w.field(10, 12), true
		return to.value, false
	case w.isAddConstant(), w.isLoadAtOffset():
		to.value, to.known = 0, false
		if from.known {
			return from.value + 8*w.field(10, 12), true
		}
	}
	return 0, false
}
