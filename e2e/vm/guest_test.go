//go:build vm

package vm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig/scriptcmd"
)

// TestInGuest and TestInGuestAlone are what the guest's init runs.
func TestInGuest(t *testing.T) {
	scripts, _ := filepath.Glob("/suite/*.txtar")
	runInGuest(t, slices.DeleteFunc(scripts, runsAlone))
}

func TestInGuestAlone(t *testing.T) {
	scripts, _ := filepath.Glob("/suite/*.txtar")
	runInGuest(t, slices.DeleteFunc(scripts, func(script string) bool { return !runsAlone(script) }))
}

// runsAlone says whether a script takes a CPU offline, which other scripts would notice.
func runsAlone(script string) bool { return nameOf(script) == "suspend" }

func runInGuest(t *testing.T, scripts []string) {
	if len(scripts) == 0 {
		return
	}
	setup := func(env *testscript.Env) error {
		for _, name := range []string{"PROBESH_ENGINE", "ENGINE"} {
			env.Setenv(name, os.Getenv(name))
		}
		env.Setenv("BUILT", "/built/"+strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"))
		return nil
	}
	// [bpf] and [ftrace] name the engine in use, and [newest] Debian's newest kernel.
	condition := func(name string) (bool, error) {
		return name == os.Getenv("ENGINE") || name == os.Getenv("KERNEL"), nil
	}
	testscript.Run(t, testscript.Params{Files: scripts, Cmds: scriptcmd.Commands(), Setup: setup, Condition: condition})
}
