package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"
)

// Replace is Write for a file that is probesh's own, and not one that the user
// named. Whatever is at path gives way to a new file with the given mode, less
// the umask. fill can open that file by its Name, to check it before it appears.
//
// The new file is in no folder until it is whole, so even a writer that is
// killed leaves no part of it. Where the file system cannot do that, the part
// has a hidden name, and the next writer in that folder removes it.
func Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := createUnnamed(filepath.Dir(path), mode)
	if err != nil {
		return replaceByName(path, mode, fill)
	}
	defer file.Close()
	if err := fillAndSync(file, fill); err != nil {
		return err
	}
	// A link cannot replace a file, so it takes two steps.
	hidden := hiddenNameBeside(path)
	if err := unix.Linkat(unix.AT_FDCWD, file.Name(), unix.AT_FDCWD, hidden, unix.AT_SYMLINK_FOLLOW); err != nil {
		return err
	}
	defer os.Remove(hidden)
	return os.Rename(hidden, path)
}

// createUnnamed makes a file on the file system of folder. Its Name is a link in /proc.
func createUnnamed(folder string, mode fs.FileMode) (*os.File, error) {
	fd, err := unix.Open(folder, unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, uint32(mode.Perm()))
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	if _, err := os.Stat(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func replaceByName(path string, mode fs.FileMode, fill func(*os.File) error) error {
	removeAbandoned(filepath.Dir(path))
	file, err := os.OpenFile(hiddenNameBeside(path), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	defer os.Remove(file.Name())
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // where there are no locks, nothing counts as abandoned
	if err := fillAndSync(file, fill); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func fillAndSync(file *os.File, fill func(*os.File) error) error {
	if err := fill(file); err != nil {
		return err
	}
	return file.Sync()
}

var hiddenName = regexp.MustCompile(`^\.probesh-[0-9a-f]{16}$`)

func hiddenNameBeside(path string) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".probesh-%016x", rand.Uint64()))
}

// removeAbandoned removes the parts that killed writers left in a folder.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if entry.Type().IsRegular() && hiddenName.MatchString(entry.Name()) && isAbandoned(path) {
			_ = os.Remove(path)
		}
	}
}

// isAbandoned relies on a writer's holding a lock from before its first byte.
func isAbandoned(path string) bool {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && info.Size() > 0 && unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}
