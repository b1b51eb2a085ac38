package testrig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Fixture is a program or library that a test compiles from source.
type Fixture struct {
	// Compiler is "gcc" if empty. "go", "rustc" and whatever takes gcc's
	// command line (g++, clang, aarch64-linux-gnu-gcc, musl-gcc) are understood.
	Compiler string
	// Flags follow the sources, so -l works as expected.
	Flags []string
	// Sources maps file names to their text. Headers, linker scripts and the
	// like are written beside the others, but not named to the compiler.
	Sources map[string]string
	// Files are copied beside Sources, under their base names.
	Files []string
	// Output is the name of the result, "prog" if empty.
	Output string
	// Env adds to the compiler's environment, as in "GOARCH=arm64".
	Env []string
}

// builds maps a build's description to the func that makes it once.
var builds sync.Map

// Compile builds a fixture and returns its path, in a folder that also holds
// the sources. Equal fixtures are built once, so a test must copy the result
// before it changes it.
func Compile(t testing.TB, f Fixture) string {
	t.Helper()
	return buildOnce(t, fmt.Sprintf("%q", f), f.build)
}

// C compiles one C source text with gcc.
func C(t testing.TB, source string, flags ...string) string {
	t.Helper()
	return Compile(t, Fixture{Sources: map[string]string{"main.c": source}, Flags: flags})
}

// Probesh returns the path of a static probesh, built from this checkout.
func Probesh(t testing.TB) string {
	t.Helper()
	return GoProgram(t, "probesh/cmd/probesh")
}

// GoProgram builds a main package of this module, without cgo.
func GoProgram(t testing.TB, pkg string, env ...string) string {
	t.Helper()
	return buildOnce(t, fmt.Sprintf("%q %q", pkg, env), func(dir string) (string, error) {
		path := filepath.Join(dir, filepath.Base(pkg))
		_, err := output("", append([]string{"CGO_ENABLED=0"}, env...), "go", "build", "-buildvcs=false", "-o", path, pkg)
		return path, err
	})
}

func buildOnce(t testing.TB, key string, build func(dir string) (string, error)) string {
	t.Helper()
	once, _ := builds.LoadOrStore(key, sync.OnceValues(func() (string, error) {
		dir, err := newDir()
		if err != nil {
			return "", err
		}
		return build(dir)
	}))
	path, err := once.(func() (string, error))()
	Must(t, err)
	return path
}

func (f Fixture) build(dir string) (string, error) {
	units, err := f.writeSources(dir)
	if err != nil {
		return "", err
	}
	name := cmp.Or(f.Output, "prog")
	argv := slices.Concat([]string{cmp.Or(f.Compiler, "gcc"), "-o", name}, units, f.Flags)
	if f.Compiler == "go" {
		argv = slices.Concat([]string{"go", "build", "-o", name}, f.Flags, units)
	}
	_, err = output(dir, f.Env, argv...)
	return filepath.Join(dir, name), err
}

// writeSources returns the names of the files that the compiler is given.
func (f Fixture) writeSources(dir string) ([]string, error) {
	sources := map[string]string{}
	maps.Copy(sources, f.Sources)
	for _, path := range f.Files {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources[filepath.Base(path)] = string(text)
	}
	var units []string
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(sources[name]), 0o644); err != nil {
			return nil, err
		}
		switch filepath.Ext(name) {
		case ".c", ".cc", ".cpp", ".s", ".S", ".go", ".rs":
			units = append(units, name)
		}
	}
	return units, nil
}

// Tool runs a program that must succeed, such as objcopy or dwz, in dir, and
// returns its standard output.
func Tool(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	out, err := output(dir, nil, argv...)
	Must(t, err)
	return out
}

func output(dir string, env []string, argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), err, out, stderr.String())
	}
	return string(out), nil
}
