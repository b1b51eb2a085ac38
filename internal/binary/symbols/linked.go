package symbols

import (
	"iter"
	"path/filepath"
	"slices"

	"probesh/internal/binary/code"
	"probesh/internal/binary/filesearch"
)

// Library returns the Library that opened the file.
func (b *Binary) Library() *Library { return b.library }

// Linked yields the file, and then each library that the loader would load
// with it, as far as those can be found. It leaves out the C and C++ libraries.
// folders are searched too, as if they were in LD_LIBRARY_PATH.
func (b *Binary) Linked(folders []string) iter.Seq[*Binary] {
	return func(yield func(*Binary) bool) {
		if !yield(b) {
			return
		}
		seen := map[string]bool{b.File.Path: true}
		for pending := []*Binary{b}; len(pending) > 0; pending = pending[1:] {
			for _, path := range pending[0].neededPaths(folders) {
				if seen[path] {
					continue
				}
				seen[path] = true
				library, err := b.library.Open(path, "")
				if err != nil {
					continue // nor could the loader load it
				}
				if !yield(library) {
					return
				}
				pending = append(pending, library)
			}
		}
	}
}

func (b *Binary) neededPaths(folders []string) []string {
	needs, _ := filesearch.NeedsOf(b.File) // a damaged list shows nothing
	needs.Needed = slices.DeleteFunc(needs.Needed, code.IsRuntimeName)
	if len(needs.Needed) == 0 {
		return nil
	}
	needs.SearchPath = slices.Concat(folders, needs.SearchPath)
	paths, _ := b.library.Files().Needed(needs)
	return paths
}

// Evidence says what the first of the files to show a danger shows of it, or
// returns "" if none does.
func Evidence(files iter.Seq[*Binary], danger code.Dangers) string {
	for b := range files {
		if shown := b.program.Evidence(danger); shown != "" {
			return filepath.Base(b.File.Path) + " " + shown
		}
	}
	return ""
}

// LinkedEvidence is the Evidence of the file and what it links to.
func (b *Binary) LinkedEvidence(danger code.Dangers) string {
	known, ok := b.evidence.Load(danger)
	if !ok {
		known, _ = b.evidence.LoadOrStore(danger, Evidence(b.Linked(nil), danger))
	}
	text, _ := known.(string)
	return text
}

func (b *Binary) nameAt(addr uint64) string {
	function, _ := b.FunctionAt(addr)
	return function.Name
}
