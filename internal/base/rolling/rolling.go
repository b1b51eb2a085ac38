// Package rolling keeps the latest files of one kind in a user's folder, within a size.
package rolling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"probesh/internal/base/atomicfile"
)

// Folder is the files whose names match a pattern. It touches no others.
type Folder struct {
	Path string
	// Pattern is for filepath.Match.
	Pattern string
	Limit   int64 // bytes, for all of them together
}

// Prepare makes a folder if need be, and checks that files can be added to it.
func Prepare(path string) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return unix.Access(path, unix.W_OK|unix.X_OK)
}

// Add writes a file whole or not at all, and then removes the oldest until the rest fit.
func (f Folder) Add(ctx context.Context, name string, fill func(io.Writer) error) (path string, err error) {
	path = filepath.Join(f.Path, name)
	if err := Prepare(f.Path); err != nil {
		return "", err
	}
	if err := atomicfile.Write(ctx, path, fill); err != nil {
		return "", err
	}
	if written, err := os.Stat(path); err == nil && written.Size() > f.Limit {
		return "", errors.Join(fmt.Errorf("%s alone is larger than the folder's limit", name), os.Remove(path))
	}
	files, err := f.newestFirst()
	room := f.Limit
	for _, file := range files {
		if room -= file.Size(); room < 0 {
			err = errors.Join(err, os.Remove(filepath.Join(f.Path, file.Name())))
		}
	}
	return path, err
}

func (f Folder) newestFirst() (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(f.Path)
	for _, entry := range entries {
		if isOurs, _ := filepath.Match(f.Pattern, entry.Name()); !isOurs || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil { // or else it has just gone
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), cmp.Compare(b.Name(), a.Name()))
	})
	return files, err
}
