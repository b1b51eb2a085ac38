package symbols

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/names"
)

// ResolveOptions are the optional arguments of Resolve.
type ResolveOptions struct {
	// Debug is the debug file, or a folder that holds it.
	Debug string
	// Inlined adds the function's inlined copies to its entries.
	Inlined bool
}

// errNoMatch is turned into an explanation before a user sees it.
var errNoMatch = errors.New("no match")

// Resolve returns the one source function in file that name means, or the source
// line, the marker or the pair of them.
func (l *Library) Resolve(file, name string, options ResolveOptions) (_ *Symbol, err error) {
	b, err := l.Open(file, options.Debug)
	if err != nil {
		return nil, err
	}
	defer b.File.Guard(&err)()
	if strings.TrimSpace(name) == "" {
		return nil, errors.New("the function's name is empty; give one, or list them with functions(file)")
	}
	if ends := pairName.FindStringSubmatch(name); ends != nil && !names.Mangled(name) {
		return l.resolvePair(file, ends[1], ends[2], options)
	}
	if markerName.MatchString(name) {
		// Go's linker names a few functions in the same way.
		if marker, err := b.marker(name); err == nil || b.golang == nil {
			return marker, err
		}
	}
	if offset, isLabel := b.labelledOffset(name); isLabel {
		return b.functionAtOffset(name, offset)
	}
	source, line, isLine := cutLine(name)
	if isLine || options.Inlined {
		if _, err := b.DWARF(); err != nil {
			return nil, fmt.Errorf("source lines and inlined copies are found in DWARF, but %w", err)
		}
	}
	c, q := b.known.Load(), names.ParseQuery(name)
	if isLine {
		return c.resolveLine(source, line, options.Inlined)
	}
	s, err := c.resolve(q, options.Inlined)
	if errors.Is(err, errNoMatch) && c.importOf(q) == "" {
		// Only now is a download worth its time.
		fuller, failure := b.complete()
		if failure != nil {
			return nil, fmt.Errorf("%s has no symbol for %s, and %w", b.File.Path, name, failure)
		} else if fuller != c {
			c = fuller
			s, err = c.resolve(q, options.Inlined)
		}
	}
	if errors.Is(err, errNoMatch) {
		return nil, c.explainMiss(q, name)
	}
	return s, err
}

func (c *catalog) resolve(q *names.Query, inlined bool) (*Symbol, error) {
	functions, err := c.namesakes(q, inlined)
	if err != nil {
		return nil, err
	}
	if err := checkGoInstance(q, functions); err != nil {
		return nil, err
	}
	best, outranked := c.choose(q, functions)
	switch len(best) {
	case 0:
		return nil, errNoMatch
	case 1:
	default:
		return nil, c.ambiguous(q.String(), spellings(best))
	}
	s, err := c.symbolFor(q, best[0])
	if err == nil && len(outranked) > 0 {
		c.library.warn("%s is taken to mean %s, which has exactly that name; it also fits:%s",
			q, s.Spelling(), listed(spellings(outranked), maxHints))
	}
	return s, err
}

// namesakes returns the functions that have the name in q, with any signature.
func (c *catalog) namesakes(q *names.Query, inlined bool) ([]*function, error) {
	whole := q.Whole()
	unsigned := whole.Unsigned()
	fits := func(n *names.Name) bool { return unsigned.Match(n) != names.NoMatch || q.Match(n) != names.NoMatch }
	candidates := c.candidates(c.named(whole))
	if whole != q && c.golang != nil {
		candidates = c.candidates(c.named(q)) // in main.cold, the dot is no suffix
	}
	functions := c.group(slices.DeleteFunc(candidates, func(k *candidate) bool { return !fits(k.name) }))
	if inlined {
		var err error
		if functions, err = c.withCopies(functions, whole, fits); err != nil {
			return nil, err
		}
	}
	c.distinguish(functions)
	return functions, nil
}

// choose returns the functions that fit q best, each cut down to what q names
// of it, and the functions of other names that fit it less well.
func (c *catalog) choose(q *names.Query, functions []*function) (best, outranked []*function) {
	type match struct {
		*function
		rank names.Rank
	}
	var matches []match
	top := names.NoMatch
	for _, f := range functions {
		if part, rank := c.match(q, f); rank != names.NoMatch {
			matches, top = append(matches, match{part, rank}), max(top, rank)
		}
	}
	// A file's own symbols come before those that only its debug file has, so
	// that installing one does not make an exported name ambiguous.
	own := func(m match) bool { return m.rank == top && len(m.symbols) > 0 && !m.symbols[0].row.separate }
	preferOwn := top == names.Verbatim && slices.ContainsFunc(matches, own)
	for _, m := range matches {
		if m.rank == top && (!preferOwn || own(m)) {
			best = append(best, m.function)
		} else if m.rank == top || m.rank == names.Suffix && len(m.name().Path) > q.Depth() {
			outranked = append(outranked, m.function)
		}
	}
	// Aliases of one address, such as functions that the linker folded, are one choice.
	isApart := func(f *function) bool { return f.size() > 1 || f.address() != best[0].address() }
	if len(best) > 1 && !slices.ContainsFunc(best, isApart) {
		best = best[:1]
	}
	return best, outranked
}

// match ranks f against q, and returns the part of it that q names.
func (c *catalog) match(q *names.Query, f *function) (*function, names.Rank) {
	whole, rank := q.Whole(), names.NoMatch
	fits := func(n *names.Name) bool {
		r := q.Match(n)
		rank = max(rank, r)
		return r != names.NoMatch || whole != q && whole.Unsigned().Match(n) != names.NoMatch
	}
	part := f.keep(func(k *candidate) bool { return fits(k.name) })
	part.copies = slices.DeleteFunc(slices.Clone(f.copies), func(inlined inlinedCopy) bool {
		return !fits(inlined.name) && (inlined.signed() || len(part.symbols) == 0)
	})
	if q.AllInstances() {
		part = f
	}
	singled := slices.ContainsFunc(part.symbols, func(k *candidate) bool { return q.Singles(k.name) })
	if part = c.narrow(q, part); rank == names.NoMatch || part.size() == 0 || q.Singular() && !singled {
		return nil, names.NoMatch
	}
	return part, rank
}

// narrow applies what followed the @ in q.
func (c *catalog) narrow(q *names.Query, f *function) *function {
	if q.Where == "" {
		return f
	}
	if offset, ok := q.Offset(); ok {
		addr, _ := c.File.AddressOf(offset)
		if f.address() == addr || slices.ContainsFunc(f.symbols, func(k *candidate) bool { return k.Value == addr }) {
			named := *f
			named.byOffset, named.where = true, q.Where
			return &named
		}
		return &function{}
	}
	part := f.keep(func(k *candidate) bool { return k.version == q.Where })
	if len(part.symbols) == 0 {
		part = c.inFile(f, q.Where)
	}
	if part.size() < f.size() {
		part.where = q.Where
	}
	return part
}

// symbolFor builds the Symbol of f, minding which of its symbols q spells out.
func (c *catalog) symbolFor(q *names.Query, f *function) (*Symbol, error) {
	s, err := c.symbolOf(f, !q.Templated())
	if err != nil {
		return nil, err
	}
	if named := f.keep(func(k *candidate) bool { return q.Singles(k.name) }).symbols; len(named) > 0 {
		single := c.single(named, s)
		c.warnOfSharing(f, single)
		return single, nil
	}
	if s == nil {
		return nil, c.onlyInlined(q.String(), f.symbols[0].name.Symbol)
	}
	if k := f.symbols; len(k) == 1 && c.isLabel(k[0]) {
		s.Kind = Place
	}
	c.warnOfSharing(f, s)
	c.warnOfUnrolling(f, s)
	return s, nil
}

// single returns the Symbol for a linker name that was spelled out. Several
// object files may each have a clone by that name. whole is the Symbol of its
// function, if that has any entry.
func (c *catalog) single(named []*candidate, whole *Symbol) *Symbol {
	k := named[0]
	switch at := whole.indexOf(k.Value); {
	case k.name.Fragment() && whole != nil:
		c.library.warn("%s is a fragment of %s, so that function's entry is used; at() probes the fragment itself",
			k.name.Symbol, whole.Name)
		return whole
	case k.isIFUNC():
		return whole
	case at >= 0 && !k.name.Clone && !k.name.Thunk:
		entries := slices.Concat(whole.Entries[at:at+1], whole.Entries[:at], whole.Entries[at+1:])
		entries[0].Name = k.name
		s := c.newSymbol(Function, whole.Name, entries)
		s.spelling, s.split = whole.spelling, whole.split
		return s
	}
	var entries []Entry
	for _, aliases := range partition(named, func(_ int, k *candidate) uint64 { return k.Value }) {
		entries = append(entries, c.entry(Entry{Address: aliases[0].Value, Size: aliases[0].Size, Name: aliases[0].name}))
	}
	s := c.newSymbol(Function, k.name.Short(), entries)
	if s.Mangled, s.spelling = k.name.Symbol, k.name.Symbol; k.name.Fragment() {
		c.library.warn("%s is a fragment of a function that is otherwise inlined, so it sees only some calls; "+
			"inlined=True finds them all", k.name.Symbol)
	}
	if k.name.Cold {
		s.Kind = Place
	}
	return s
}

func (s *Symbol) indexOf(addr uint64) int {
	if s == nil {
		return -1
	}
	return slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Address == addr })
}

func spellings(functions []*function) []string {
	all := make([]string, len(functions))
	for i, f := range functions {
		all[i] = f.spelling()
	}
	slices.Sort(all)
	return all
}
