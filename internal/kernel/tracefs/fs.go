// Package tracefs reads and writes the kernel's tracing file system. It only
// ever appends to the files that all tracers share: opening one of them with
// O_TRUNC would delete everybody's probes.
package tracefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const usualRoot = "/sys/kernel/tracing"

// FS is a mounted tracefs.
type FS struct{ root string }

// Mount finds tracefs, and mounts it in its usual place if it must. The mount
// stays, because other tracers may have begun to use it.
func Mount() (*FS, error) {
	root, found := find()
	if !found {
		root = usualRoot
		err := unix.Mount("nodev", root, "tracefs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
		switch {
		case errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENOENT):
			return nil, errors.New("this kernel has no tracefs, and so no uprobes; " +
				"boot one built with CONFIG_FTRACE and CONFIG_UPROBE_EVENTS")
		case err != nil && !isTracefs(root): // another probesh may have won the race
			return nil, fmt.Errorf("cannot mount tracefs on %s: %w; a container must be privileged to trace", root, err)
		}
	}
	return At(root)
}

// Find returns tracefs if it is mounted.
func Find() (_ *FS, mounted bool) {
	root, mounted := find()
	return &FS{root: root}, mounted
}

// At uses the tracefs at root, once it is seen to offer uprobes.
func At(root string) (*FS, error) {
	f := &FS{root: root}
	file, err := openAppend(f.path(uprobeEvents))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("this kernel has no uprobes (%s is missing); boot one built with CONFIG_UPROBE_EVENTS",
			f.path(uprobeEvents))
	case err != nil:
		return nil, fmt.Errorf("cannot use tracefs: %w; "+
			"it must be mounted writable, and the kernel not locked down for confidentiality", err)
	}
	return f, file.Close()
}

func find() (root string, found bool) {
	if isTracefs(usualRoot) {
		return usualRoot, true
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(string(mounts)) {
		const rootField, pointField = 3, 4
		fields := strings.Fields(line)
		if strings.Contains(line, " - tracefs ") && len(fields) > pointField && fields[rootField] == "/" &&
			isTracefs(fields[pointField]) {
			return fields[pointField], true
		}
	}
	return "", false
}

func isTracefs(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Type == unix.TRACEFS_MAGIC
}

func (f *FS) path(parts ...string) string {
	return filepath.Join(f.root, filepath.Join(parts...))
}

// Tracepoints lists every event of the kernel as "group:name".
func (f *FS) Tracepoints() ([]string, error) {
	text, err := read(f.path("available_events"))
	return strings.Fields(text), err
}

// Format reads the layout of an event's records.
func (f *FS) Format(event Event) (Format, error) {
	text, err := read(f.path("events", event.Group, event.Name, "format"))
	if err != nil {
		return Format{}, err
	}
	return ParseFormat(text)
}

// PageHeader reads the layout of a ring-buffer page.
func (f *FS) PageHeader() (Format, error) {
	text, err := read(f.path("events", "header_page"))
	if err != nil {
		return Format{}, err
	}
	return ParseFormat(text)
}

// SavedNames returns the kernel's small cache of the names of threads that
// caused events. It remembers threads that have exited.
func (f *FS) SavedNames() map[int32]string {
	names := map[int32]string{}
	text, _ := read(f.path("saved_cmdlines"))
	for line := range strings.Lines(text) {
		var tid int32
		if _, err := fmt.Sscan(line, &tid); err == nil {
			_, names[tid], _ = strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		}
	}
	return names
}

// open avoids os.OpenFile, which would add the file to Go's poller: merely
// polling some tracefs files makes the kernel do work for every event.
func open(path string, flags int) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openAppend(path string) (*os.File, error) { return open(path, unix.O_WRONLY|unix.O_APPEND) }

func subdirectories(path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func read(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

func write(path, text string) error {
	file, err := openAppend(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
