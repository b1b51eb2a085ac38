package atomicfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileChangesWhollyOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Symlink("file", link)); err != nil {
		t.Fatal(err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx     context.Context
		failure error
		want    string
	}{{t.Context(), io.ErrShortWrite, "old"}, {cancelled, nil, "old"}, {t.Context(), nil, "new"}} {
		err := Write(c.ctx, link, func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			return c.failure
		})
		got, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		entries, _ := os.ReadDir(dir)
		if (err == nil) != (c.want == "new") || string(got) != c.want || info.Mode() != 0o600 || len(entries) != 2 {
			t.Errorf("error %v; it holds %q, want %q; mode %v; the folder has %v", err, got, c.want, info.Mode(), entries)
		}
	}
}

func TestErrorsNameTheFileAskedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	err := Write(t.Context(), path, func(io.Writer) error { return nil })
	if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": no such file or directory;") {
		t.Errorf("got %v", err)
	}
}

func TestAFileHasNoNameUntilItIsWhole(t *testing.T) {
	dir := t.TempDir()
	err := Replace(filepath.Join(dir, "file"), 0o600, func(file *os.File) error {
		_, _ = file.WriteString("part")
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("a writer that is killed here leaves %v", entries)
		}
		if got, err := os.ReadFile(file.Name()); string(got) != "part" {
			t.Errorf("by its name, it reads as %q, %v", got, err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheNextWriterRemovesOnlyAbandonedParts(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".probesh-0123456789abcdef", ".probesh-notes"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("part"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	err := replaceByName(filepath.Join(dir, "first"), 0o600, func(file *os.File) error {
		_, _ = file.WriteString("still being written")
		return replaceByName(filepath.Join(dir, "second"), 0o600, func(*os.File) error { return nil })
	})
	left, _ := fs.Glob(os.DirFS(dir), "*")
	if got := strings.Join(left, " "); err != nil || got != ".probesh-notes first second" {
		t.Errorf("error %v; the folder has %s", err, got)
	}
}
