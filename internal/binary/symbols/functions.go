package symbols

import (
	"cmp"
	"debug/elf"
	"slices"

	"probesh/internal/binary/names"
)

// ListOptions are the optional arguments of List.
type ListOptions struct {
	Debug string
	// Quiet leaves out the warning that a stripped file has no match.
	Quiet bool
	// Inlined adds the functions that exist only inlined. That reads all of the DWARF, so
	// where there is much, it is done only if nothing else matches.
	Inlined bool
}

const muchDWARF = 32 << 20

// List returns, sorted by name, the source functions whose mangled or
// demangled names match a glob. If none does, the pattern may leave out outer
// scopes, or be any name that Resolve takes.
func (l *Library) List(file, pattern string, options ListOptions) (_ []*Symbol, err error) {
	b, err := l.Open(file, options.Debug)
	if err != nil {
		return nil, err
	}
	defer b.File.Guard(&err)()
	glob, err := names.ParseGlob(pattern)
	if err != nil {
		return nil, err
	}
	c := b.known.Load()
	if c.stripped {
		if c, err = b.complete(); err != nil {
			l.warn("only the exported functions of %s are known, as %v", b.File.Path, err)
		}
	}
	functions, err := c.matching(glob, pattern)
	if err != nil {
		return nil, err
	}
	var inlined []*function
	if options.Inlined && c.dwarf != nil && (len(functions) == 0 || c.dwarf.Size() <= muchDWARF) {
		if inlined, err = c.onlyInlinedMatching(glob, functions); err != nil {
			l.warn("functions that exist only inlined may be missing: %v", err)
		}
	}
	found := c.symbolsOf(append(c.withoutAliases(functions), inlined...))
	if len(found) == 0 && c.stripped && !options.Quiet {
		l.warn("%s is stripped, so only the functions that it exports have names; %s", b.File.Path, b.debugAdvice())
	}
	return found, nil
}

func (c *catalog) matching(glob *names.Glob, pattern string) ([]*function, error) {
	candidates := slices.DeleteFunc(c.candidates(c.rows(glob.Needles()...)), c.isLabel)
	for _, matches := range []func(*names.Name) bool{glob.Match, glob.MatchSuffix} {
		// A function is taken whole even if only one of its variants' mangled names matches.
		matched := map[string]bool{}
		for _, k := range candidates {
			if matches(k.name) && k.isEntry() {
				matched[k.name.Full()] = true
			}
		}
		if len(matched) > 0 {
			functions := c.group(slices.DeleteFunc(candidates, func(k *candidate) bool { return !matched[k.name.Full()] }))
			functions = slices.DeleteFunc(functions, (*function).isGoWrapperOnly)
			c.distinguish(functions)
			return functions, nil
		}
	}
	q := names.ParseQuery(pattern)
	functions, err := c.namesakes(q, false)
	if err == nil {
		err = checkGoInstance(q, functions)
	}
	best, _ := c.choose(q, functions)
	return best, err
}

// isLabel reports whether a symbol only names a spot inside a function.
func (c *catalog) isLabel(k *candidate) bool {
	if k.Type != elf.STT_NOTYPE || k.Size != 0 {
		return false
	}
	function, ok := c.byAddress().covering(k.Value)
	return ok && function.Start != k.Value
}

// withoutAliases keeps, of the functions that name the same code, the one with the best-known name.
func (c *catalog) withoutAliases(functions []*function) []*function {
	type spot struct {
		addr  uint64
		ifunc bool
	}
	spotsOf := func(f *function) (spots []spot) {
		for _, k := range f.symbols {
			if s := (spot{k.Value, k.isIFUNC()}); k.isEntry() && !k.name.Clone {
				spots = append(spots, s)
			}
		}
		return spots
	}
	claims := map[spot]int{}
	for _, f := range functions {
		for _, s := range spotsOf(f) {
			claims[s]++
		}
	}
	var kept, contested []*function
	for _, f := range functions {
		if slices.ContainsFunc(spotsOf(f), func(s spot) bool { return claims[s] > 1 }) {
			contested = append(contested, f)
		} else {
			kept = append(kept, f)
		}
	}
	slices.SortFunc(contested, func(a, b *function) int { return compareAliases(a.symbols[0], b.symbols[0]) })
	taken := map[spot]bool{}
	for _, f := range contested {
		spots := spotsOf(f)
		if slices.ContainsFunc(spots, func(s spot) bool { return !taken[s] }) {
			kept = append(kept, f)
		}
		for _, s := range spots {
			taken[s] = true
		}
	}
	return kept
}

func (c *catalog) symbolsOf(functions []*function) []*Symbol {
	found := make([]*Symbol, 0, len(functions))
	for _, f := range functions {
		if s, err := c.symbolOf(f, false); err != nil {
			c.library.warn("%v", err)
		} else if s != nil {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b *Symbol) int {
		if order := cmp.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Compare(a.spelling, b.spelling)
	})
	return found
}
