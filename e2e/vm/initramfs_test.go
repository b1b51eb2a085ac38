//go:build vm

package vm

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"probesh/internal/testrig"
)

// crossTool runs a command in dir, with the guest's compilers in its environment.
func (m machine) crossTool(t *testing.T, dir string, command ...string) {
	shared, err := filepath.Abs("../testdata")
	testrig.Must(t, err)
	env := []string{
		"env", "CGO_ENABLED=0", "GOARCH=" + m.arch, "TESTDATA=" + shared,
		"CC=" + m.triplet + "-gcc", "CXX=" + m.triplet + "-g++", "OBJCOPY=" + m.triplet + "-objcopy",
	}
	testrig.Tool(t, dir, append(env, command...)...)
}

// initramfs packs probesh, the scripts and their programs, and returns the image.
func (m machine) initramfs(t *testing.T, scripts []string) string {
	root, image := t.TempDir(), filepath.Join(t.TempDir(), "initramfs")
	for _, folder := range []string{"suite", "suite/timed", "fixtures"} {
		testrig.Must(t, os.Mkdir(filepath.Join(root, folder), 0o755))
	}
	needsFixtures := false
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		testrig.Must(t, err)
		testrig.Must(t, os.WriteFile(filepath.Join(root, "suite", strings.TrimPrefix(script, "testdata")), text, 0o644))
		m.buildOwnPrograms(t, txtar.Parse(text), filepath.Join(root, "built", nameOf(script)))
		needsFixtures = needsFixtures || bytes.Contains(text, []byte("/fixtures"))
	}
	if needsFixtures {
		m.crossTool(t, "testdata", "sh", "build.sh", filepath.Join(root, "fixtures"))
	}
	probesh := testrig.GoProgram(t, "probesh/cmd/probesh", "GOARCH="+m.arch)
	m.crossTool(t, "", "go", "test", "-c", "-vet=off", "-tags=vm", "-ldflags=-s", "-o", filepath.Join(root, "vm.test"))
	m.crossTool(t, "", "sh", "initramfs.sh", root, m.path(t, "busybox"), probesh, image)
	return image
}

// buildOwnPrograms unpacks a script's files into dir and runs its build.sh, if it has one.
func (m machine) buildOwnPrograms(t *testing.T, script *txtar.Archive, dir string) {
	if slices.ContainsFunc(script.Files, func(f txtar.File) bool { return f.Name == "build.sh" }) {
		testrig.Must(t, os.MkdirAll(dir, 0o755))
		testrig.Must(t, txtar.Write(script, dir))
		m.crossTool(t, dir, "sh", "-eu", "build.sh")
	}
}
