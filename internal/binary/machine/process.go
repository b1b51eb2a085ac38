package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/binary/filesearch"
	"probesh/internal/kernel/procfs"
)

// FindIn implements Files.
func (l Local) FindIn(pid int32, name string) (Match, error) {
	view, err := viewOf(pid)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Match{Denied: true}, nil
	case err != nil:
		return Match{}, fmt.Errorf("there is no running process %d; find its pid with processes(NAME)", pid)
	}
	inside := procfs.ResolveIn(pid, name)
	if !filepath.IsAbs(name) {
		inside, err = view.named(name)
	}
	if err != nil || inside == "" {
		return Match{}, err
	}
	match, err := l.Find(view.pathTo(inside))
	if match.ID.Inode == 0 && !match.Denied {
		return Match{}, err
	}
	return match, err
}

// view is the code that one process has mapped.
type view struct {
	pid int32
	// code has a mapping of each file, by its path in the process's root.
	code map[string]procfs.Mapping
}

func viewOf(pid int32) (view, error) {
	root, err := os.Readlink(procfs.Root(pid))
	if err != nil {
		return view{}, err
	}
	mappings, err := procfs.Mappings(pid)
	v := view{pid: pid, code: map[string]procfs.Mapping{}}
	for _, m := range mappings {
		if m.Executable && m.Path != procfs.VDSO {
			// After a chroot, the kernel prints paths from the root outside.
			v.code["/"+strings.TrimPrefix(strings.TrimPrefix(m.Path, strings.TrimSuffix(root, "/")+"/"), "/")] = m
		}
	}
	return v, err
}

// pathTo returns a path that leads to the very file that the process has by a name, even
// if that has since been deleted or replaced.
func (v view) pathTo(inside string) string {
	m, mapped := v.code[inside]
	if !mapped || !m.Deleted {
		return procfs.Root(v.pid) + inside
	}
	// The program's owner may open it by this path, and a mapping only root may.
	program := procfs.Path(v.pid, "exe")
	if target, _ := os.Readlink(program); target == m.Path+" (deleted)" {
		return program
	}
	return procfs.Path(v.pid, fmt.Sprintf("map_files/%x-%x", m.Start, m.End))
}

// named returns the path of the mapped library or program that a name stands for, or "".
func (v view) named(name string) (string, error) {
	paths := slices.Sorted(maps.Keys(v.code))
	for _, choose := range []func(path string) bool{
		func(path string) bool { return filepath.Base(path) == name },
		func(path string) bool { return filesearch.IsCalled(name, filepath.Base(path)) },
		func(path string) bool { return v.followLinks(filepath.Dir(path), name) == path },
		func(path string) bool { return filesearch.IsCalled("lib"+name, filepath.Base(path)) },
	} {
		found := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !choose(path) })
		switch {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return "", fmt.Errorf("process %d has several files called %s; give the path of one: %s",
				v.pid, name, strings.Join(found, ", "))
		}
	}
	return "", nil
}

func (v view) followLinks(folder, name string) string {
	return procfs.ResolveIn(v.pid, filepath.Join(folder, name))
}

// inOwnRoot returns a path through /proc/PID/root with its links followed in that root,
// and any other path as it is.
func inOwnRoot(path string) string {
	pid, inside, _ := procfs.SplitPath(path)
	if inside == "" {
		return path
	}
	return procfs.Root(pid) + procfs.ResolveIn(pid, inside)
}
