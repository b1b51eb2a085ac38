package symbols

import (
	"slices"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/names"
)

// inlinedCopy is one place where a function was inlined.
type inlinedCopy struct {
	*dwarfinfo.Function
	name     *names.Name
	position dwarfinfo.Position // of the function's definition
}

// signed reports whether the copy's name has a signature to be matched by.
func (i inlinedCopy) signed() bool { return i.name.Language != names.C }

// countedBy reports whether the call that runs this copy has already passed s,
// as when a thunk or a destructor's variant has the body inlined.
func (i inlinedCopy) countedBy(s site) bool {
	n := s.symbol.name
	isWrapper := n.Forwarder &&
		(n.Language != names.Go || n.Symbol != n.Base || n.Path.Templated() ||
			n.PointerReceiver() != i.name.PointerReceiver())
	return s.addr == i.Entry ||
		isWrapper && s.addr == i.Host.Entry && (n.Language == names.Go || n.Generic() == i.name.Generic())
}

func nameOf(f *dwarfinfo.Function) *names.Name {
	switch {
	case f.Language == dwarfinfo.Go:
		return names.ParseGo(f.Name)
	case names.Mangled(f.LinkageName):
		return names.Parse(f.LinkageName)
	}
	return names.Parse(f.Name).Nested(f.QualifiedName)
}

// copiesOf returns the inlined copies of the functions whose names fit.
func (c *catalog) copiesOf(q *names.Query, fits func(*names.Name) bool, known []*function) ([]inlinedCopy, error) {
	// An alias has another name in DWARF.
	wanted := []string{q.Leaf()}
	for _, f := range known {
		if described := c.described(f.address(), f.name()); described != nil {
			wanted = append(wanted, described.Name)
		}
	}
	found, err := c.dwarf.InlinedCopies(wanted...)
	var copies []inlinedCopy
	positions := c.positions(known)
	for _, f := range found {
		// LLVM may begin a copy with the padding before a loop, which runs only once.
		past := c.Code().PastPadding(f.Entry)
		spansPadding := func(r dwarfinfo.Range) bool { return r.Contains(f.Entry) && r.Contains(past) }
		if !f.ByGCC() && slices.ContainsFunc(f.Ranges, spansPadding) {
			f.Entry = past
		}
		inlined := inlinedCopy{f, nameOf(f), positionOf(f)}
		if _, isAlias := positions[inlined.key()]; (isAlias || fits(inlined.name)) && c.File.IsCode(f.Entry) {
			copies = append(copies, inlined)
		}
	}
	return copies, err
}

// definition identifies a source function. One line can hold several, as a
// macro's expansion does, so the name is part of it.
type definition struct {
	position dwarfinfo.Position
	name     string
}

func definitionOf(f *dwarfinfo.Function, position dwarfinfo.Position) definition {
	return definition{position, names.Parse(f.Name).Nested(f.QualifiedName).Generic()}
}

func (i inlinedCopy) key() definition { return definitionOf(i.Function, i.position) }

func (c *catalog) positions(functions []*function) map[definition]*function {
	positions := map[definition]*function{}
	for _, f := range functions {
		for _, k := range f.symbols {
			if described := c.described(k.Value, k.name); described != nil {
				positions[definitionOf(described, positionOf(described))] = f
			}
		}
	}
	return positions
}

// withCopies gives the functions their inlined copies, and adds the functions
// that have nothing else.
func (c *catalog) withCopies(functions []*function, q *names.Query, fits func(*names.Name) bool) ([]*function, error) {
	copies, err := c.copiesOf(q, fits, functions)
	if err != nil {
		return nil, err
	}
	return c.addCopies(functions, copies), nil
}

// onlyInlinedMatching returns the functions that match a glob and have no code of their own.
func (c *catalog) onlyInlinedMatching(glob *names.Glob, known []*function) ([]*function, error) {
	found, err := c.dwarf.InlinedCopiesWhere(func(f *dwarfinfo.Function) bool {
		name := nameOf(f)
		return glob.Match(name) || glob.MatchSuffix(name)
	})
	var copies []inlinedCopy
	for _, f := range found {
		if c.File.IsCode(f.Entry) {
			copies = append(copies, inlinedCopy{f, nameOf(f), positionOf(f)})
		}
	}
	var unchanged []*function // addCopies would give the copies to those that are known
	for _, f := range known {
		unchanged = append(unchanged, new(*f))
	}
	inlined := c.addCopies(unchanged, copies)[len(known):]
	c.distinguish(inlined)
	return inlined, err
}

// addCopies gives each copy to its function, and appends those functions that have nothing else.
func (c *catalog) addCopies(functions []*function, copies []inlinedCopy) []*function {
	positions, byName := c.positions(functions), map[string]*function{}
	for _, f := range functions {
		for _, k := range f.symbols {
			if !k.name.FileScoped() {
				byName[linkName(k.name)] = f
			}
		}
	}
	seen := map[uint64]*function{}
	for _, inlined := range copies {
		f := byName[linkName(inlined.name)]
		if f == nil {
			f = positions[inlined.key()]
		}
		if f == nil {
			f = &function{}
			positions[inlined.key()], functions = f, append(functions, f)
		}
		if seen[inlined.Entry] != f {
			seen[inlined.Entry], f.copies = f, append(f.copies, inlined)
		}
	}
	return slices.Clip(functions)
}

// linkName is the same for a function's symbols and its inlined copies.
func linkName(n *names.Name) string {
	if n.Language == names.Go {
		return n.Family()
	}
	return n.Full()
}

// warnOfUnrolling says when an inlined copy looks repeated. When LLVM unrolls
// a loop, it describes all the repeats as one copy, with one entry.
func (c *catalog) warnOfUnrolling(f *function, s *Symbol) {
	for _, inlined := range f.copies {
		at := slices.IndexFunc(inlined.Ranges, func(r dwarfinfo.Range) bool { return r.Contains(inlined.Entry) })
		if at < 0 || inlined.ByGCC() { // whose repeats are all found
			continue
		}
		first := inlined.Ranges[at]
		line, _ := c.LineAt(first.Low)
		if slices.ContainsFunc(inlined.Ranges, func(r dwarfinfo.Range) bool {
			other, _ := c.LineAt(r.Low)
			return r != first && r.High-r.Low == first.High-first.Low && other == line
		}) {
			c.library.warn("%s seems to be inlined in an unrolled loop of %s, where only one of the repeats can be found, "+
				"so the count may be too low; mark it noinline for an exact one", s.Name, inlined.Host.Name)
		}
	}
}
