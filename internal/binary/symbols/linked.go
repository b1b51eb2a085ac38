package symbols

import (
	"slices"

	"probesh/internal/binary/filesearch"
)

// Needed opens the libraries that the file itself links to, of those whose names are wanted.
// It opens none if there are more than limit, and leaves out any that cannot be found.
func (b *Binary) Needed(wanted func(name string) bool, limit int) (libraries []*Binary) {
	needs, _ := filesearch.NeedsOf(b.File) // a damaged list names none
	needs.Needed = slices.DeleteFunc(needs.Needed, func(name string) bool { return !wanted(name) })
	if len(needs.Needed) == 0 || len(needs.Needed) > limit {
		return nil
	}
	paths, _ := b.library.Files().Needed(needs)
	for _, path := range paths {
		if library, err := b.library.Open(path, ""); err == nil {
			libraries = append(libraries, library)
		}
	}
	return libraries
}
