// Package debugfile finds the file that holds another's symbols and DWARF, and
// makes sure that the two are of the same build.
package debugfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
)

// systemRoot is where distributions install debug files.
const systemRoot = "/usr/lib/debug"

// ErrNotFound means that no debug file was there, as opposed to a wrong one.
var ErrNotFound = errors.New("no debug file")

// Installed finds f's debug file: by build-id on this machine or in the
// debuginfod cache, or else by build-id or debuglink among the traced files.
// If there is only a wrong one, the error says so.
func Installed(traced machine.Files, f *elffile.File) (*elffile.File, error) {
	link, _, err := f.DebugLink()
	if err != nil {
		return nil, err
	}
	paths := byBuildID(systemRoot, f.BuildID)
	if dir := filepath.Dir(f.Path); link != "" {
		paths = append(paths, filepath.Join(dir, link), filepath.Join(dir, ".debug", link), filepath.Join(systemRoot, dir, link))
		if unmerged, err := filepath.Rel("/usr", dir); err == nil && filepath.IsLocal(unmerged) {
			paths = append(paths, filepath.Join(systemRoot, unmerged, link))
		}
	}
	check := func(debug *elffile.File) error { return verify(f, debug) }
	local := append(byBuildID(systemRoot, f.BuildID), inCache(f.BuildID)...)
	return firstOf(f.ID, check, here(local...), place{traced, paths})
}

// Given opens the debug file that the user named: a file, or a folder that has it anywhere below.
func Given(f *elffile.File, path string) (*elffile.File, error) {
	check := func(debug *elffile.File) error { return verify(f, debug) }
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return open(path, check)
	}
	link, _, _ := f.DebugLink() // a damaged link only costs a guess
	paths := byBuildID(path, f.BuildID)
	for _, dir := range []string{path, filepath.Join(path, filepath.Dir(f.Path))} {
		for _, name := range []string{link, filepath.Base(f.Path) + ".debug", filepath.Base(f.Path)} {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	debug, err := firstOf(f.ID, check, here(paths...))
	if err == nil {
		return debug, nil
	}
	if debug, ok := walk(path, f, link); ok {
		return debug, nil
	}
	if errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("the folder %s holds no debug file for %s (%s); give the debug file of that very build", path, f.Path, describeBuild(f))
	}
	return nil, err
}

// walk searches a whole folder, as one of unpacked packages has any layout.
func walk(root string, f *elffile.File, link string) (found *elffile.File, ok bool) {
	// The slash makes it follow a root that is a symbolic link.
	_ = filepath.WalkDir(root+"/", func(path string, d fs.DirEntry, err error) error {
		if err == nil && (f.BuildID != "" || d.Name() == link) {
			found, _ = firstOf(f.ID, func(debug *elffile.File) error { return verify(f, debug) }, here(path))
		}
		if found != nil {
			return fs.SkipAll
		}
		return nil // what cannot be read is passed over
	})
	return found, found != nil
}

// Alternate finds the file into which dwz moved what owner's DWARF shares with
// others. The debug file or folder that the user named, if any, is searched too.
func Alternate(traced machine.Files, owner *elffile.File, path, buildID, given string) (*elffile.File, error) {
	check := hasBuildID(buildID, owner.Path)
	local := append(alternatePaths(machine.Local{}, owner, path, buildID, given), inCache(buildID)...)
	alt, err := firstOf(owner.ID, check, here(local...))
	if !errors.Is(err, ErrNotFound) {
		return alt, err
	}
	return firstOf(owner.ID, check, place{traced, alternatePaths(traced, owner, path, buildID, "")})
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

// place is some paths on one machine.
type place struct {
	files machine.Files
	paths []string
}

// here is some paths on this machine.
func here(paths ...string) place { return place{machine.Local{}, paths} }

// firstOf opens the first file of places that passes check, other than the file
// self. Otherwise it returns the first complaint, or ErrNotFound if none exists.
func firstOf(self elffile.Identity, check func(*elffile.File) error, places ...place) (*elffile.File, error) {
	failure := ErrNotFound
	for _, p := range places {
		debug, err := p.first(self, check)
		if err == nil {
			return debug, nil
		}
		if errors.Is(failure, ErrNotFound) {
			failure = err
		}
	}
	return nil, failure
}

func (p place) first(self elffile.Identity, check func(*elffile.File) error) (*elffile.File, error) {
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
