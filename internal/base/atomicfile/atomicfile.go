// Package atomicfile writes a file so that it appears whole or not at all.
package atomicfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Write has fill write the file at path. If anything fails, or ctx ends, what
// was there before is untouched. A symbolic link is followed, and a replaced
// file's permissions are kept. A pipe or a device is simply written to. A
// read-only file is refused, even for root.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	err := write(path, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(cancellable{ctx, w}, 64<<10)
		if err := fill(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
	return explain(path, err)
}

// Append adds text to the end of a file, in one write. It refuses a read-only file too.
func Append(path, text string) error {
	if info, err := os.Stat(path); err == nil && isReadOnly(info) {
		return explain(path, errReadOnly)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return explain(path, err)
	}
	_, err = file.WriteString(text)
	return explain(path, errors.Join(err, file.Close()))
}

// Check says why Write would fail, where that can be told beforehand.
func Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return explain(path, unix.EISDIR)
	case err == nil && !info.Mode().IsRegular():
		return nil
	case err == nil && isReadOnly(info):
		return explain(path, errReadOnly)
	case err == nil:
		if err := unix.Access(path, unix.W_OK); err != nil {
			return explain(path, err)
		}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return explain(path, unix.Access(filepath.Dir(target), unix.W_OK))
	}
	return explain(path, unix.Access(filepath.Dir(path), unix.W_OK))
}

var errReadOnly = errors.New("it is read-only")

func isReadOnly(info fs.FileInfo) bool { return info.Mode().Perm()&0o200 == 0 }

func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errReadOnly) {
		return fmt.Errorf("cannot write %s: %w; name another file, or allow it with chmod u+w", path, err)
	}
	// The temporary file's name would only puzzle the reader.
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w; name a file in a folder that exists, is yours to write to, and has room",
		path, err)
}

func write(path string, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case err != nil:
		return Replace(path, 0o666, func(file *os.File) error { return fill(file) })
	case !old.Mode().IsRegular():
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	case isReadOnly(old):
		return errReadOnly
	}
	// Renaming asks only the folder's permission, so the file's is asked here.
	if err := unix.Access(path, unix.W_OK); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return Replace(target, old.Mode().Perm(), func(file *os.File) error {
		_ = file.Chmod(old.Mode().Perm()) // undoes the umask; some file systems have no permissions
		return fill(file)
	})
}

type cancellable struct {
	ctx context.Context
	out io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.out.Write(p)
}
