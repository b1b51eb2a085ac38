package debugfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/distpackage"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
)

// search is one look through whole places for a file with a build-id.
type search struct {
	Finder
	buildID string
	// names are what the file is likely to be called. Without a build-id, it must be.
	names   []string
	accepts func(*elffile.File) bool

	others  []build  // what was found instead
	damaged []string // why each package that could not be read could not
}

// build is a file that a search came upon.
type build struct {
	buildID, name string
	within        string // its package, if any
}

// in returns the first acceptable file in some places, or ErrNotFound.
func (s *search) in(places ...string) (*elffile.File, error) {
	var packages []string
	for file := range filesIn(places...) {
		if distpackage.Named(file) {
			packages = append(packages, file)
		} else if found := s.try(file); found != nil {
			return found, nil
		}
	}
	if s.buildID == "" {
		return nil, ErrNotFound
	}
	existing, _ := machine.Local{}.Existing(packages...)
	return s.inPackages(existing)
}

// try opens the file at path if it is acceptable.
func (s *search) try(path string) *elffile.File {
	if s.buildID == "" && !s.isNamesake(path) {
		return nil
	}
	f, err := elffile.Open(path)
	if err != nil {
		return nil
	}
	if f.BuildID == s.buildID && s.accepts(f) {
		return f
	}
	if f.BuildID != s.buildID && hasDebugData(f) {
		s.others = append(s.others, build{buildID: f.BuildID, name: path})
	}
	f.Close()
	return nil
}

func (s *search) isNamesake(file string) bool { return slices.Contains(s.names, path.Base(file)) }

// failure explains why the given place has no debug file for f.
func (s *search) failure(f *elffile.File) error {
	if s.buildID == "" && distpackage.Named(s.Given) {
		return fmt.Errorf("%s has no build-id to pick a file from %s by; unpack the package, and give its debug file",
			f.Path, s.Given)
	}
	if len(s.damaged) == 1 && !isFolder(s.Given) {
		return errors.New(s.damaged[0])
	}
	lines := []string{fmt.Sprintf("%s holds no debug file for %s (%s); give the debug file or package of that very build",
		s.Given, f.Path, describeBuild(f))}
	if len(s.others) > 0 {
		lines = append(lines, "each of these is the debug file of another build:")
	}
	return errors.New(strings.Join(slices.Concat(lines, s.listOthers(), s.damaged), "\n"))
}

// listOthers returns a line for each file that was found instead, the likeliest first.
func (s *search) listOthers() (lines []string) {
	const most = 12
	unlikeliness := func(b build) int {
		if s.isNamesake(b.name) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(s.others, func(a, b build) int { return cmp.Compare(unlikeliness(a), unlikeliness(b)) })
	for _, b := range s.others[:min(len(s.others), most)] {
		line := fmt.Sprintf("  %s  %q", describeID(b.buildID), b.name)
		if b.within != "" {
			line += " in " + filepath.Base(b.within)
		}
		lines = append(lines, line)
	}
	if len(s.others) > most {
		lines = append(lines, fmt.Sprintf("  (%d in all)", len(s.others)))
	}
	return lines
}
