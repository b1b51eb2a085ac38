// Package company finds the files that share a process with a probed one, and
// what they show of the dangers to a kernel return probe. Such a probe acts in
// every process that maps its file, traced or not.
package company

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/code"
	"probesh/internal/binary/symbols"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target/launch"
)

// Company is the files that run beside a probed one.
type Company struct {
	files []*symbols.Binary
	// unknown says why there may be others, if there may.
	unknown string
}

// Evidence says what speaks of one danger, or returns "" if nothing does.
func (c Company) Evidence(danger code.Dangers) string {
	if evidence := symbols.Evidence(slices.Values(c.files), danger); evidence != "" {
		return evidence
	}
	return c.unknown
}

// Anyone is the company of a library that is traced in every process.
func Anyone(probed *symbols.Binary) Company {
	return Company{unknown: "any program may load " + nameOf(probed)}
}

// Launched is the company that a file will have in a program that is about to start.
func Launched(probed *symbols.Binary, spec launch.Spec) Company {
	library, main := probed.Library(), probed
	if !code.IsProgram(probed.File) {
		main = openProgram(library, spec)
	}
	hidden := fmt.Sprintf("%s may start any program, and that may load %s", spec.Argv[0], nameOf(probed))
	if main == nil {
		return Company{unknown: hidden}
	}
	var folders []string
	for _, folder := range filepath.SplitList(spec.Env["LD_LIBRARY_PATH"]) {
		folders = append(folders, inFolder(spec.Cwd, folder))
	}
	c := Company{files: slices.Collect(main.Linked(folders))}
	for name := range strings.FieldsSeq(strings.ReplaceAll(spec.Env["LD_PRELOAD"], ":", " ")) {
		if preloaded, err := library.Open(asLaunched(spec.Cwd, name), ""); err == nil {
			c.files = slices.AppendSeq(c.files, preloaded.Linked(folders))
		}
	}
	isProbed := func(b *symbols.Binary) bool { return b.File.ID == probed.File.ID }
	isLinked := code.IsRuntime(probed.File) || slices.ContainsFunc(c.files, isProbed)
	if !isLinked && main.Code().StartsPrograms() {
		c.unknown = hidden
	}
	return c
}

// openProgram returns nil for a script, and for a program that cannot be read.
func openProgram(library *symbols.Library, spec launch.Spec) *symbols.Binary {
	paths := []string{asLaunched(spec.Cwd, spec.Argv[0])}
	if path, isSet := spec.Env["PATH"]; isSet && !strings.Contains(spec.Argv[0], "/") {
		paths = nil
		for _, folder := range filepath.SplitList(path) {
			paths = append(paths, inFolder(spec.Cwd, folder)+"/"+spec.Argv[0])
		}
	}
	for _, path := range paths {
		if program, err := library.Open(path, ""); err == nil {
			return program
		}
	}
	return nil
}

// asLaunched leaves a name without a slash to be searched for.
func asLaunched(cwd, name string) string {
	if !strings.Contains(name, "/") {
		return name
	}
	return inFolder(cwd, name)
}

func inFolder(cwd, path string) string {
	if cwd == "" || filepath.IsAbs(path) {
		return path
	}
	return cwd + "/" + path
}

// Running is the company that a file has in the living processes that map it
// under the identity mapped.
func Running(probed *symbols.Binary, mapped procfs.FileID, processes []procfs.Description) Company {
	var c Company
	seen := map[procfs.FileID]bool{mapped: true}
	for pid, m := range mappingsBeside(mapped, processes) {
		if seen[m.File] || code.IsRuntimeName(filepath.Base(m.Path)) {
			continue
		}
		seen[m.File] = true
		if file := openMapped(probed.Library(), pid, m); file != nil {
			c.files = append(c.files, file)
		} else {
			c.unknown = fmt.Sprintf("process %d also runs %s, which cannot be read", pid, m.Path)
		}
	}
	return c
}

// mappingsBeside yields the code of each process that maps a file.
func mappingsBeside(file procfs.FileID, processes []procfs.Description) iter.Seq2[int32, procfs.Mapping] {
	return func(yield func(int32, procfs.Mapping) bool) {
		for _, process := range processes {
			if !slices.ContainsFunc(process.Code, func(m procfs.Mapping) bool { return m.File == file }) {
				continue
			}
			for _, m := range process.Code {
				if !yield(process.PID, m) {
					return
				}
			}
		}
	}
}

// openMapped returns the very file that a process maps, or nil. In a container its
// path leads elsewhere, and after an upgrade to a newer file.
func openMapped(library *symbols.Library, pid int32, m procfs.Mapping) *symbols.Binary {
	proc := fmt.Sprintf("/proc/%d/", pid)
	for _, path := range []string{m.Path, proc + "root" + m.Path, fmt.Sprintf("%smap_files/%x-%x", proc, m.Start, m.End)} {
		if file, err := library.Open(path, ""); err == nil && file.File.ID.Inode == m.File.Inode {
			return file
		}
	}
	return nil
}

func nameOf(b *symbols.Binary) string { return filepath.Base(b.File.Path) }
