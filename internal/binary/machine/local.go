package machine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/filesearch"
)

// Local is the files of this machine, as this process sees them.
type Local struct{}

// Arch implements Files.
func (Local) Arch() elffile.Arch { return elffile.HostArch }

// Find implements Files.
func (Local) Find(name string) (Match, error) {
	path, err := filesearch.FromEnvironment().Find(name)
	if err != nil {
		return Match{}, err
	}
	path = inOwnRoot(path)
	match := Match{File: File{Path: canonical(path)}, FoundAt: path}
	info, err := os.Stat(match.Path)
	if err == nil {
		match.ID = elffile.IdentityOf(info)
	}
	match.Denied = errors.Is(err, fs.ErrPermission)
	return match, nil
}

// canonical returns the path by which a process's mappings would name the file.
func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	// The text of a link under /proc may name another file than the link leads to.
	given, errGiven := os.Stat(path)
	found, errFound := os.Stat(resolved)
	if errGiven != nil || errFound != nil || !os.SameFile(given, found) {
		return path
	}
	return resolved
}

// Existing implements Files.
func (Local) Existing(paths ...string) ([]File, error) {
	var files []File
	for _, path := range paths {
		path = inOwnRoot(path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, File{Path: path, ID: elffile.IdentityOf(info)})
		}
	}
	return files, nil
}

// Open implements Files.
func (Local) Open(file File) (*elffile.File, error) { return elffile.Open(file.Path) }

// Needed implements Files.
func (Local) Needed(needs filesearch.Needs) ([]string, error) {
	return filesearch.FromEnvironment().Needed(needs), nil
}

// CompleteName implements Files.
func (Local) CompleteName(prefix string) []string {
	return filesearch.FromEnvironment().Complete(prefix)
}

// CompletePath implements Files.
func (Local) CompletePath(prefix string) []string {
	folder, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(filesearch.ExpandHome(folder + "."))
	var found []string
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || (start == "" && name[0] == '.') {
			continue
		}
		if info, err := os.Stat(filesearch.ExpandHome(folder + name)); err == nil && info.IsDir() {
			name += "/"
		}
		found = append(found, folder+name)
	}
	return found
}
