package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

// callsThenWaits calls work 10,000 times, says so, and then stays.
const callsThenWaits = `
#include <unistd.h>
__attribute__((noipa)) void work(long n) {}
int main(int argc, char **argv) {
	for (long n = 0; n < 10000; n++) work(n);
	write(2, "called\n", 7);
	if (argc > 1) pause();
}`

// startTool runs a tool on work, with a recording and a page to write, and returns once the calls have been made.
func startTool(t *testing.T, stdout *os.File, tool string, flags ...string) (*exec.Cmd, string) {
	t.Helper()
	program, dir := testrig.C(t, callsThenWaits, "-g"), testrig.Dir(t)
	args := append([]string{tool, program, "work", "--save", "run.trace", "--export", "run.csv"}, flags...)
	cmd := exec.Command(testrig.Probesh(t), append(args, "--", program, "stay")...)
	cmd.Dir, cmd.Stdout = dir, stdout
	stderr, err := cmd.StderrPipe()
	testrig.Must(t, err)
	testrig.Start(t, cmd)
	if line, _ := bufio.NewReader(stderr).ReadString('\n'); line != "called\n" {
		t.Fatalf("the run began with %q", line)
	}
	return cmd, dir
}

func wantFiles(t *testing.T, cmd *exec.Cmd, dir string, status int) {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		t.Errorf("got %v, want status %d", err, status)
	}
	if again := testrig.Run(t, "count", filepath.Join(dir, "run.trace")); !strings.Contains(again.Stdout, "10000  work") {
		t.Errorf("the recording gives %+v", again)
	}
	if rows := strings.Count(testrig.ReadFile(t, filepath.Join(dir, "run.csv")), `"work",entry`); rows != 10000 {
		t.Errorf("the export has %d calls", rows)
	}
}

func TestASignalStillGivesTheReportAndTheFiles(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			report, err := os.Create(filepath.Join(testrig.Dir(t), "report"))
			testrig.Must(t, err)
			defer report.Close()
			cmd, dir := startTool(t, report, "count", "--json")
			testrig.Must(t, cmd.Process.Signal(signal))
			wantFiles(t, cmd, dir, 128+int(signal))
			if text := testrig.ReadFile(t, report.Name()); !strings.Contains(text, `"calls":10000`) {
				t.Errorf("the report is %q", text)
			}
		})
	}
}

func TestAReaderThatLeavesOrStallsCostsNoFile(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"leaves": 141, "stalls": 143} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, stdout, err := os.Pipe()
			testrig.Must(t, err)
			defer reader.Close()
			defer stdout.Close()
			cmd, dir := startTool(t, stdout, "trace", "n") // its lines are far more than a pipe holds
			if name == "leaves" {
				testrig.Must(t, reader.Close())
			} else {
				testrig.Must(t, cmd.Process.Signal(syscall.SIGTERM))
			}
			wantFiles(t, cmd, dir, status)
		})
	}
}

func TestOneFailedFileDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	program, page := testrig.C(t, callsThenWaits, "-g"), filepath.Join(testrig.Dir(t), "run.folded")
	got := testrig.Run(t, "count", program, "work", "--save", "/dev/full", "--export", page, "--", program)
	if got.Status != 1 || !strings.Contains(got.Stderr, "no space left") || !strings.Contains(got.Stdout, "10000  work") {
		t.Errorf("got %+v", got)
	}
	if text, err := os.ReadFile(page); !bytes.Equal(text, []byte("work 10000\n")) {
		t.Errorf("the export is %q, %v", text, err)
	}
}
