package scriptcmd

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
)

// testKey finds the script's test among its values.
type testKey struct{}

// Setup must be called from the Setup of testscript.Params.
func Setup(env *testscript.Env) { env.Values[testKey{}] = env.T() }

// desk is `desk [root] [manager] [sudo=free|password|denied|missing]`. It sets
// up a testrig.Desk, whose user is given the script's folder. After it,
// `exec as-user PROGRAM...` runs a program there.
func desk(ts *testscript.TestScript, negated bool, args []string) {
	const usage = "usage: desk [root] [manager] [sudo=free|password|denied|missing]"
	if negated {
		ts.Fatalf(usage)
	}
	var options testrig.DeskOptions
	for _, arg := range args {
		switch arg {
		case "root":
			options.Root = true
		case "manager":
			options.Manager = true
		case "sudo=free", "sudo=password", "sudo=denied", "sudo=missing":
			options.Sudo = testrig.Sudo(strings.TrimPrefix(arg, "sudo="))
		default:
			ts.Fatalf(usage)
		}
	}
	t := ts.Value(testKey{}).(testing.TB)
	d := testrig.NewDesk(t, options)
	d.Give(t, ts.Getenv("WORK"))
	ts.Setenv("PATH", filepath.Dir(d.Login)+":"+ts.Getenv("PATH"))
}
