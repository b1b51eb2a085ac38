package dwarfinfo

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
)

// Language is the family of languages that a function is written in.
type Language uint8

// The languages that matter to how values are passed and spelled.
const (
	OtherLanguage Language = iota
	C
	CPlusPlus
	Go
	Rust
	Assembly
)

func (u *unit) language() Language {
	switch u.root().attr(dwarf.AttrLanguage).number {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c:
		return C
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b:
		return CPlusPlus
	case 0x16:
		return Go
	case 0x1c:
		return Rust
	case 0x8001, 0x31:
		return Assembly
	}
	return OtherLanguage
}

// Origin identifies a source function within a unit: its clones and inlined
// copies there have the same one.
type Origin struct {
	unit   *unit
	offset uint64
}

// Function is one instance of a function in the code.
type Function struct {
	Name          string // without scope; a template's has its arguments
	QualifiedName string // ns::Class::name, or outer::inner
	LinkageName   string // empty in C
	Entry         uint64
	Ranges        []Range
	Inlined       bool
	Origin        Origin
	Language      Language
	// Host is the function whose frame this one runs in: itself, unless Inlined.
	Host *Function
	// External says that the source lets other units call it.
	External bool
	// Rewritten says that the optimiser has changed what it takes or returns.
	Rewritten bool
	// OwnConvention says that the source chose an unusual way to pass arguments.
	OwnConvention bool

	producer string
	die      die
	typed    bool
	// repeat is set where it stands for a further start of an inlined copy; see withRepeats.
	repeat *Point
}

func newFunction(e die) *Function {
	const conventionNoCall = 3
	convention := e.inherited(dwarf.AttrCalling).number
	f := &Function{
		Name: e.name(), QualifiedName: e.qualifiedName(), LinkageName: e.linkageName(),
		Ranges:        e.ranges(),
		Inlined:       e.tag() == dwarf.TagInlinedSubroutine,
		Origin:        Origin{e.origin().unit, e.origin().offset},
		Language:      e.unit.language(),
		External:      e.inherited(dwarf.AttrExternal).number != 0,
		Rewritten:     convention == conventionNoCall,
		OwnConvention: convention > conventionNoCall,
		producer:      e.unit.root().attr(dwarf.AttrProducer).text(),
		die:           e,
	}
	f.Entry, f.Host = e.entry(f.Ranges), f
	f.typed = f.Language != Assembly && (e.unit.index().hasTypes || e.inherited(dwarf.AttrPrototyped).present())
	if f.Inlined {
		host := e
		for host.exists() && host.tag() != dwarf.TagSubprogram {
			host = host.parent()
		}
		if host.exists() {
			f.Host = newFunction(host)
		}
	}
	return f
}

// entry returns where the entry's code begins, or 0 if it has none. That need
// not be its lowest address: a cold part often lies before the rest.
func (e die) entry(ranges []Range) uint64 {
	if len(ranges) == 0 {
		return 0
	}
	switch pc := e.attr(dwarf.AttrEntrypc); {
	case pc.isConstant():
		return ranges[0].Low + pc.number
	case !discarded(pc.address()):
		return pc.address()
	}
	return ranges[0].Low
}

func (f *Function) data() *Data { return f.die.unit.object().data }

// FunctionAt returns the out-of-line function whose code holds addr.
func (d *Data) FunctionAt(addr uint64) (*Function, error) {
	return query(d, func() *Function { return newFunction(d.subprogramsAt(addr)[0]) })
}

// FunctionsAt returns every function whose code holds addr. There are several
// where the linker folded identical ones.
func (d *Data) FunctionsAt(addr uint64) ([]*Function, error) {
	return query(d, func() (all []*Function) {
		for _, e := range d.subprogramsAt(addr) {
			all = append(all, newFunction(e))
		}
		return all
	})
}

// InnermostAt is like FunctionAt, but returns the inlined copy if addr is in one.
func (d *Data) InnermostAt(addr uint64) (*Function, error) {
	return query(d, func() *Function { return newFunction(d.subprogramsAt(addr)[0].innermost(addr)) })
}

// InlinedAt returns the inlined copies that hold addr, innermost first.
func (d *Data) InlinedAt(addr uint64) ([]*Function, error) {
	return query(d, func() (copies []*Function) {
		host := d.subprogramsAt(addr)[0]
		for e := host.innermost(addr); e.exists() && e != host; e = e.parent() {
			if e.tag() == dwarf.TagInlinedSubroutine && !e.isRejoinedPart() {
				copies = append(copies, newFunction(e))
			}
		}
		return copies
	})
}

// subprogramsAt returns at least one entry.
func (d *Data) subprogramsAt(addr uint64) []die {
	for u := range d.unitsAt(addr) {
		_, missing := u.entries()
		check(missing)
		if found := u.subprogramsAt(addr); len(found) > 0 {
			return found
		}
	}
	panic(failure{ErrNotFound})
}

func (u *unit) subprogramsAt(addr uint64) (found []die) {
	u, _ = u.entries() // whoever needs them checks that they are there
	offsets := u.index().functions.covering(addr)
	slices.Sort(offsets)
	for _, offset := range offsets {
		found = append(found, u.dieAt(offset))
	}
	return found
}

// innermost returns the deepest inlined copy in e that holds addr, or else e.
func (e die) innermost(addr uint64) die {
	holds := func(scope die) bool { return covers(scope.ranges(), addr) }
	enter := func(scope die) bool { return scope.tag() == dwarf.TagLexDwarfBlock || holds(scope) }
	best, deepest := e, 0
	for inner, depth := range e.descendants(enter) {
		if inner.tag() == dwarf.TagInlinedSubroutine && depth > deepest && holds(inner) {
			best, deepest = inner, depth
		}
	}
	return best
}

// Typed reports whether the function's parameters and result are described.
// They are not in assembly, nor with -g1.
func (f *Function) Typed() bool { return f.typed }

// ByGCC reports whether GCC compiled the function.
func (f *Function) ByGCC() bool { return strings.HasPrefix(f.producer, "GNU ") }

// GoRelease returns the N of the Go 1.N that compiled the function, or 0.
func (f *Function) GoRelease() (n int) {
	_, release, _ := strings.Cut(f.producer, " go1.")
	_, _ = fmt.Sscanf(release, "%d", &n)
	return n
}

// Source returns where the function is defined. Its Line is 0 if that is not known.
func (f *Function) Source() (Position, error) {
	return query(f.data(), f.die.declaredAt)
}

// CalledAt returns the call that an inlined copy stands for. Its Line is 0 if that is not known.
func (f *Function) CalledAt() (Position, error) {
	return query(f.data(), func() Position {
		at := Position{Line: int(f.die.attr(dwarf.AttrCallLine).number)}
		if file := f.die.attr(dwarf.AttrCallFile); file.present() {
			at.File = file.unit.lineTable().fileName(file.number)
		}
		return at
	})
}

func (e die) declaredAt() Position {
	at := Position{Line: int(e.inherited(dwarf.AttrDeclLine).number)}
	if file := e.inherited(dwarf.AttrDeclFile); file.present() {
		at.File = file.unit.lineTable().fileName(file.number)
	}
	return at
}

// Result returns the type of what the function returns, which may be Void.
// For Go it is that of the first result.
func (f *Function) Result() (*Type, error) {
	return query(f.data(), func() *Type {
		holder := f.die
		if f.Language == Go {
			for _, p := range append(f.die.origin().formals(), f.die.formals()...) {
				if p.isResult() {
					holder = p
					break
				}
			}
		}
		return f.data().typeOf(holder, f.Language)
	})
}
