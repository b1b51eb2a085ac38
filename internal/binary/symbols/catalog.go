package symbols

import (
	"debug/elf"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"probesh/internal/binary/debugfile"
	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/names"
)

// catalog is all that is known of a file's symbols. Its methods read mapped
// tables, so they run under the file's guard.
type catalog struct {
	*Binary
	debug    *elffile.File   // nil without one
	dwarf    *dwarfinfo.Data // nil without any
	tables   []*table        // the dynamic one first
	stripped bool            // only the dynamic table has anything

	scans     atomic.Int32
	byLeaf    func() leafIndex
	byAddress func() *addressIndex
	clones    func() map[string][]row
}

// table is a symbol table of the file or of its debug file.
type table struct {
	*elffile.Table
	separate bool         // it is the debug file's
	units    func() []int // the entries that name source files
}

// row is one entry of a table.
type row struct {
	*table
	index int
}

func newCatalog(b *Binary, debug *elffile.File) (_ *catalog, err error) {
	defer b.File.Guard(&err)()
	c := &catalog{Binary: b, debug: debug}
	c.byLeaf = sync.OnceValue(c.indexLeaves)
	c.byAddress = sync.OnceValue(c.indexAddresses)
	c.clones = sync.OnceValue(c.findClones)
	for _, f := range []*elffile.File{b.File, debug} {
		if f != nil && hasDWARF(f) {
			c.dwarf = b.readDWARF(f)
		}
	}
	loaders := []func() (*elffile.Table, error){b.File.Dynsym, b.File.Symtab}
	if debug != nil {
		loaders = append(loaders, debug.Symtab)
	}
	for i, load := range loaders {
		if err := c.add(load, i >= 2); err != nil {
			return nil, err
		}
	}
	if c.hasOnlyDynamic() {
		if err := c.add(c.embeddedTable, false); err != nil {
			return nil, err
		}
	}
	c.stripped = c.hasOnlyDynamic()
	return c, nil
}

func (c *catalog) add(load func() (*elffile.Table, error), separate bool) error {
	loaded, err := load()
	if err != nil {
		return err
	}
	t := &table{Table: loaded, separate: separate}
	t.units = sync.OnceValue(t.findUnits)
	c.tables = append(c.tables, t)
	return nil
}

func (c *catalog) hasOnlyDynamic() bool {
	return !slices.ContainsFunc(c.tables[1:], func(t *table) bool { return t.Len() > 0 })
}

// embeddedTable returns the symbols that survive stripping: Go's own, or MiniDebugInfo.
func (c *catalog) embeddedTable() (*elffile.Table, error) {
	if c.golang != nil {
		return c.golang.Symbols()
	}
	mini, err := debugfile.Mini(c.File)
	if err == nil {
		return mini.Symtab()
	} else if !errors.Is(err, debugfile.ErrNotFound) {
		c.library.warn("%v", err)
	}
	return &elffile.Table{}, nil
}

// rows yields the entries whose names hold all the needles; a name that is not
// mangled need hold only the first. Without needles, it yields every entry.
func (c *catalog) rows(needles ...string) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, t := range c.tables {
			for i := range t.containing(needles) {
				if !yield(row{t, i}) {
					return
				}
			}
		}
	}
}

func (t *table) containing(needles []string) iter.Seq[int] {
	if len(needles) == 0 {
		return func(yield func(int) bool) {
			for i := 0; i < t.Len() && yield(i); {
				i++
			}
		}
	}
	lacking := func(i int) bool { return row{t, i}.lacks(needles[1:]) }
	return slices.Values(slices.DeleteFunc(t.Containing(needles[0]), lacking))
}

// lacks reports whether the row's name is mangled and misses one of the needles.
func (r row) lacks(needles []string) bool {
	name := r.peek()
	isAbsent := func(needle string) bool { return !strings.Contains(name, needle) }
	return names.Mangled(name) && slices.ContainsFunc(needles, isAbsent)
}

func (r row) sym() elffile.Sym { return r.At(r.index) }

// peek returns the entry's name, which must not be kept.
func (r row) peek() string { return r.PeekName(r.index) }

// isCode reports whether an entry names code in this file. Hand-written
// assembly often leaves its symbols without a type.
func (c *catalog) isCode(r row) bool {
	switch s := r.sym(); {
	case !s.Defined():
		return false
	case s.Type == elf.STT_FUNC, s.Type == elf.STT_GNU_IFUNC:
		return c.File.IsCode(s.Value)
	case s.Type == elf.STT_NOTYPE && s.Section < elf.SHN_LORESERVE && c.File.IsCode(s.Value):
		// arm64's $x and $d mark code and data, and .L labels are the compiler's own.
		name := r.peek()
		return name != "" && name[0] != '$' && name[0] != '.'
	}
	return false
}

func (t *table) findUnits() (units []int) {
	for i := range t.Len() {
		if t.At(i).Type == elf.STT_FILE {
			units = append(units, i)
		}
	}
	return units
}

// unit identifies the object file of a local symbol. The zero unit is that of
// every symbol that other object files could link to.
type unit struct {
	index int
	name  string
}

func (r row) unit() unit {
	if r.sym().Bind != elf.STB_LOCAL {
		return unit{}
	}
	units := r.units()
	at, _ := slices.BinarySearch(units, r.index)
	// Hidden symbols, which the linker made local, follow an entry with no name.
	if at == 0 || r.PeekName(units[at-1]) == "" {
		return unit{}
	}
	return unit{units[at-1], filepath.Clean(r.Name(units[at-1]))}
}
