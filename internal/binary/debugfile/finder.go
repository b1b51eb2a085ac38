// Package debugfile finds the file that holds another's symbols and DWARF, and
// makes sure that the two are of the same build.
package debugfile

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"probesh/internal/binary/filesearch"
	"probesh/internal/binary/machine"
)

// ErrNotFound means that no debug file was there, as opposed to a wrong one.
var ErrNotFound = errors.New("no debug file")

// Finder looks for debug files. A place is somewhere on this machine that the
// user has said to look: a debug file, a package, or a folder of either.
type Finder struct {
	// Traced is the files of the traced machine.
	Traced machine.Files
	// Given is the place that the user named with debug=, or empty.
	Given string
	// Unpack, unless nil, is called as a package begins to be read.
	Unpack func(path string) Transfer
	// Warn, unless nil, is told of a file that is used with less proof than usual.
	Warn func(format string, args ...any)
}

// Transfer follows the reading of one long file.
type Transfer struct {
	Context context.Context
	// Progress is told how many bytes have come. The total is negative if it is not known.
	Progress func(done, total int64)
	End      func()
}

// Unwatched returns a Transfer that nobody follows or interrupts.
func Unwatched() Transfer { return Transfer{context.Background(), func(_, _ int64) {}, func() {}} }

func (x Finder) warn(format string, args ...any) {
	if x.Warn != nil {
		x.Warn(format, args...)
	}
}

// places returns the given place, and then the standing ones.
func (x Finder) places() []string {
	if x.Given == "" {
		return standingPlaces()
	}
	return append([]string{x.Given}, standingPlaces()...)
}

// standingPlaces returns the places that serve for every file.
func standingPlaces() (places []string) {
	for _, place := range filepath.SplitList(os.Getenv("PROBESH_DEBUG_PATH")) {
		if place != "" {
			places = append(places, filesearch.ExpandHome(place))
		}
	}
	return places
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// filesIn yields each place that is a file, and the files anywhere below each that is a folder.
func filesIn(places ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		wanted := true
		for _, root := range places {
			if isFolder(root) {
				root += "/" // which makes the walk follow a root that is a symbolic link
			}
			_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
				if wanted && err == nil && !d.IsDir() { // what cannot be read is passed over
					wanted = yield(path)
				}
				if !wanted {
					return fs.SkipAll
				}
				return nil
			})
		}
	}
}
