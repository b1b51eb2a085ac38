package symbols

import (
	"maps"
	"slices"
	"strings"

	"probesh/internal/binary/names"
)

// Complete returns, sorted, the ways to go on from the start of a function's
// name. Each begins with prefix, and ends with a name or at the next "::" (for
// Go, the next dot or slash). Outer scopes may be left out, as in Resolve. It
// never waits for a download.
func (b *Binary) Complete(prefix string) (_ []string, err error) {
	defer b.File.Guard(&err)()
	c, partial := b.known.Load(), names.ParsePartial(prefix)
	// Names that start with the prefix hide those that only have it further in.
	outer, inner := map[string]bool{}, map[string]bool{}
	var path []string
	for r := range c.rows(partial.Needles()...) {
		if !c.isCode(r) {
			continue
		}
		var next string
		var isOuter, complete bool
		if symbol, _, _ := names.SplitVersion(r.peek()); c.golang.Covers(r.sym().Value) {
			next, isOuter = partial.NextGo(symbol), true
		} else if path, complete = names.Outline(symbol, path[:0]); complete || !partial.NeedsMore(symbol, path) {
			next, isOuter = partial.Next(path, complete)
		} else {
			path = c.components(r, path[:0])
			next, isOuter = partial.Next(path, true)
		}
		if next != "" && isOuter {
			outer[next] = true
		} else if next != "" {
			inner[next] = true
		}
	}
	if len(outer) == 0 {
		outer = inner
	}
	completions := slices.Sorted(maps.Keys(outer))
	for i, next := range completions {
		completions[i] = strings.Clone(partial.Before() + next)
	}
	return completions, nil
}
