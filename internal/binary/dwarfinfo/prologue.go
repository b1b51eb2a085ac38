package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"sort"
	"strings"
)

// PrologueEnd returns where the function's own statements begin, by the line
// table: at its mark if the compiler writes one, and otherwise at its second
// row. Without either it is the entry.
func (f *Function) PrologueEnd() (uint64, error) {
	return query(f.data(), func() uint64 {
		rows, second := f.die.unit.rowsAt(f.Entry), uint64(0)
		for _, r := range rows[sort.Search(len(rows), func(i int) bool { return rows[i].address >= f.Entry }):] {
			switch {
			case !covers(f.Ranges, r.address):
				return cmp.Or(second, f.Entry)
			case r.prologueEnd:
				return r.address
			case second == 0 && r.address > f.Entry && r.line != 0:
				second = r.address
			}
		}
		return cmp.Or(second, f.Entry)
	})
}

// Unoptimised reports whether each of the function's variables has one home,
// which holds its value from the end of the prologue on. No attribute says so:
// this looks for any trace of an optimiser.
func (f *Function) Unoptimised() (bool, error) {
	return query(f.data(), func() bool {
		if f.Language == Go || f.builtToOptimise() {
			return false
		}
		for e := range f.die.descendants(everywhere) {
			place := e.attr(dwarf.AttrLocation)
			switch {
			case e.tag() == dwarf.TagSubprogram && f.Language == C:
				// What a nested function shares is copied to its home after the prologue.
				return false
			case !place.present() || e.tag() != dwarf.TagVariable && e.tag() != dwarf.TagFormalParameter:
			case !place.isBlock():
				// LLVM follows the pointer to a large value from place to place, at any level.
				if f.ByGCC() || !place.staysInMemory() {
					return false
				}
			case e.tag() == dwarf.TagFormalParameter:
				if ops := place.expression(); len(ops) > 0 && ops[0].Code == OpRegister {
					return false
				}
			}
		}
		return true
	})
}

// staysInMemory reports whether each location of a list is an address that a
// register gives, directly or through a saved pointer.
func (v value) staysInMemory() (stays bool) {
	for _, expression := range v.locationList().entries() {
		ops := v.unit.readOps(expression, 0)
		stays = len(ops) > 0 && ops[0].Code == OpRegisterPlus && (len(ops) == 1 || len(ops) == 2 && ops[1].Code == OpDeref)
		if !stays {
			break
		}
	}
	return stays
}

// builtToOptimise goes by GCC's record of its options, and by the promise to
// describe every call that Clang makes only when it optimises.
func (f *Function) builtToOptimise() bool {
	if !f.ByGCC() {
		return f.die.flag(dwarf.AttrCallAllCalls) || f.die.flag(attrGNUAllCallSites)
	}
	level := "0"
	for option := range strings.FieldsSeq(f.producer) {
		if rest, ok := strings.CutPrefix(option, "-O"); ok {
			level = rest
		}
	}
	// The address sanitiser, too, moves parameters after the prologue.
	return level != "0" || strings.Contains(f.producer, "-fsanitize=address")
}
