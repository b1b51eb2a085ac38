package symbols

import (
	"slices"

	"probesh/internal/binary/names"
)

// Defined returns, sorted, the linker's names of the file's functions that hold any of
// the texts. It goes by what is at hand, and never waits for a download.
func (b *Binary) Defined(texts ...string) (found []string, err error) {
	defer b.File.Guard(&err)()
	c := b.known.Load()
	for _, text := range texts {
		for r := range c.rows(text) {
			if c.isCode(r) {
				name, _, _ := names.SplitVersion(r.Name(r.index))
				found = append(found, name)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// IsStripped reports whether only the functions that the file exports have names.
func (b *Binary) IsStripped() bool { return b.known.Load().stripped }

// IsGo reports whether Go's runtime is in the file.
func (b *Binary) IsGo() bool { return b.golang != nil }
