package filesearch

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// entry is a file under the name by which the loader knows it.
type entry struct{ name, path string }

// Library returns the path of a library, or "" if there is none. The name may
// leave out ".so" and the version.
func (s Search) Library(name string) (string, error) {
	for place := range s.places() {
		if path, err := s.choose(name, place); path != "" || err != nil {
			return path, err
		}
	}
	return "", nil
}

// choose picks the library of that name among the files of one place.
func (s Search) choose(name string, place []entry) (string, error) {
	var found []entry
	for _, e := range place {
		// Linker scripts and other architectures' libraries have the same names.
		if isVersionOf(name, e.name) {
			if arch, ok := elffile.Peek(e.path); ok && arch == s.Arch {
				found = append(found, e)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b entry) int { return len(a.name) - len(b.name) })
	if len(found) > 0 && found[0].name == name {
		return found[0].path, nil
	}
	// The bare ".so" link is for the linker, so programs load it only if there is nothing else.
	if len(found) > 1 && found[0].name == name+".so" {
		found = found[1:]
	}
	// A soname stands for the fuller versions that begin with it.
	var best []entry
	for _, e := range found {
		standsFor := func(b entry) bool { return strings.HasPrefix(e.name+".", b.name+".") || sameFile(b.path, e.path) }
		if !slices.ContainsFunc(best, standsFor) {
			best = append(best, e)
		}
	}
	switch len(best) {
	case 0:
		return "", nil
	case 1:
		return best[0].path, nil
	}
	var list strings.Builder
	for _, e := range best {
		fmt.Fprintf(&list, "\n  %s  (%s)", e.name, e.path)
	}
	return "", fmt.Errorf("%d versions of %s are installed; name one of them:%s", len(best), name, list.String())
}

// isVersionOf reports whether file is name, perhaps with ".so" and more of a version.
func isVersionOf(name, file string) bool {
	rest, ok := strings.CutPrefix(file, name)
	if ok && rest != "" && !strings.Contains(name+".", ".so.") {
		rest, ok = strings.CutPrefix(rest, ".so")
	}
	return ok && (rest == "" || rest[0] == '.' && strings.Trim(rest, ".0123456789") == "")
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// places yields the files of each place that the loader tries, in its order.
func (s Search) places() iter.Seq[[]entry] {
	return func(yield func([]entry) bool) {
		for _, dir := range s.LibraryPath {
			if !yield(folder(dir)) {
				return
			}
		}
		builtIn, dirs := s.system()
		if !yield(builtIn) {
			return
		}
		for _, dir := range dirs {
			if !yield(folder(filepath.Join(s.Root, dir))) {
				return
			}
		}
	}
}

// system returns the libraries that the system's loader knows by name, and
// the folders that it searches after them.
func (s Search) system() ([]entry, []string) {
	if s.isMusl() {
		return s.muslBuiltIn(), s.muslFolders()
	}
	triplet := s.machine() + "-linux-gnu"
	return s.cached(), []string{
		"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib",
	}
}

func (s Search) machine() string {
	if s.Arch == elffile.ARM64 {
		return "aarch64"
	}
	return "x86_64"
}

// folder lists a folder, or nothing if it cannot be read. An empty name is the
// current folder, as in a search path.
func folder(dir string) []entry {
	files, _ := os.ReadDir(filepath.Clean(dir))
	entries := make([]entry, 0, len(files))
	for _, file := range files {
		if !file.IsDir() {
			entries = append(entries, entry{file.Name(), filepath.Join(dir, file.Name())})
		}
	}
	return entries
}

// libraryNames returns every library's name, with or without ".so" and the version.
func (s Search) libraryNames(versions bool) []string {
	var all []string
	for place := range s.places() {
		for _, e := range place {
			if stem, _, ok := strings.Cut(e.name+".", ".so."); ok && !versions {
				all = append(all, stem)
			} else if ok && isVersionOf(stem, e.name) {
				all = append(all, e.name)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Needs is what a file asks of the loader.
type Needs struct {
	elffile.Dependencies
	Arch   elffile.Arch
	Origin string // the file's folder
}

// NeedsOf reads what f asks of the loader.
func NeedsOf(f *elffile.File) (Needs, error) {
	deps, err := f.Dependencies()
	return Needs{Dependencies: deps, Arch: f.Arch, Origin: filepath.Dir(f.Path)}, err
}

// Needed returns the paths of the libraries that a file names as its
// dependencies, leaving out those that cannot be found.
func (s Search) Needed(needs Needs) []string {
	s.Arch, s.LibraryPath = needs.Arch, slices.Clone(s.LibraryPath)
	origin := strings.NewReplacer("$ORIGIN", needs.Origin, "${ORIGIN}", needs.Origin)
	for _, dir := range needs.SearchPath {
		s.LibraryPath = append(s.LibraryPath, origin.Replace(dir))
	}
	places := slices.Collect(s.places())
	var paths []string
	for _, name := range needs.Needed {
		path := name
		for i := 0; i < len(places) && !strings.Contains(path, "/"); i++ {
			if found, _ := s.choose(name, places[i]); found != "" {
				path, _ = filepath.Abs(found)
			}
		}
		if strings.Contains(path, "/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsCalled reports whether a library's name stands for a file that a process has mapped.
func IsCalled(name, file string) bool {
	stem, _, _ := strings.Cut(name, ".so")
	version, versioned := strings.CutPrefix(strings.TrimSuffix(file, ".so"), stem+"-")
	isOldGlibc := versioned && strings.HasPrefix(version, "2.") && strings.Trim(version, ".0123456789") == ""
	isMusl := strings.HasPrefix(file, "ld-musl-") && slices.Contains(muslLibraries, stem+".so")
	return isVersionOf(name, file) || isOldGlibc || isMusl
}
