package builtins

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"
)

func makeFolderBuiltin() Def {
	return Def{Name: "make_folder", Fn: makeFolder, Help: Help{
		Params:  "path",
		Doc:     "Makes a folder to save into, with those above it, unless it is there already.",
		Example: `make_folder("runs/before")`,
	}}
}

func listFilesBuiltin() Def {
	return Def{Name: "list_files", Fn: listFiles, Help: Help{
		Params:  "path",
		Doc:     "Lists the paths of the files in a folder, in order, but for hidden ones. A file lists itself.",
		Example: `[load_trace(path) for path in list_files("runs/before")]`,
	}}
}

func makeFolder(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("%w; name a folder in a place that is yours to write to", err)
	}
	return starlark.None, nil
}

func listFiles(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return stringList([]string{path}), nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file or a folder that you can read", err)
	}
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return stringList(files), nil
}
