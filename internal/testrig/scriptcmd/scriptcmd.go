// Package scriptcmd holds the commands that our testscript files have beyond
// the standard ones, on this machine and in a virtual one.
package scriptcmd

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"probesh/internal/testrig"
)

// Commands returns the table for testscript.Params.
func Commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"exits":   exits,
		"await":   await,
		"desk":    desk,
		"device":  device,
		"release": release,
	}
}

// release is `release COMMIT`: it builds a released probesh, as $RELEASE/probesh.
func release(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: release COMMIT")
	}
	ts.Setenv("RELEASE", testrig.Release(ts.Value(testKey{}).(testing.TB), args[0]))
}

// exits is `exits STATUS PROGRAM [ARG...]`: like exec, but for one exact status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARG...]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status is %d, not %d", got, want)
	}
}

// await is `await FILE [REGEXP]`: it waits until a background program has made
// the file, and has written a match into it.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 1 || len(args) > 2 {
		ts.Fatalf("usage: await FILE [REGEXP]")
	}
	pattern := ""
	if len(args) == 2 {
		pattern = args[1]
	}
	wanted, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	var text []byte
	if !testrig.Eventually(func() bool {
		text, err = os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && wanted.Match(text)
	}) {
		ts.Check(err)
		ts.Fatalf("%s never matched %#q; it holds:\n%s", args[0], pattern, text)
	}
}
