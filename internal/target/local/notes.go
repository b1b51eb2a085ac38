package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"probesh/internal/base/atomicfile"
	"probesh/internal/base/userdirs"
)

// notesDirs lists where notes may be. The second is for a user with no home.
func notesDirs() []string {
	state, err := userdirs.StateHome()
	spare := filepath.Join(os.TempDir(), fmt.Sprintf("probesh-%d", os.Getuid()))
	if err != nil || !filepath.IsAbs(state) {
		return []string{spare}
	}
	return []string{filepath.Join(state, "probesh", "kept"), spare}
}

func notesPath(dir, id string) string { return filepath.Join(dir, filepath.Base(id+".json")) }

func checkOwn(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()) {
		return fmt.Errorf("%s is not a folder of this user's", dir)
	}
	return err
}

// SaveNotes implements target.Notes.
func (Machine) SaveNotes(_ context.Context, id string, notes []byte) error {
	var err error
	for _, dir := range notesDirs() {
		err = writeNotes(dir, id, notes)
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("cannot write the session's notes: %w; set XDG_STATE_HOME to a folder of yours", err)
}

func writeNotes(dir, id string, notes []byte) error {
	if err := errors.Join(os.MkdirAll(dir, 0o700), checkOwn(dir)); err != nil {
		return err
	}
	return atomicfile.Replace(notesPath(dir, id), 0o600, func(file *os.File) error {
		_, err := file.Write(notes)
		return err
	})
}

// LoadNotes implements target.Notes.
func (Machine) LoadNotes(_ context.Context, id string) ([]byte, error) {
	for _, dir := range notesDirs() {
		if checkOwn(dir) != nil {
			continue
		}
		if notes, err := os.ReadFile(notesPath(dir, id)); err == nil {
			return notes, nil
		}
	}
	return nil, fmt.Errorf("they are not in %s", notesDirs()[0])
}

// RemoveNotes implements target.Notes.
func (Machine) RemoveNotes(_ context.Context, id string) error {
	for _, dir := range notesDirs() {
		if checkOwn(dir) != nil {
			continue
		}
		if err := os.Remove(notesPath(dir, id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
