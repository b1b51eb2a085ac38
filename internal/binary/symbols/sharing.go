package symbols

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/names"
)

// warnOfSharing says what a function's entries see besides its own calls, or miss.
func (c *catalog) warnOfSharing(f *function, s *Symbol) {
	leaf := strings.TrimLeft(f.name().Text, "_")
	if slices.ContainsFunc(f.symbols, (*candidate).isIFUNC) && (leaf == "time" || leaf == "gettimeofday") {
		c.library.warn("%s normally runs in the kernel's vDSO, which cannot be probed; "+
			"only its fallback in %s is, so probe its callers", s.Name, c.File.Path)
	}
	// For one function, a scan of the tables is quicker than an index of them.
	warning, refusal := c.sharing(f, s, c.rows())
	if warning != "" {
		c.library.warn("%s", warning)
	}
	s.unchecked, s.folded = nil, refusal
}

// Sharing returns an error if the Symbol's calls cannot be told from those of a different function
// whose code was identical. It returns a warning if its code has other names, which may be
// aliases, and the user has not been told. Those that a glob finds are checked only here,
// since most of them are just listed.
func (s *Symbol) Sharing() (warning string, err error) {
	if s.unchecked == nil {
		return "", s.folded
	}
	c := s.Binary.known.Load()
	var rows []row
	for _, e := range s.Entries {
		rows = slices.AppendSeq(rows, c.byAddress().at(e.Address))
	}
	return c.sharing(s.unchecked, s, slices.Values(rows))
}

func (c *catalog) sharing(f *function, s *Symbol, rows iter.Seq[row]) (warning string, refusal error) {
	others, isFolded := c.foldedWith(f, s, rows)
	if slices.ContainsFunc(f.symbols, (*candidate).isIFUNC) {
		others, isFolded = c.selectedWith(f, s), false
	}
	if len(others) == 0 {
		return "", nil
	}
	const mostListed = 3
	slices.Sort(others)
	if others = slices.Compact(others); len(others) > mostListed {
		others = append(others[:mostListed], "more")
	}
	shares := fmt.Sprintf("%s shares its code with %s", s.Name, strings.Join(others, " and "))
	if isFolded && !f.byOffset {
		together := strings.TrimSuffix(s.spelling, "@"+f.where)
		return "", fmt.Errorf("%s, so their calls cannot be told apart; to count them together, name it as '%s@%#x'; "+
			"or build without folding identical code (--icf, -fipa-icf)", shares, together, s.Offset)
	}
	return shares + ", whose calls count as its own", nil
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

// foldedWith names the other functions among rows that begin at one of the
// entries, as they do once a compiler or a linker has merged identical code. isSure
// says that one of them cannot be an alias.
func (c *catalog) foldedWith(f *function, s *Symbol, rows iter.Seq[row]) (others []string, isSure bool) {
	if len(f.symbols) == 0 {
		return nil, false
	}
	entered := map[uint64]bool{}
	for _, e := range s.Entries {
		entered[e.Address] = !e.Inlined
	}
	var atEntries []row
	for r := range rows {
		if entered[r.sym().Value] {
			atEntries = append(atEntries, r)
		}
	}
	// A version that is spelled in a name comes from .symver, which gives a function a second name.
	if slices.ContainsFunc(atEntries, func(r row) bool { return strings.Contains(r.peek(), "@") }) {
		return nil, false
	}
	isOwn := func(r row) bool {
		return slices.ContainsFunc(f.symbols, func(own *candidate) bool { return own.row == r })
	}
	for _, k := range c.candidates(slices.Values(slices.DeleteFunc(atEntries, isOwn))) {
		hasSameName := func(own *candidate) bool { return own.name.Full() == k.name.Full() }
		switch {
		case slices.ContainsFunc(f.symbols, hasSameName), c.isAlias(k, f.symbols[0]):
			continue
		case k.name.Short() == f.name().Short(): // an overload
			others = append(others, k.name.Full())
		default:
			others = append(others, k.name.Short())
		}
		isSure = isSure || c.areWrittenApart(k, f.symbols[0])
	}
	return others, isSure
}

// areWrittenApart reports whether two symbols are surely those of two functions in the source.
// Authors give a second name to C functions, and to the operators of an allocator.
func (c *catalog) areWrittenApart(a, b *candidate) bool {
	isOperator := func(k *candidate) bool { return strings.HasPrefix(k.name.Text, "operator ") }
	switch {
	case isOperator(a) || isOperator(b):
		return false
	case a.name.Language != names.C && b.name.Language != names.C:
		return true
	}
	return c.dwarf != nil && c.dwarf.Defines(a.name.Base) && c.dwarf.Defines(b.name.Base)
}

// isAlias reports whether two symbols of one address are just two names that
// their author gave to one function.
func (c *catalog) isAlias(a, b *candidate) bool {
	switch {
	case a.Size == 0, b.Size == 0, !a.current, !b.current: // a label, or a name kept for old programs
		return true
	case a.name.Language != names.C && b.name.Language != names.C:
		return false
	case code.IsRuntime(c.File):
		return true // each function there has several names, and none are merged
	}
	return isInnerName(a.name.Base, b.name.Base) || isInnerName(b.name.Base, a.name.Base)
}

// isInnerName matches the way that libraries name a function for their own
// use: __read or __libc_read for read.
func isInnerName(inner, outer string) bool {
	return strings.HasPrefix(inner, "_") && strings.HasSuffix(inner, "_"+strings.TrimLeft(outer, "_"))
}
