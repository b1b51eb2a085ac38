package testrig

import (
	"errors"
	"os/exec"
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

// Finish runs a command to its end. Only a failure to start it fails the test.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
