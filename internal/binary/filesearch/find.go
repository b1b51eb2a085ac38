// Package filesearch finds the file that a name stands for: a path, a library as
// the dynamic loader would find it, or a program on PATH.
package filesearch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/binary/elffile"
)

// Search is where to look.
type Search struct {
	// Root is the folder that holds /etc and the system's libraries.
	Root string
	// Arch is the architecture whose libraries count.
	Arch elffile.Arch
	// LibraryPath and ProgramPath are the folders of LD_LIBRARY_PATH and PATH.
	LibraryPath, ProgramPath []string
}

// FromEnvironment returns the search that a program started now would get.
func FromEnvironment() Search {
	return Search{
		Root:        "/",
		Arch:        elffile.HostArch,
		LibraryPath: filepath.SplitList(strings.ReplaceAll(os.Getenv("LD_LIBRARY_PATH"), ";", ":")),
		ProgramPath: filepath.SplitList(os.Getenv("PATH")),
	}
}

// Find returns the path of the file that name stands for. A name with a slash
// is a path, and so is that of an ELF file in the current folder.
func (s Search) Find(name string) (string, error) {
	if name == "" {
		return "", errors.New("the file's name is empty; give a path, a library such as libc, or a program on PATH")
	}
	if strings.Contains(name, "/") {
		return ExpandHome(name), nil
	}
	if _, ok := elffile.Peek(name); ok {
		return name, nil
	}
	if looksLikeLibrary(name) {
		if path, err := s.Library(name); path != "" || err != nil {
			return path, err
		}
	}
	if path, ok := s.program(name); ok {
		return path, nil
	}
	if path, err := s.Library("lib" + name); path != "" || err != nil {
		return path, err
	}
	if _, err := os.Stat(name); err == nil {
		return name, nil // opening it says what it is instead
	}
	return "", fmt.Errorf("cannot find %q: no such file, library or program on PATH%s", name, s.hint(name))
}

func (s Search) hint(name string) string {
	known := append(s.libraryNames(strings.Contains(name, ".so")), s.programNames()...)
	if near := suggest.Nearest(name, slices.Values(known), 3); len(near) > 0 {
		return "; did you mean " + strings.Join(near, " or ") + "? Otherwise give its path"
	}
	return "; give its path"
}

func looksLikeLibrary(name string) bool {
	return strings.HasPrefix(name, "lib") || strings.HasPrefix(name, "ld-") || strings.Contains(name, ".so")
}

// ExpandHome replaces a leading ~/ as a shell would.
func ExpandHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func (s Search) program(name string) (string, bool) {
	for _, dir := range s.ProgramPath {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

func (s Search) programNames() []string {
	var all []string
	for _, dir := range s.ProgramPath {
		for _, file := range folder(dir) {
			all = append(all, file.name)
		}
	}
	return all
}

// Complete returns, sorted, the libraries and programs whose names begin with
// prefix. For an empty prefix it leaves the programs out, as they are too many.
func (s Search) Complete(prefix string) []string {
	all := s.libraryNames(false)
	continues := func(stem string) bool { return strings.HasPrefix(stem, prefix) }
	if strings.Contains(prefix, ".") && !slices.ContainsFunc(all, continues) {
		all = s.libraryNames(true)
	}
	if prefix != "" {
		all = append(all, s.programNames()...)
	}
	all = slices.DeleteFunc(all, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(all)
	return slices.Compact(all)
}
