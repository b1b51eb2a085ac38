package testrig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	// Status is the exit status, or -1 after a signal.
	Status int
}

// Run runs probesh with the given arguments, to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, exec.Command(Probesh(t), args...))
}

// Start starts a command, and kills it if it outlasts Lifetime or the test, so
// that nothing can wait for it, or read from it, for ever.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	cmd.WaitDelay = Patience // for pipes that its descendants hold
	Must(t, cmd.Start())
	ctx, cancel := context.WithTimeout(context.Background(), Lifetime)
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	t.Cleanup(cancel)
}

// Finish runs a command to its end. Its status does not fail the test.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Start(t, cmd)
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Proc returns the text of a file in a process's /proc folder.
func Proc(t testing.TB, pid int, name string) string {
	t.Helper()
	return ReadFile(t, filepath.Join("/proc", strconv.Itoa(pid), name))
}

// ReadFile returns the text of a file that must exist.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}
