//go:build install

// Package install checks what `make dist` built, and `go install`, as a user
// gets them: with no checkout in reach.
package install

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestInstall(t *testing.T) {
	repo, err := filepath.Abs("../..")
	testrig.Must(t, err)
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "REPO="+repo, "ARCH="+runtime.GOARCH, "HOME="+os.Getenv("HOME"), "CGO_ENABLED=0")
		for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
			env.Setenv(name, strings.TrimSpace(testrig.Tool(t, "", "go", "env", name)))
		}
		return nil
	}})
}
