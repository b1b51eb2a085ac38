package symbols

import (
	"slices"
	"strings"

	"probesh/internal/binary/names"
)

// warnOfSharing says what a function's entries see besides its own calls, or miss.
func (c *catalog) warnOfSharing(f *function, s *Symbol) {
	others := c.foldedWith(f, s)
	if slices.ContainsFunc(f.symbols, (*candidate).isIFUNC) {
		if leaf := strings.TrimLeft(f.name().Text, "_"); leaf == "time" || leaf == "gettimeofday" {
			c.library.warn("%s normally runs in the kernel's vDSO, which cannot be probed; "+
				"only its fallback in %s is, so probe its callers", s.Name, c.File.Path)
		}
		others = c.selectedWith(f, s)
	}
	const mostListed = 3
	slices.Sort(others)
	if others = slices.Compact(others); len(others) > mostListed {
		others = append(others[:mostListed], "more")
	}
	if len(others) > 0 {
		c.library.warn("%s shares its code with %s, whose calls count as its own", s.Name, strings.Join(others, " and "))
	}
}

// selectedWith names the other IFUNCs that can select one of the entries.
func (c *catalog) selectedWith(f *function, s *Symbol) (others []string) {
	for _, e := range s.Entries {
		for _, other := range c.selections()[e.Address] {
			if !slices.ContainsFunc(f.symbols, func(k *candidate) bool { return k.Value == other.Value }) {
				others = append(others, other.name.Short())
			}
		}
	}
	return others
}

// foldedWith names the functions that a compiler or a linker has merged with
// this one because their code was identical.
func (c *catalog) foldedWith(f *function, s *Symbol) (others []string) {
	if len(f.symbols) == 0 || mayBeAlias(f.symbols[0]) {
		return nil
	}
	entered := map[uint64]bool{}
	for _, e := range s.Entries {
		entered[e.Address] = !e.Inlined
	}
	atEntries := func(yield func(row) bool) {
		for r := range c.rows() {
			if entered[r.sym().Value] && !yield(r) {
				return
			}
		}
	}
	for _, k := range c.candidates(atEntries) {
		if !mayBeAlias(k) && k.name.Generic() != f.name().Generic() {
			others = append(others, k.name.Short())
		}
	}
	return others
}

// mayBeAlias reports whether a second name for this symbol's code is likely to
// be the author's doing, as among the names that a C library exports or hides.
func mayBeAlias(k *candidate) bool {
	return k.name.Language == names.Go ||
		k.name.Language == names.C && (k.row.unit() == unit{} || k.Size == 0 || strings.HasPrefix(k.name.Base, "_"))
}
