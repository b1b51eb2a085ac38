package testrig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const atDeskVariable = "TESTRIG_AT_DESK"

// AtDesk moves a test to a desk. It runs the test again there, as the desk's
// user and under any wrapper such as sudo, and returns false once that passed.
// In the second run it returns true.
func AtDesk(t *testing.T, options DeskOptions, wrapper ...string) bool {
	t.Helper()
	if os.Getenv(atDeskVariable) != "" {
		return true
	}
	d := NewDesk(t, options)
	self, err := os.Executable()
	Must(t, err)
	// go test keeps its binaries where only their owner can look.
	binary := filepath.Join(d.dir, "test")
	Tool(t, "", "install", self, binary)
	only := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	result := Finish(t, d.Command(append(wrapper, "env", atDeskVariable+"=1", binary, "-test.v", "-test.run", only)...))
	if result.Status != 0 || !strings.Contains(result.Stdout, "--- PASS: "+t.Name()+" ") {
		t.Errorf("at the desk:\n%s%s", result.Stdout, result.Stderr)
	}
	return false
}
