package rolling

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheOldestMakeWayAndNoOtherFileIsTouched(t *testing.T) {
	folder := Folder{Path: filepath.Join(t.TempDir(), "new"), Pattern: "?.log", Limit: 25}
	add := func(name string, size int) error {
		_, err := folder.Add(t.Context(), name, func(out io.Writer) error {
			_, err := out.Write(make([]byte, size))
			return err
		})
		return err
	}
	for _, name := range []string{"theirs.txt", "1.log", "2.log", "3.log"} {
		if err := add(name, 10); err != nil {
			t.Fatal(err)
		}
	}
	if err := add("4.log", 26); err == nil {
		t.Error("a file beyond the limit was taken")
	}
	left, _ := fs.Glob(os.DirFS(folder.Path), "*")
	if !slices.Equal(left, []string{"2.log", "3.log", "theirs.txt"}) {
		t.Errorf("it left %q", left)
	}
}
