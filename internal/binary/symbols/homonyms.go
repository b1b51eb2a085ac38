package symbols

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// distinguish gives each function that is spelled like another a place to go
// by: its source file if that is enough, and otherwise its offset.
func (c *catalog) distinguish(functions []*function) {
	for _, alike := range partition(functions, func(_ int, f *function) string { return f.spelling() }) {
		if len(alike) == 1 {
			continue
		}
		users := map[string]int{}
		for _, f := range alike {
			for _, file := range c.filesOf(f) {
				users[file]++
			}
		}
		for _, f := range alike {
			offset, _ := c.File.OffsetOf(f.address())
			f.where = fmt.Sprintf("%#x", offset)
			for _, file := range c.filesOf(f) {
				if users[file] == 1 && c.inFile(f, file).size() == f.size() {
					f.where = file
					break
				}
			}
		}
	}
}

// filesOf returns each way to name a source file of f, shortest first.
func (c *catalog) filesOf(f *function) []string {
	var files []string
	for _, k := range f.symbols {
		files = append(files, c.filesOfSymbol(k)...)
	}
	for _, inlined := range f.copies {
		files = append(files, tails(inlined.position.File)...)
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return slices.Compact(files)
}

func (c *catalog) filesOfSymbol(k *candidate) []string {
	return append(tails(k.row.unit().name), tails(c.position(k).File)...)
}

// tails returns a path, and what follows each of its slashes.
func tails(path string) (all []string) {
	for more := path != "" && path != "." && path != artificialUnit; more; _, path, more = strings.Cut(path, "/") {
		all = append(all, path)
	}
	return all
}

// inFile returns the part of f that a source file defines, or was compiled into.
func (c *catalog) inFile(f *function, file string) *function {
	file = filepath.Clean(file)
	part := f.keep(func(k *candidate) bool { return slices.Contains(c.filesOfSymbol(k), file) })
	part.copies = slices.DeleteFunc(slices.Clone(f.copies), func(inlined inlinedCopy) bool {
		return len(part.symbols) == 0 && !slices.Contains(tails(inlined.position.File), file)
	})
	// Without DWARF, a global symbol's file shows only in those of its clones.
	if slices.ContainsFunc(part.symbols, func(k *candidate) bool { return k.name.Clone }) {
		belongs := func(k *candidate) bool { return k.home() == home{} || slices.Contains(part.symbols, k) }
		part.symbols = f.keep(belongs).symbols
	}
	return part
}
