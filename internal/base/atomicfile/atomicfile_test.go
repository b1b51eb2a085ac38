package atomicfile

import (
	"context"
	"errors"
	"io"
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
