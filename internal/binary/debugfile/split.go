package debugfile

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"probesh/internal/binary/elffile"
)

// SplitPaths returns a function that yields where a unit of f's split DWARF may
// be: in a .dwp package, or in the .dwo file of that name. The skeletons that name
// those are in owner, which is f or its debug file. The paths need not exist.
func (x Finder) SplitPaths(f, owner *elffile.File) func(name, buildDir string) iter.Seq[string] {
	packages := []string{f.Path + ".dwp", filepath.Join(systemRoot, f.Path+".dwp")}
	if owner != f {
		packages = append(packages, owner.Path+".dwp", strings.TrimSuffix(owner.Path, ".debug")+".dwp")
	}
	inPlaces := sync.OnceValue(func() splitFiles { return splitFilesIn(x.places()...) })
	return func(name, buildDir string) iter.Seq[string] {
		return func(yield func(string) bool) {
			paths := slices.Clone(packages)
			// The files may have been moved together, or a reproducible build may give its folder as ".".
			for _, dir := range []string{filepath.Dir(f.Path), filepath.Dir(owner.Path)} {
				paths = append(paths, within(dir, within(buildDir, name)), within(dir, name))
				paths = append(paths, filepath.Join(dir, filepath.Base(name)))
			}
			for _, path := range append(paths, within(buildDir, name)) {
				if !yield(path) {
					return
				}
			}
			slices.Values(slices.Concat(inPlaces().packages, inPlaces().byName[filepath.Base(name)]))(yield)
		}
	}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// splitFiles are the paths of .dwp packages, and of .dwo files by their names.
type splitFiles struct {
	packages []string
	byName   map[string][]string
}

func (s splitFiles) isEmpty() bool { return len(s.packages) == 0 && len(s.byName) == 0 }

// splitFilesIn lists what some places have of split DWARF.
func splitFilesIn(places ...string) splitFiles {
	found := splitFiles{byName: map[string][]string{}}
	for path := range filesIn(places...) {
		switch name := filepath.Base(path); filepath.Ext(name) {
		case ".dwp":
			found.packages = append(found.packages, path)
		case ".dwo":
			found.byName[name] = append(found.byName[name], path)
		}
	}
	return found
}
