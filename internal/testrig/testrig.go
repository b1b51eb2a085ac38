// Package testrig gives tests real things to work on: the probesh binary,
// programs compiled from source, unprivileged users and a systemd user manager.
//
// A package that uses it hands over its TestMain:
//
//	func TestMain(m *testing.M) { testrig.Main(m) }
package testrig

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// scratch holds what is built once and shared by a package's tests.
var scratch string

// Main runs a package's tests in a predictable environment, and removes what
// the rig built for them.
func Main(m interface{ Run() int }) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, "testrig:", err)
		os.Exit(1)
	}
	if seed := flag.Lookup("rapid.seed"); seed != nil {
		_ = seed.Value.Set("1") // property tests are repeatable; -rapid.seed=0 tries new cases
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func prepare() (err error) {
	// Under nohup, or in the background of a script, these come ignored, and the
	// tests' commands would inherit that. They do not inherit a handler.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	if err := scrubEnvironment(); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "probesh-test-"); err != nil {
		return err
	}
	return os.Chmod(scratch, 0o755)
}

// scrubEnvironment removes what would change probesh's behaviour: under `sudo
// make test` it would become the invoking user, and with a debuginfod server
// named it would use the network.
func scrubEnvironment() error {
	if os.Getenv(atDeskVariable) != "" {
		return nil // it was scrubbed outside, and the rest is the test's doing
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		isSetting := slices.Contains([]string{"PROBESH_PATH", "PROBESH_DEBUG_PATH", "PROBESH_HOST", "PROBESH_SSH"}, name)
		if strings.HasPrefix(name, "SUDO_") || name == "DOAS_USER" ||
			strings.HasPrefix(name, "DEBUGINFOD_") || isSetting {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	// rustup installs outside the usual PATH.
	home, _ := os.UserHomeDir()
	return os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin:"+filepath.Join(home, ".cargo", "bin"))
}

// Dir returns a new folder that lasts until the package's tests end. Unlike
// t.TempDir, it can be read by every user.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := newDir()
	Must(t, err)
	return dir
}

func newDir() (string, error) {
	if scratch == "" {
		return "", errors.New("the rig is not set up; add func TestMain(m *testing.M) { testrig.Main(m) }")
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Must ends the test if a step of its set-up failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Patience bounds every wait for something that must happen. It only turns a
// hang into a failure, so it is long enough for a heavily loaded machine.
const Patience = time.Minute

// Lifetime bounds a command in the same way. It is longer, so that a wait that
// can say what it was waiting for gives up first.
const Lifetime = 3 * Patience

// Await polls until done reports true, and ends the test if it never does.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !Eventually(done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// Eventually polls done for as long as Patience, and tells whether it came true.
func Eventually(done func() bool) bool {
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
