package code

import (
	"slices"

	"probesh/internal/binary/elffile"
)

// A function that is reached by a tail jump has the jumper's return address. If
// that has been replaced, one that reads it, as dlsym does, is misled. A direct
// call gives it a return address of its own, and is no danger.

// callerReader names a function that reads its return address, and that this
// file lets a jump reach. It returns "" if there is none.
func (p *Program) callerReader() string {
	imported := map[uint64]string{}
	for addr, name := range p.file.SymbolSlots() {
		switch {
		case !readsCaller(name):
		case !p.inGOT(addr):
			return name // a variable holds its address
		default:
			imported[addr] = name
		}
	}
	if name := p.readerWithFixedAddress(); name != "" {
		return name
	}
	for f := range p.functions() {
		if name := f.uncalledReader(imported); name != "" {
			return name
		}
		if f.readsReturnAddress() && !p.isRuntimePart(f.Entry) {
			return p.describe(f.Entry)
		}
	}
	return ""
}

func readsCaller(name string) bool { return Callee{Name: name}.ReadsReturnAddress() }

// readerWithFixedAddress names an imported reader whose address is taken by a
// program that is not position-independent. Only then does an import have a
// value: that of its stub.
func (p *Program) readerWithFixedAddress() string {
	table, err := p.file.Dynsym()
	for i := 0; err == nil && i < table.Len(); i++ {
		sym := table.At(i)
		if !sym.Defined() && sym.Value != 0 && readsCaller(table.Name(i)) {
			return table.Name(i)
		}
	}
	return ""
}

// uncalledReader names a reader that f jumps to or takes the address of.
// imported has the readers by their slots in the global offset table.
func (f *Function) uncalledReader(imported map[uint64]string) string {
	if len(imported) == 0 {
		return ""
	}
	var pages pageRegisters
	for i, inst := range f.Insts {
		slot, usesSlot := inst.Target, inst.has(viaSlot) && inst.Kind != IndirectCall
		if f.program.file.Arch == elffile.ARM64 {
			slot, usesSlot = pages.step(f.wordOf(inst), inst.Address)
		}
		if usesSlot && imported[slot] != "" && !f.onlyCalls(i) {
			return imported[slot]
		}
		if inst.jumps() && !f.Contains(inst.Target) {
			if name := f.program.calleeAt(inst.Target).Name; readsCaller(name) {
				return name
			}
		}
	}
	return ""
}

// onlyCalls reports whether the pointer that position i loads is what the next
// call goes through, as in code that is built with -fno-plt.
func (f *Function) onlyCalls(i int) bool {
	next := slices.IndexFunc(f.Insts[i:], func(inst Inst) bool { return inst.Kind != Plain })
	if next <= 0 {
		return false
	}
	call := f.Insts[i+next]
	return call.Kind == IndirectCall && call.has(viaRegister) && call.register == f.Insts[i].register
}

// readsReturnAddress reports whether compiled code takes its return address as
// a value, as __builtin_return_address does.
func (f *Function) readsReturnAddress() bool {
	for _, inst := range f.Insts {
		if f.program.file.Arch == elffile.ARM64 {
			if f.wordOf(inst).readsLink() && f.holdsLinkAt(inst) {
				return true
			}
			continue
		}
		const longestPop = 2
		if inst.has(load) && inst.Len > longestPop && f.touchesReturnAddress(inst) {
			// Without rules for the frame, any use of the stack would look the same.
			if _, known := f.cfaAt(inst.Address); known {
				return true
			}
		}
	}
	return false
}

// xpaclri is how compilers strip a return address of its signature before they use it.
const xpaclri = 0xd50320ff

// readsLink matches that, and a copy of the link register.
func (w word) readsLink() bool { return w == xpaclri || w.is(0xffffffe0, 0xaa1e03e0) }

// holdsLinkAt reports whether x30 still has the return address at inst. Once
// that is saved, a compiler may use the register for anything.
func (f *Function) holdsLinkAt(inst Inst) bool {
	at, _ := f.Index(inst.Address)
	isStrip := f.wordOf(inst) == xpaclri
	return isStrip || !slices.ContainsFunc(f.Insts[:at], func(earlier Inst) bool {
		w := f.wordOf(earlier)
		isStore := w.is(0x0a400000, 0x08000000)
		return earlier.Kind.calls() || w.rd() == x30 && !isStore
	})
}
