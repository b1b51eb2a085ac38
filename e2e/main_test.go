// Package e2e tests what a user sees, by running the built binary against the
// real kernel. Each folder of testdata holds the testscript files of one area.
package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
	"probesh/internal/testrig/scriptcmd"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// TestScripts runs every testdata/AREA/NAME.txtar as the subtest AREA/NAME.
// With PROBESH_UPDATE=1, a failing cmp rewrites the script's expected file.
func TestScripts(t *testing.T) {
	areas, err := filepath.Glob("testdata/*")
	testrig.Must(t, err)
	runScripts(t, areas, os.Getenv("PROBESH_ENGINE"))
}

// TestOnFtrace runs again, on the engine that is not the default, the areas whose
// answers depend on the engine.
func TestOnFtrace(t *testing.T) {
	t.Parallel()
	var areas []string
	for _, name := range []string{"arguments", "returns", "session", "stacks", "tracing", "verdicts"} {
		areas = append(areas, filepath.Join("testdata", name))
	}
	runScripts(t, areas, "ftrace")
}

func runScripts(t *testing.T, areas []string, engine string) {
	t.Helper()
	variables := append(scriptEnvironment(t), "PROBESH_ENGINE="+engine)
	for _, area := range areas {
		scripts, err := filepath.Glob(filepath.Join(area, "*.txtar"))
		testrig.Must(t, err)
		if len(scripts) == 0 {
			continue // a folder of sources that scripts share
		}
		t.Run(filepath.Base(area), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Files:         scripts,
				WorkdirRoot:   testrig.Dir(t), // which a desk's user can enter
				Cmds:          scriptcmd.Commands(),
				UpdateScripts: os.Getenv("PROBESH_UPDATE") != "",
				Setup: func(env *testscript.Env) error {
					scriptcmd.Setup(env)
					env.Vars = append(env.Vars, variables...)
					env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
					return os.Mkdir(env.Getenv("HOME"), 0o755)
				},
			})
		})
	}
}

// scriptEnvironment puts probesh on PATH, and lets go and rustc find their
// caches and toolchains although each script has a HOME of its own.
func scriptEnvironment(t *testing.T) []string {
	t.Helper()
	testdata, err := filepath.Abs("testdata")
	testrig.Must(t, err)
	home, err := os.UserHomeDir()
	testrig.Must(t, err)
	variables := []string{
		"PATH=" + filepath.Dir(testrig.Probesh(t)) + ":" + os.Getenv("PATH"),
		"PROBESH=" + testrig.Probesh(t), // for sudo, which has a PATH of its own
		"TESTDATA=" + testdata,
		"REPO=" + filepath.Dir(filepath.Dir(testdata)),
		"RUSTUP_HOME=" + filepath.Join(home, ".rustup"),
		"GOFLAGS=-buildvcs=false",
		"GOTOOLCHAIN=local",
	}
	if rustup := os.Getenv("RUSTUP_HOME"); rustup != "" {
		variables = append(variables, "RUSTUP_HOME="+rustup)
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		variables = append(variables, name+"="+strings.TrimSpace(testrig.Tool(t, "", "go", "env", name)))
	}
	return variables
}
