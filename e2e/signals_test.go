package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"probesh/internal/testrig"
)

// startStuck runs code after a line on standard error, and waits for that line.
func startStuck(t *testing.T, code string, stdout io.Writer) (cmd *exec.Cmd, stderr *bufio.Reader) {
	t.Helper()
	cmd = exec.Command(testrig.Probesh(t), "-c", "eprint('ready')\n"+code)
	cmd.Stdout = stdout
	pipe, err := cmd.StderrPipe()
	testrig.Must(t, err)
	testrig.Start(t, cmd)
	stderr = bufio.NewReader(pipe)
	if line, _ := stderr.ReadString('\n'); line != "ready\n" {
		t.Fatalf("the script began with %q", line)
	}
	return cmd, stderr
}

// wantQuietExit checks that probesh ends by itself, and not by a signal.
func wantQuietExit(t *testing.T, cmd *exec.Cmd, stderr io.Reader, status int) {
	t.Helper()
	said, _ := io.ReadAll(stderr)
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != status || len(said) > 0 {
		t.Errorf("got %v and %q; want status %d and no message", err, said, status)
	}
}

func TestSignalsStopAStuckScript(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		code   string
		signal syscall.Signal
		status int
	}{
		"loop":           {"while True: pass", syscall.SIGINT, 130},
		"sleep":          {"sleep(1000)", syscall.SIGINT, 130},
		"catch":          {"while True: catch(sleep, 1000)", syscall.SIGINT, 130},
		"long builtin":   {"max(range(1 << 60))", syscall.SIGTERM, 143},
		"blocked output": {"while True: print('x' * 1000)", syscall.SIGTERM, 143},
		"hangup":         {"while True: pass", syscall.SIGHUP, 129},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unread, stdout, err := os.Pipe()
			testrig.Must(t, err)
			defer unread.Close()
			defer stdout.Close()
			cmd, stderr := startStuck(t, c.code, stdout)
			testrig.Must(t, cmd.Process.Signal(c.signal))
			wantQuietExit(t, cmd, stderr, c.status)
		})
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	reader, stdout, err := os.Pipe()
	testrig.Must(t, err)
	defer stdout.Close()
	cmd, stderr := startStuck(t, "while True: print('line')", stdout)
	reader.Close()
	wantQuietExit(t, cmd, stderr, 141)
}

func TestFullDiskIsAnError(t *testing.T) {
	t.Parallel()
	for _, arguments := range []string{"-c 'print(1)'", "--help"} {
		got := testrig.Finish(t, exec.Command("sh", "-c", `"$0" `+arguments+" >/dev/full", testrig.Probesh(t)))
		if got.Status != 1 || !strings.Contains(got.Stderr, "cannot write the results") {
			t.Errorf("%s: got %+v", arguments, got)
		}
	}
}

func TestResultsAreFlushedBeforeAWait(t *testing.T) {
	t.Parallel()
	reader, stdout, err := os.Pipe()
	testrig.Must(t, err)
	defer reader.Close()
	defer stdout.Close()
	cmd, stderr := startStuck(t, "print('early'); sleep(1000)", stdout)
	if line, _ := bufio.NewReader(reader).ReadString('\n'); line != "early\n" {
		t.Errorf("got %q", line)
	}
	testrig.Must(t, cmd.Process.Signal(syscall.SIGINT))
	wantQuietExit(t, cmd, stderr, 130)
}
