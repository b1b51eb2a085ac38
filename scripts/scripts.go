// Package scripts holds the bundled tools, and finds a script or a module by
// name: among them, on $PROBESH_PATH, or beside the file that loads it.
package scripts

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
)

// The commands are at the top, and the modules that they share are in lib/.
//
//go:embed *.star lib/*.star
var bundled embed.FS

const (
	// Extension ends the name of every script and module.
	Extension = ".star"
	// PathVariable names the folders that hold the user's own, parted by colons.
	PathVariable = "PROBESH_PATH"
)

// ErrNotFound marks the error for a name that no script has.
var ErrNotFound = errors.New("there is no script")

// Find returns the bundled script of that name, or else one from $PROBESH_PATH.
func Find(name string) (Source, error) {
	file := strings.TrimSuffix(name, Extension) + Extension
	source, err := first(append([]opener{openBundled}, onPath()...), file)
	if errors.Is(err, fs.ErrNotExist) {
		var names []string
		for _, command := range Commands() {
			names = append(names, command.Command())
		}
		return source, fmt.Errorf("%w named %q%s",
			ErrNotFound, name, cmp.Or(suggest.Hint(name, names), "; probesh --help lists them"))
	}
	return source, err
}

// Load returns the module that from names in a load statement. It looks beside
// from, then on $PROBESH_PATH, then among the bundled modules.
func Load(from Source, name string) (Source, error) {
	if filepath.IsAbs(name) {
		return Read(name)
	}
	beside := inFolder(filepath.Dir(from.realPath()))
	if from.Bundled {
		beside = func(name string) (Source, error) { return openBundled(filepath.Join(filepath.Dir(from.Name), name)) }
	}
	places := slices.Concat([]opener{beside}, onPath(), []opener{openBundled})
	if from.Bundled { // A user's module of the same name must not change a bundled tool.
		places = []opener{beside, openBundled}
	}
	source, err := first(places, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return source, err
	}
	if _, err := first(places, name+Extension); err == nil {
		return source, fmt.Errorf("a module's name includes its extension; write %q", name+Extension)
	}
	return source, fmt.Errorf("there is no such file beside the script, on $%s or among the bundled modules", PathVariable)
}

// Commands returns the scripts that can be run by name: the bundled ones, and
// then those on $PROBESH_PATH. A file whose name starts with _ is not one.
func Commands() []Source {
	var commands []Source
	add := func(folder fs.FS, open opener) {
		names, _ := fs.Glob(folder, "[^_.]*"+Extension) // The pattern is well formed.
		for _, name := range names {
			source, err := open(name)
			taken := slices.ContainsFunc(commands, func(s Source) bool { return s.Command() == source.Command() })
			if err == nil && !taken {
				commands = append(commands, source)
			}
		}
	}
	add(bundled, openBundled)
	for _, folder := range pathFolders() {
		add(os.DirFS(folder), inFolder(folder))
	}
	return commands
}

// opener reads a file from one of the places that may hold it.
type opener func(name string) (Source, error)

func first(places []opener, name string) (Source, error) {
	for _, open := range places {
		if source, err := open(name); !errors.Is(err, fs.ErrNotExist) {
			return source, err
		}
	}
	return Source{}, fs.ErrNotExist
}

func openBundled(name string) (Source, error) {
	name = filepath.Clean(name)
	text, err := bundled.ReadFile(name)
	if err != nil {
		return Source{}, fs.ErrNotExist
	}
	return Source{Name: name, Text: string(text), Bundled: true}, nil
}

func inFolder(folder string) opener {
	return func(name string) (Source, error) { return Read(filepath.Join(folder, name)) }
}

func onPath() []opener {
	var places []opener
	for _, folder := range pathFolders() {
		places = append(places, inFolder(folder))
	}
	return places
}

func pathFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv(PathVariable)), func(folder string) bool {
		info, err := os.Stat(folder)
		return err != nil || !info.IsDir()
	})
}
