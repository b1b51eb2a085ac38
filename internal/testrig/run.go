package testrig

import (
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
