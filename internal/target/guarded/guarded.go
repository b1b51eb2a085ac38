// Package guarded reaches the programs and libraries that only root may: those in the
// root of another user's process, as in a container, and a library that has been deleted
// since it was mapped. The keeper reads them, and they are kept in the cache.
package guarded

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"probesh/internal/base/cache"
	"probesh/internal/binary/elffile"
	"probesh/internal/binary/machine"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// Files is a machine's files, with the keeper's help where the user is denied.
type Files struct {
	machine.Files
	// Context ends the wait for the keeper.
	Context context.Context
	Keeper  wire.Caller

	// denied holds the pids whose files have needed the keeper.
	denied sync.Map
}

func (f *Files) isGuarded(path string) bool {
	pid, _, ok := procfs.SplitPath(path)
	_, denied := f.denied.Load(pid)
	return ok && denied
}

func (f *Files) lookUp(request wire.FileQuery) ([]machine.Match, error) {
	return wire.LookUp.Call(f.Context, f.Keeper, request)
}

// Find implements machine.Files.
func (f *Files) Find(name string) (machine.Match, error) {
	match, err := f.Files.Find(name)
	pid, _, ofProcess := procfs.SplitPath(name)
	if err != nil || !match.Denied || !ofProcess {
		return match, err
	}
	found, err := f.lookUp(wire.FileQuery{Paths: []string{name}})
	if err != nil {
		return match, fmt.Errorf("only root may read %s: %w", name, err)
	}
	if len(found) == 0 {
		return match, fmt.Errorf("%s is no program or library; check the path inside that process's root", name)
	}
	return f.usable(pid, found[0]), nil
}

// FindIn implements machine.Files.
func (f *Files) FindIn(pid int32, name string) (machine.Match, error) {
	match, err := f.Files.FindIn(pid, name)
	if err != nil || !match.Denied {
		return match, err
	}
	found, err := f.lookUp(wire.FileQuery{PID: pid, Name: name})
	if err != nil || len(found) == 0 {
		return machine.Match{}, err
	}
	return f.usable(pid, found[0]), nil
}

// usable keeps the plain path of a file that the user can see there too.
func (f *Files) usable(pid int32, match machine.Match) machine.Match {
	f.denied.Store(pid, true)
	if seen, _ := f.Files.Existing(match.Path); len(seen) == 0 {
		match.Path = match.FoundAt
	}
	return match
}

// Existing implements machine.Files.
func (f *Files) Existing(paths ...string) ([]machine.File, error) {
	files, err := f.Files.Existing(paths...)
	if err != nil || !slices.ContainsFunc(paths, f.isGuarded) {
		return files, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file machine.File) bool { return f.isGuarded(file.Path) })
	found, err := f.lookUp(wire.FileQuery{Paths: paths})
	for _, match := range found {
		files = append(files, machine.File{Path: match.FoundAt, ID: match.ID})
	}
	return files, err
}

// Open implements machine.Files.
func (f *Files) Open(file machine.File) (*elffile.File, error) {
	if !f.isGuarded(file.Path) {
		return f.Files.Open(file)
	}
	path, err := f.copy(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", file.Path, err)
	}
	opened, err := elffile.Open(path)
	if err != nil {
		return nil, err
	}
	opened.Path, opened.ID = file.Path, file.ID
	return opened, nil
}

// copy returns the path of a file's copy in the cache.
func (f *Files) copy(file machine.File) (string, error) {
	store, err := cache.Default()
	if err != nil {
		return "", err
	}
	piece, err := f.read(file, 0)
	if err != nil {
		return "", err
	}
	// The start holds the build-id. Another container of the image has another device and inode.
	key := fmt.Sprintf("guarded-%x-%d-%d", sha256.Sum256(piece), file.ID.Size, file.ID.ModTime)
	if path, ok := store.Find(key); ok {
		return path, nil
	}
	return store.Put(f.Context, key, func(out io.Writer) error {
		for offset := int64(0); ; {
			if _, err := out.Write(piece); err != nil {
				return err
			}
			offset += int64(len(piece))
			if offset >= file.ID.Size {
				return nil
			}
			if piece, err = f.read(file, offset); err != nil {
				return err
			}
		}
	})
}

func (f *Files) read(file machine.File, offset int64) ([]byte, error) {
	file.CopiesIn = ""
	piece, err := wire.ReadCode.Call(f.Context, f.Keeper, wire.FilePiece{File: file, Offset: offset})
	if err == nil && len(piece) == 0 {
		err = errors.New("it ends early")
	}
	return piece, err
}
