package debugfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"probesh/internal/base/cache"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
)

// A package tells what it has only when it is read from end to end, which takes
// seconds for each gigabyte. So the cache keeps a listing of each that has been
// read, and the files that were wanted of it.

// listing is the files of a package that have a build-id.
type listing struct{ Members []member }

type member struct {
	Name, BuildID string
	Size          int64
}

// key names the member in the cache. A library and its debug file have one build-id.
func (m member) key() string { return fmt.Sprintf("unpacked-%s-%d", m.BuildID, m.Size) }

func listingKey(pkg machine.File) string {
	return fmt.Sprintf("listing-%x-%x-%x-%x", pkg.ID.Dev, pkg.ID.Inode, pkg.ID.Size, pkg.ID.ModTime)
}

func loadListing(store cache.Cache, pkg machine.File) (l listing, ok bool) {
	path, ok := store.Find(listingKey(pkg))
	if !ok {
		return l, false
	}
	text, err := os.ReadFile(path)
	return l, err == nil && json.Unmarshal(text, &l) == nil
}

func (l listing) save(store cache.Cache, pkg machine.File) {
	encode := func(w io.Writer) error { return json.NewEncoder(w).Encode(l) }
	_, _ = store.Put(context.Background(), listingKey(pkg), encode) // without it, the next run reads the package again
}

// effort is how far a search goes with a package.
type effort uint8

const (
	// ifListed reads a package only if its listing has the build-id.
	ifListed effort = iota
	// hasty stops reading at the first sign that the package is of another build.
	hasty
	thorough
)

// errUndecided says that it takes more effort to tell whether a package has the file.
var errUndecided = errors.New("the package was not read to its end")

// inPackages returns the first acceptable file in some packages, or ErrNotFound.
func (s *search) inPackages(packages []machine.File) (*elffile.File, error) {
	if len(packages) == 0 {
		return nil, ErrNotFound
	}
	store, err := cache.Default()
	if err != nil {
		return nil, err
	}
	// The newest build is the likeliest to be running.
	slices.SortStableFunc(packages, func(a, b machine.File) int { return cmp.Compare(b.ID.ModTime, a.ID.ModTime) })
	for _, e := range []effort{ifListed, hasty, thorough} {
		var undecided []machine.File
		for _, pkg := range packages {
			found, err := s.inPackage(store, pkg, e)
			switch {
			case errors.Is(err, errUndecided):
				undecided = append(undecided, pkg)
			case errors.As(err, new(unreadableError)):
				s.damaged = append(s.damaged, err.Error())
			case !errors.Is(err, ErrNotFound):
				return found, err
			}
		}
		packages = undecided
	}
	return nil, ErrNotFound
}

func (s *search) inPackage(store cache.Cache, pkg machine.File, e effort) (*elffile.File, error) {
	l, listed := loadListing(store, pkg)
	if !listed && e == ifListed {
		return nil, errUndecided
	}
	if listed {
		found, err := s.among(store, pkg, l)
		if !errors.Is(err, errEvicted) {
			return found, err
		}
	}
	u := unpacker{search: s, store: store, hasty: e == hasty}
	if err := u.read(pkg); err != nil {
		return nil, err
	}
	u.listing.save(store, pkg)
	return s.among(store, pkg, u.listing)
}

var errEvicted = errors.New("the cache cannot hold what is needed of the package; raise $PROBESH_CACHE_MB")

// among returns the acceptable member of a package, from the cache.
func (s *search) among(store cache.Cache, pkg machine.File, l listing) (*elffile.File, error) {
	failure := ErrNotFound
	for _, m := range l.Members {
		if m.BuildID != s.buildID {
			continue
		}
		path, unpacked := store.Find(m.key())
		if !unpacked {
			failure = errEvicted
		} else if found := s.try(path); found != nil {
			return found, nil
		}
	}
	for _, m := range l.Members {
		if m.BuildID != s.buildID && errors.Is(failure, ErrNotFound) {
			s.others = append(s.others, build{m.BuildID, m.Name, pkg.Path})
		}
	}
	return nil, failure
}
