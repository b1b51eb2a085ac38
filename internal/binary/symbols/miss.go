package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/names"
)

// How many names an error lists.
const (
	maxHints   = 5
	maxChoices = 100
)

// listed puts each of the first few items on a line of its own.
func listed(items []string, limit int) string {
	text := "\n  " + strings.Join(items[:min(limit, len(items))], "\n  ")
	if len(items) > limit {
		text += fmt.Sprintf("\nand %d more", len(items)-limit)
	}
	return text
}

func (c *catalog) ambiguous(name string, choices []string) error {
	return fmt.Errorf("%s is ambiguous in %s, where it has %d matches; "+
		"give one of these, or take them all with functions():%s",
		name, c.File.Path, len(choices), listed(choices, maxChoices))
}

func (c *catalog) onlyInlined(name, fragment string) error {
	if fragment != "" {
		fragment = ", but for the fragment " + fragment
	}
	return fmt.Errorf("%s exists only inlined in %s%s, so it has no return to time; `probesh profile` shows its time, "+
		"and with inlined=True or --inlined, count, trace and callers probe its copies",
		name, c.File.Path, fragment)
}

// explainMiss says why no function matches q: each way to miss has its own remedy.
func (c *catalog) explainMiss(q *names.Query, name string) error {
	if functions, _ := c.namesakes(q, false); len(functions) > 0 {
		return fmt.Errorf("%s has no function %s; by that name it has:%s",
			c.File.Path, name, listed(c.variants(q, functions), maxChoices))
	}
	if len(c.variables(q)) > 0 {
		return fmt.Errorf("%s is a data symbol in %s, not a function; probe a function that uses it, and fetch it with args=",
			name, c.File.Path)
	}
	if symbol := c.importOf(q); symbol != "" {
		return c.imported(name, symbol)
	}
	if c.dwarf != nil {
		unsigned := q.Unsigned()
		fits := func(n *names.Name) bool { return unsigned.Match(n) != names.NoMatch }
		if copies, _ := c.copiesOf(q, fits, nil); len(copies) > 0 {
			return c.onlyInlined(name, "")
		}
	}
	// As when glibc moved libpthread's functions into libc.
	if library := c.definer(q.Symbol, false); library != "" {
		return fmt.Errorf("%s has no function %s, but %s, which it loads, has; use resolve(%q, %q)",
			c.File.Path, name, filepath.Base(library), library, name)
	}
	message := fmt.Sprintf("%s has no function %s", c.File.Path, name)
	if c.stripped {
		message = fmt.Sprintf("%s has no symbol for %s: it is stripped, so only the functions that it exports have names; %s",
			c.File.Path, name, c.debugAdvice())
	}
	switch near := c.nearest(q); {
	case len(near) > 0 && c.stripped:
		message += "\nthe nearest names are:" + listed(near, maxHints)
	case len(near) > 0:
		message += "; the nearest names are:" + listed(near, maxHints)
	case strings.ContainsAny(q.Symbol, "*?") && !strings.Contains(q.Symbol, "("):
		message += "; for a pattern, use functions()"
	case c.dwarf == nil && !c.stripped:
		message += "; the compiler may have inlined it, which a build with -g would show; `probesh list` shows what there is"
	case !c.stripped:
		message += "; `probesh list` shows what there is"
	}
	return errors.New(message)
}

// variants spells the functions, with their versions or files if q tried to give one.
func (c *catalog) variants(q *names.Query, functions []*function) []string {
	all := spellings(functions)
	for _, f := range functions {
		for _, k := range f.symbols {
			if where := cmp.Or(k.version, k.row.unit().name); q.Where != "" && where != "" {
				all = append(all, k.name.Full()+"@"+where)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// importOf returns the symbol that q matches among those that the file imports, or "".
func (c *catalog) importOf(q *names.Query) string {
	dynamic := c.tables[0]
	for i := range dynamic.containing(q.Needles()) {
		if !dynamic.At(i).Defined() && q.Match(names.Parse(dynamic.Name(i))) != names.NoMatch {
			return dynamic.Name(i)
		}
	}
	return ""
}

func (c *catalog) imported(name, symbol string) error {
	if library := c.definer(symbol, true); library != "" {
		return fmt.Errorf("%s only imports %s, which %s defines; use resolve(%q, %q)",
			c.File.Path, name, filepath.Base(library), library, name)
	}
	deps, _ := c.File.Dependencies() // they are only a hint
	return fmt.Errorf("%s only imports %s; resolve it in the library that defines it, "+
		"which is not among those found here (it needs: %s)",
		c.File.Path, name, strings.Join(deps.Needed, ", "))
}

// definer returns the first library, in the loader's order, that exports symbol:
// among those that the file needs and, if indirect, those that they need.
func (c *catalog) definer(symbol string, indirect bool) string {
	if symbol == "" || strings.ContainsAny(symbol, ":( ") {
		return ""
	}
	queue := c.neededLibraries()
	for i := 0; i < len(queue); i++ {
		b, err := c.library.Open(queue[i], "")
		if err != nil {
			continue
		}
		dynamic := b.known.Load().tables[0]
		defines := func(i int) bool { return dynamic.At(i).Defined() && dynamic.PeekName(i) == symbol }
		if slices.ContainsFunc(dynamic.Containing(symbol), defines) {
			return b.File.Path
		}
		if indirect {
			more := b.neededLibraries()
			queue = append(queue, slices.DeleteFunc(more, func(path string) bool { return slices.Contains(queue, path) })...)
		}
	}
	return ""
}

// neededLibraries returns the paths of the libraries that the file depends on,
// as far as they can be found: they only serve for a hint.
func (b *Binary) neededLibraries() []string {
	needs, err := filesearch.NeedsOf(b.File)
	if err != nil {
		return nil
	}
	paths, _ := b.library.Files().Needed(needs)
	return paths
}

// nearest returns the functions whose names most resemble q: first by their
// own name, then by their scopes.
func (c *catalog) nearest(q *names.Query) []string {
	type near struct {
		row
		distance int
	}
	var found []near
	var path []string
	var scopes []*suggest.Scorer
	for _, scope := range q.Scopes() {
		scopes = append(scopes, suggest.NewScorer(scope))
	}
	scorer := suggest.NewScorer(q.Leaf())
	for r := range c.rows() {
		if !c.isCode(r) {
			continue
		}
		// The few names that only the demangler can read are not worth its time here.
		complete := true
		if symbol := r.peek(); strings.HasPrefix(symbol, "_Z") {
			path, complete = names.Outline(symbol, path[:0])
		} else {
			path = c.components(r, path[:0])
		}
		if !complete {
			continue
		}
		if distance, ok := scorer.Score(path[len(path)-1]); ok {
			found = append(found, near{r, distance + missingScopes(scopes, path)})
		}
	}
	slices.SortStableFunc(found, func(a, b near) int { return a.distance - b.distance })
	var hints []string
	for i := 0; i < len(found) && len(hints) < maxHints; i++ {
		for _, k := range c.candidates(slices.Values([]row{found[i].row})) {
			if k.isEntry() && !slices.Contains(hints, k.name.Generic()) {
				hints = append(hints, k.name.Generic())
			}
		}
	}
	return hints
}

// missingScopes weighs the scopes that were typed and that path lacks: little
// if it has one that is nearly the same.
func missingScopes(scopes []*suggest.Scorer, path []string) (weight int) {
	const absent = 4
	for _, scope := range scopes {
		least := absent
		for _, component := range path[:len(path)-1] {
			if distance, ok := scope.Score(component); ok {
				least = min(least, distance)
			}
		}
		weight += least
	}
	return weight
}
