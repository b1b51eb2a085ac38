package symbols

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"slices"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/names"
)

// function is one source function: its symbols and, if they were asked for,
// its inlined copies. It has at least one or the other.
type function struct {
	symbols []*candidate // the main one first
	copies  []inlinedCopy
	// where tells it from others of the same name, after an @.
	where string
	// byOffset says that the user has named it by its offset, and so means whatever code is there.
	byOffset bool
}

func (f *function) name() *names.Name {
	if len(f.symbols) == 0 {
		return f.copies[0].name
	}
	return f.symbols[0].name
}

func (f *function) address() uint64 {
	if len(f.symbols) == 0 {
		return f.copies[0].Entry
	}
	return f.symbols[0].Value
}

// hasInstances reports whether the function is a template's, with several instances.
func (f *function) hasInstances() bool {
	first := f.name()
	differs := func(n *names.Name) bool { return n.Text != first.Text && n.Short() != first.Short() }
	return first.Path.Templated() && (slices.ContainsFunc(f.symbols, func(k *candidate) bool { return differs(k.name) }) ||
		slices.ContainsFunc(f.copies, func(c inlinedCopy) bool { return differs(c.name) }))
}

// spelling returns a name that resolves to this function alone.
func (f *function) spelling() string {
	text := f.name().Full()
	if f.hasInstances() {
		text = f.name().AllInstances()
	}
	if f.where != "" {
		text += "@" + f.where
	}
	return text
}

// group sorts symbols into source functions.
func (c *catalog) group(candidates []*candidate) []*function {
	var functions []*function
	for _, family := range partition(candidates, func(_ int, k *candidate) string { return k.name.Family() }) {
		slices.SortStableFunc(family, compareEntries)
		numbers := c.templates(family)
		for _, homonyms := range partition(family, func(i int, _ *candidate) int { return numbers[i] }) {
			for _, symbols := range c.separate(homonyms) {
				functions = append(functions, &function{symbols: symbols})
			}
		}
	}
	return functions
}

// templates numbers the symbols of a family by the template that they are
// instances of. Parameters of dependent types make one template look like
// several, so DWARF is asked unless some instance shows real overloads.
func (c *catalog) templates(family []*candidate) []int {
	parsed := make([]*names.Name, len(family))
	for i, k := range family {
		parsed[i] = k.name
	}
	numbers := names.Instances(parsed)
	if c.dwarf == nil || slices.Max(numbers) == 0 {
		return numbers
	}
	byInstance := map[string]int{}
	for i, n := range parsed {
		if number, ok := byInstance[n.Short()]; ok && number != numbers[i] {
			return numbers
		}
		byInstance[n.Short()] = numbers[i]
	}
	byPosition, joined := map[dwarfinfo.Position]int{}, map[int]int{}
	for i, number := range numbers {
		if _, ok := joined[number]; !ok {
			position := c.position(family[i])
			if _, ok := byPosition[position]; !ok || position.Line == 0 {
				byPosition[position] = number
			}
			joined[number] = byPosition[position]
		}
		numbers[i] = joined[number]
	}
	return numbers
}

// partition groups items by a key, keeping their order.
func partition[T any, K comparable](items []T, key func(int, T) K) [][]T {
	if len(items) == 1 {
		return [][]T{items}
	}
	var parts [][]T
	positions := map[K]int{}
	for i, item := range items {
		k := key(i, item)
		at, ok := positions[k]
		if !ok {
			at, positions[k], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[at] = append(parts[at], item)
	}
	return parts
}

// compareEntries puts a function's main symbol first.
func compareEntries(a, b *candidate) int {
	return cmp.Or(
		compareBools(!a.isEntry(), !b.isEntry()),
		compareBools(a.name.Thunk, b.name.Thunk),
		compareBools(a.name.PointerReceiver(), b.name.PointerReceiver()),
		compareBools(!a.current, !b.current),
		compareBools(a.name.Clone, b.name.Clone),
		compareBools(a.name.Deleting(), b.name.Deleting()),
		cmp.Compare(a.Value, b.Value),
		cmp.Compare(a.name.Symbol, b.name.Symbol),
	)
}

// artificialUnit is what GCC calls the source of link-time code.
const artificialUnit = "<artificial>"

// home is the scope within which a name means one function. The zero home is the whole file.
type home struct {
	unit   unit
	unique string
}

func (k *candidate) home() home {
	if k.version != "" || !k.name.FileScoped() {
		return home{}
	}
	return home{k.row.unit(), k.name.Unique}
}

// isDerived reports whether the compiler made the symbol from another of its function.
func (k *candidate) isDerived() bool { return k.name.Clone || !k.isEntry() }

// isOrphan reports whether a local symbol does not say which source file it
// came from, as after link-time optimisation.
func (k *candidate) isOrphan() bool {
	file := k.row.unit().name
	return k.Bind == elf.STB_LOCAL && k.version == "" && k.name.FileScoped() && (file == "" || file == artificialUnit)
}

// separate splits symbols of one name into the static functions that share
// it. Those that DWARF shows to be one, such as a header's, stay together.
func (c *catalog) separate(homonyms []*candidate) [][]*candidate {
	first := homonyms[0]
	// A constructor's variants have different names, and two functions' symbols do not.
	hasTwin := func(k *candidate) bool {
		return k.isOrphan() && slices.ContainsFunc(homonyms, func(other *candidate) bool {
			return other.isEntry() && other.Value != k.Value && other.name.Base == k.name.Base
		})
	}
	inDoubt := func(k *candidate) bool {
		return k.isEntry() && k.Value != first.Value && (k.home() != first.home() || hasTwin(k))
	}
	if !slices.ContainsFunc(homonyms, inDoubt) {
		return [][]*candidate{homonyms}
	}
	type identity struct {
		position dwarfinfo.Position
		address  uint64 // for want of a position
	}
	identify := func(k *candidate) identity {
		if position := c.position(k); position.Line > 0 {
			return identity{position: position}
		}
		return identity{address: k.Value}
	}
	// The symbols are sorted, so the first of a home is the one that the others derive from.
	leaders := map[home]*candidate{}
	for _, k := range slices.Backward(homonyms) {
		leaders[k.home()] = k
	}
	global := leaders[home{}]
	return partition(homonyms, func(_ int, k *candidate) identity {
		leader := leaders[k.home()]
		// A clone or a fragment is local even if its function is not.
		if global != nil && (leader.isDerived() && k.name.Unique == "" || leader.Value == global.Value) {
			leader = global
		}
		own, led := identify(k), identify(leader)
		switch {
		case leader.isIFUNC(), !k.isDerived() && !hasTwin(k):
			return led
		case k.isDerived() && (own.address != 0 || led.address != 0):
			return led
		}
		return own
	})
}

// position returns where a symbol's function is defined, if DWARF is at hand to tell.
func (c *catalog) position(k *candidate) dwarfinfo.Position {
	return positionOf(c.described(k.Value, k.name))
}

func positionOf(f *dwarfinfo.Function) dwarfinfo.Position {
	if f == nil {
		return dwarfinfo.Position{}
	}
	position, _ := f.Source() // without one, the function is told apart in other ways
	position.File = filepath.Clean(position.File)
	return position
}

func (f *function) size() int { return len(f.symbols) + len(f.copies) }

// keep returns f with only some of its symbols.
func (f *function) keep(wanted func(*candidate) bool) *function {
	part := *f
	part.symbols = slices.DeleteFunc(slices.Clone(f.symbols), func(k *candidate) bool { return !wanted(k) })
	return &part
}
