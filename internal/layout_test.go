package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// folders lists the folders of internal, lowest first. Each may import only
// from itself and from those before it.
var folders = []string{
	"base", "ui", "kernel", "binary", "probe", "trace", "keeper", "target", "engine", "session", "testrig",
}

func folderOf(path string) string {
	folder, _, _ := strings.Cut(path, "/")
	return folder
}

// imports maps each Go file under internal, tests aside, to the paths that it imports.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		isSource := strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go")
		if err != nil || !isSource || strings.Contains(path, "/testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		all[path] = nil
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			all[path] = append(all[path], imported)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	for file, paths := range imports(t) {
		level := slices.Index(folders, folderOf(file))
		if level < 0 {
			t.Errorf("%s is in no folder of the map; see docs/architecture.md", file)
		}
		for _, path := range paths {
			inside, ours := strings.CutPrefix(path, "probesh/internal/")
			if ours && slices.Index(folders, folderOf(inside)) > level {
				t.Errorf("%s imports %s, which lies above it", file, path)
			}
		}
	}
}

func TestTheMapHasALineForEachPackage(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for file := range imports(t) {
		if folder := filepath.Dir(file); !strings.Contains(string(page), "| `"+folder+"` |") {
			t.Errorf("docs/architecture.md has no line for %s", folder)
		}
	}
}
