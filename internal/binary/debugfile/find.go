package debugfile

import (
	"errors"
	"os"
	"path/filepath"

	"probesh/internal/binary/distpackage"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
	"probesh/internal/kernel/procfs"
)

// systemRoot is where distributions install debug files.
const systemRoot = "/usr/lib/debug"

// Unasked finds f's debug file without the given place. It looks by build-id on
// this machine and in what debuginfod has sent, then in the standing places, and
// last among the traced files. If there is only a wrong one, the error says so.
func (x Finder) Unasked(f *elffile.File) (*elffile.File, error) {
	link, _, err := f.DebugLink()
	if err != nil {
		return nil, err
	}
	check := func(debug *elffile.File) error { return verify(f, debug) }
	local := append(byBuildID(systemRoot, f.BuildID), downloaded(f.BuildID)...)
	return firstFound(
		func() (*elffile.File, error) { return here(local...).first(f.ID, check) },
		func() (*elffile.File, error) { return x.searchFor(f, link).in(standingPlaces()...) },
		func() (*elffile.File, error) { return guesses{x.Traced, installedPaths(f, link)}.first(f.ID, check) },
	)
}

// installedPaths lists where a debug file may be, first in the root that f was found in.
func installedPaths(f *elffile.File, link string) []string {
	pid, inside, ofProcess := procfs.SplitPath(f.Path)
	if !ofProcess {
		return systemPaths(f.Path, f.BuildID, link)
	}
	return append(inRootOf(pid, systemPaths(inside, f.BuildID, link)), byBuildID(systemRoot, f.BuildID)...)
}

func inRootOf(pid int32, paths []string) []string {
	for i, path := range paths {
		paths[i] = filepath.Join(procfs.Root(pid), path)
	}
	return paths
}

func systemPaths(path, buildID, link string) []string {
	paths := byBuildID(systemRoot, buildID)
	if link == "" {
		return paths
	}
	dir := filepath.Dir(path)
	for _, folder := range []string{dir, filepath.Join(dir, ".debug"), filepath.Join(systemRoot, dir)} {
		paths = append(paths, filepath.Join(folder, link))
	}
	if unmerged, err := filepath.Rel("/usr", dir); err == nil && filepath.IsLocal(unmerged) {
		paths = append(paths, filepath.Join(systemRoot, unmerged, link))
	}
	return paths
}

// InGiven finds f's debug file in the given place. That it has none is an error
// with the reason, or ErrNotFound if it has .dwo or .dwp files that may serve.
func (x Finder) InGiven(f *elffile.File) (*elffile.File, error) {
	debug, err := x.inGiven(f)
	switch {
	case err == nil && !isProven(f, debug):
		x.warn("%s has neither a build-id nor a debuglink, so only its layout says that %s is of the same build",
			f.Path, debug.Path)
	case err != nil && !splitFilesIn(x.Given).isEmpty():
		return x.besideSplit(f, err)
	}
	return debug, err
}

// besideSplit finds the skeletons for a place that has only split DWARF.
func (x Finder) besideSplit(f *elffile.File, notGiven error) (*elffile.File, error) {
	if _, hasOwn := f.Section(".debug_info"); hasOwn {
		return nil, ErrNotFound
	}
	if debug, err := x.Unasked(f); err == nil {
		return debug, nil
	}
	return nil, notGiven
}

func (x Finder) inGiven(f *elffile.File) (*elffile.File, error) {
	check := func(debug *elffile.File) error { return verify(f, debug) }
	info, err := os.Stat(x.Given)
	if err != nil || !info.IsDir() && !distpackage.Named(x.Given) {
		return open(x.Given, check)
	}
	link, _, _ := f.DebugLink() // a damaged link only costs a guess
	s := x.searchFor(f, link)
	paths := byBuildID(x.Given, f.BuildID)
	for _, dir := range []string{x.Given, filepath.Join(x.Given, filepath.Dir(f.Path))} {
		for _, name := range s.names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	debug, guessErr := here(paths...).first(f.ID, check)
	if guessErr == nil {
		return debug, nil
	}
	debug, err = s.in(x.Given)
	switch {
	case !errors.Is(err, ErrNotFound):
		return debug, err
	case !errors.Is(guessErr, ErrNotFound) && (f.BuildID == "" || len(s.others) <= 1):
		return nil, guessErr
	}
	return nil, s.failure(f)
}

// searchFor prepares a search for f's debug file.
func (x Finder) searchFor(f *elffile.File, link string) *search {
	accepts := func(debug *elffile.File) bool {
		return debug.ID != f.ID && hasDebugData(debug) && verify(f, debug) == nil
	}
	var names []string
	if link != "" {
		names = append(names, link)
	}
	// Without a build-id or a link, only the user can say that a namesake is of this build.
	if f.BuildID != "" || x.Given != "" {
		names = append(names, filepath.Base(f.Path)+".debug", filepath.Base(f.Path))
	}
	return &search{Finder: x, buildID: f.BuildID, names: names, accepts: accepts}
}

// WithCode finds, in any place, the program or library that has a build-id, so
// that it need not be fetched from the traced machine. name is what it is called there.
func (x Finder) WithCode(buildID, name string) (*elffile.File, error) {
	if buildID == "" {
		return nil, ErrNotFound
	}
	hasCode := func(f *elffile.File) bool { return !f.DebugOnly() }
	names := []string{filepath.Base(name), filepath.Base(name) + ".debug"}
	s := search{Finder: x, buildID: buildID, names: names, accepts: hasCode}
	return s.in(x.places()...)
}

// Alternate finds the file into which dwz moved what owner's DWARF shares with others.
func (x Finder) Alternate(owner *elffile.File, path, buildID string) (*elffile.File, error) {
	check := hasBuildID(buildID, owner.Path)
	local := append(alternatePaths(machine.Local{}, owner, path, buildID, x.Given), downloaded(buildID)...)
	s := search{Finder: x, buildID: buildID, names: []string{filepath.Base(path)}, accepts: hasDebugData}
	return firstFound(
		func() (*elffile.File, error) { return here(local...).first(owner.ID, check) },
		func() (*elffile.File, error) { return s.in(x.places()...) },
		func() (*elffile.File, error) {
			return guesses{x.Traced, alternatePaths(x.Traced, owner, path, buildID, "")}.first(owner.ID, check)
		},
	)
}

func alternatePaths(files machine.Files, owner *elffile.File, path, buildID, given string) []string {
	dir := filepath.Dir(owner.Path)
	if match, err := files.Find(owner.Path); err == nil {
		dir = filepath.Dir(match.Path)
	}
	paths := []string{filepath.Join(dir, path), filepath.Join(dir, filepath.Base(path))}
	if filepath.IsAbs(path) {
		paths[0] = path
	}
	if pid, _, ofProcess := procfs.SplitPath(owner.Path); ofProcess {
		paths = append(paths, inRootOf(pid, append(byBuildID(systemRoot, buildID), path))...)
	}
	if given != "" {
		paths = append(paths, byBuildID(given, buildID)...)
		// An unpacked package keeps the layout of the system, somewhere above the debug file.
		below, _ := filepath.Rel(systemRoot, path)
		for up := dir; up != filepath.Dir(up); up = filepath.Dir(up) {
			paths = append(paths, filepath.Join(up, below))
		}
	}
	return append(paths, byBuildID(systemRoot, buildID)...)
}

func byBuildID(root, id string) []string {
	if len(id) <= 2 {
		return nil
	}
	return []string{filepath.Join(root, ".build-id", id[:2], id[2:]+".debug")}
}

// firstFound returns the file from the first way that finds one. Otherwise it
// returns the first complaint, or ErrNotFound if there was none.
func firstFound(ways ...func() (*elffile.File, error)) (*elffile.File, error) {
	failure := ErrNotFound
	for _, find := range ways {
		debug, err := find()
		if err == nil {
			return debug, nil
		}
		if errors.Is(failure, ErrNotFound) {
			failure = err
		}
	}
	return nil, failure
}

// guesses are some paths on one machine, which need not exist.
type guesses struct {
	files machine.Files
	paths []string
}

// here makes guesses on this machine.
func here(paths ...string) guesses { return guesses{machine.Local{}, paths} }

// first opens the first of the files that passes check, other than the file self.
// Otherwise it returns the first complaint, or ErrNotFound if none exists.
func (p guesses) first(self elffile.Identity, check func(*elffile.File) error) (*elffile.File, error) {
	existing, err := p.files.Existing(p.paths...)
	if err != nil {
		return nil, err
	}
	failure := ErrNotFound
	for _, file := range existing {
		// An empty file is how other debuginfod clients remember a miss.
		if file.ID.Size == 0 || file.ID == self {
			continue
		}
		switch debug, err := openOn(p.files, file, check); {
		case err == nil && hasDebugData(debug):
			return debug, nil
		case err == nil:
			debug.Close()
		case errors.Is(failure, ErrNotFound):
			failure = err
		}
	}
	return nil, failure
}

func hasDebugData(f *elffile.File) bool {
	for _, name := range []string{".symtab", ".debug_info", ".debug_str"} {
		if _, ok := f.Section(name); ok {
			return true
		}
	}
	return false
}

func open(path string, check func(*elffile.File) error) (*elffile.File, error) {
	return openOn(machine.Local{}, machine.File{Path: path}, check)
}

func openOn(files machine.Files, file machine.File, check func(*elffile.File) error) (*elffile.File, error) {
	debug, err := files.Open(file)
	if err != nil {
		return nil, err
	}
	if err := check(debug); err != nil {
		debug.Close()
		return nil, err
	}
	return debug, nil
}
