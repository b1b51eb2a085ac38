package symbols

import (
	"debug/elf"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/names"
)

// candidate is a symbol that names code, with its name taken apart.
type candidate struct {
	elffile.Sym
	row     row
	name    *names.Name
	version string
	current bool // it has no version, or the default one
}

func (k *candidate) isIFUNC() bool { return k.Type == elf.STT_GNU_IFUNC }

// isEntry reports whether calls may begin at the symbol.
func (k *candidate) isEntry() bool { return !k.name.Fragment() && !k.name.Resolver }

// parse returns the name of the symbol that a row has.
func (c *catalog) parse(symbol string, addr uint64) *names.Name {
	if c.golang.Covers(addr) && !names.Mangled(symbol) {
		return names.ParseGo(symbol)
	}
	return names.Parse(symbol)
}

// candidates takes apart the rows that name code. What several tables repeat counts once.
func (c *catalog) candidates(rows iter.Seq[row]) []*candidate {
	type identity struct {
		symbol string
		addr   uint64
	}
	var found []*candidate
	seen := map[identity]*table{}
	for r := range rows {
		if !c.isCode(r) {
			continue
		}
		k := &candidate{Sym: r.sym(), row: r}
		var symbol string
		symbol, k.version, k.current = names.SplitVersion(r.Name(r.index))
		if k.version == "" {
			k.version, k.current = r.Version(r.index)
		}
		id := identity{symbol, k.Value}
		if first, ok := seen[id]; ok && first != r.table {
			continue
		}
		seen[id] = r.table
		k.name = c.nest(c.parse(symbol, k.Value), k.Value)
		found = append(found, k)
	}
	return found
}

// nest gives a nested function the name of the one that holds it.
func (c *catalog) nest(n *names.Name, addr uint64) *names.Name {
	if n.Language != names.C || !n.Numbered() {
		return n
	}
	if f := c.described(addr, n); f != nil && strings.HasSuffix(f.QualifiedName, "::"+n.Base) {
		return n.Nested(f.QualifiedName)
	}
	return n
}

// described returns what DWARF that is at hand says of the function at addr, or
// nil. Its callers can do without, so damage is left for others to report.
func (c *catalog) described(addr uint64, n *names.Name) *dwarfinfo.Function {
	if c.dwarf == nil {
		return nil
	}
	f, _ := describe(c.dwarf, addr, n)
	return f
}

// describe is FunctionAt, choosing by name where the linker folded several functions into one.
func describe(data *dwarfinfo.Data, addr uint64, n *names.Name) (*dwarfinfo.Function, error) {
	all, err := data.FunctionsAt(addr)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, dwarfinfo.ErrNotFound
	}
	at := slices.IndexFunc(all, func(f *dwarfinfo.Function) bool {
		return n != nil && (f.LinkageName == n.Base || f.Name == n.Path.Leaf())
	})
	return all[max(at, 0)], nil
}

// scansPerIndex is about how many scans cost as much as indexing the tables.
const scansPerIndex = 100

// named yields the rows that may match a query. A scan suits the usual few
// look-ups. After many, an index keeps their total time linear.
func (c *catalog) named(q *names.Query) iter.Seq[row] {
	needles := q.Needles()
	if c.scans.Add(1) > scansPerIndex && q.LeafIsCertain() {
		lacking := func(r row) bool { return r.lacks(needles) }
		return slices.Values(slices.DeleteFunc(slices.Clone(c.byLeaf().find(q.Leaf())), lacking))
	}
	return func(yield func(row) bool) {
		for r := range c.rows(needles...) {
			if q.MayMatch(r.peek()) && !yield(r) {
				return
			}
		}
	}
}

// leafIndex finds rows by a hash of their functions' unqualified names.
type leafIndex struct {
	seed maphash.Seed
	rows map[uint64][]row
}

func (x leafIndex) key(leaf string) uint64 {
	return maphash.String(x.seed, strings.ReplaceAll(leaf, " ", ""))
}

func (x leafIndex) find(leaf string) []row { return x.rows[x.key(leaf)] }

func (c *catalog) indexLeaves() leafIndex {
	x := leafIndex{maphash.MakeSeed(), map[uint64][]row{}}
	var room []string
	for r := range c.rows() {
		if c.isCode(r) {
			room = c.components(r, room[:0])
			key := x.key(room[len(room)-1])
			x.rows[key] = append(x.rows[key], r)
		}
	}
	return x
}

// components appends the scopes and the name of a row's function, by the
// quickest means that will do. They must not be kept.
func (c *catalog) components(r row, into []string) []string {
	symbol, _, _ := names.SplitVersion(r.peek())
	if outline, complete := names.Outline(symbol, into); complete {
		return outline
	}
	for _, component := range c.parse(symbol, r.sym().Value).Path {
		into = append(into, component.Base)
	}
	return into
}

// findClones indexes the clones of C functions by the name that they extend.
func (c *catalog) findClones() map[string][]row {
	clones := map[string][]row{}
	for _, mark := range names.CloneMarks() {
		for r := range c.rows(mark) {
			if !names.Mangled(r.peek()) {
				base := names.Parse(r.Name(r.index)).Base
				clones[base] = append(clones[base], r)
			}
		}
	}
	return clones
}

// aliasClones returns the clones that are named after another symbol of k's
// address, as they are where the exported name is an alias.
func (c *catalog) aliasClones(k *candidate) []*candidate {
	if k.name.Language != names.C || k.name.Clone || c.stripped || len(c.clones()) == 0 {
		return nil
	}
	var found []*candidate
	for alias := range c.byAddress().at(k.Value) {
		if base := alias.peek(); base != k.name.Base && len(c.clones()[base]) > 0 {
			own := c.described(k.Value, k.name)
			found = append(found, slices.DeleteFunc(c.candidates(slices.Values(c.clones()[base])), func(clone *candidate) bool {
				if other := c.described(clone.Value, clone.name); own != nil && other != nil {
					return own.Origin != other.Origin
				}
				return alias.unit() != unit{} && alias.unit() != clone.row.unit()
			})...)
		}
	}
	return found
}
