package scriptcmd

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
)

// device is `device [manager]`. It sets up a desk that
// takes ssh, as $DEVICE through $PROBESH_SSH. $DEVICE_HOME is its user's home, and
// $DEVICE_ONLY a folder of theirs that exists only there.
func device(ts *testscript.TestScript, negated bool, args []string) {
	options := testrig.DeskOptions{Manager: slices.Equal(args, []string{"manager"})}
	if negated || len(args) > 0 && !options.Manager {
		ts.Fatalf("usage: device [manager]")
	}
	t := ts.Value(testKey{}).(testing.TB)
	d := testrig.NewDevice(t, testrig.NewDesk(t, options))
	d.Give(t, ts.Getenv("WORK"))
	ts.Setenv("PATH", filepath.Dir(d.Login)+":"+ts.Getenv("PATH"))
	ts.Setenv("PROBESH_SSH", d.SSH)
	ts.Setenv("DEVICE", testrig.DeviceHost)
	ts.Setenv("DEVICE_HOME", d.Home)
	ts.Setenv("DEVICE_ONLY", "/run/user/"+strconv.Itoa(testrig.UserID))
}
