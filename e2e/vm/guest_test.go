//go:build vm

package vm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig/scriptcmd"
)

// TestInGuest is what the guest's init runs.
func TestInGuest(t *testing.T) {
	exact, _ := filepath.Glob("/suite/*.txtar")
	timed, _ := filepath.Glob("/suite/timed/*.txtar")
	if len(exact)+len(timed) == 0 {
		return
	}
	var machine sync.RWMutex
	setup := func(env *testscript.Env) error {
		script := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
		// Other scripts would notice the CPU that suspend takes offline, and would bend a timed one's times.
		turn := machine.RLocker()
		if script == "suspend" || slices.Contains(timed, "/suite/timed/"+script+".txtar") {
			turn = &machine
		}
		turn.Lock()
		env.Defer(turn.Unlock)
		for _, name := range []string{"PROBESH_ENGINE", "ENGINE"} {
			env.Setenv(name, os.Getenv(name))
		}
		env.Setenv("BUILT", "/built/"+script)
		return nil
	}
	// [bpf] and [ftrace] name the engine in use, and [newest] Debian's newest kernel.
	condition := func(name string) (bool, error) {
		return name == os.Getenv("ENGINE") || name == os.Getenv("KERNEL"), nil
	}
	scripts := slices.Concat(exact, timed)
	testscript.Run(t, testscript.Params{Files: scripts, Cmds: scriptcmd.Commands(), Setup: setup, Condition: condition})
}
