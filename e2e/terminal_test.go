package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"probesh/internal/testrig"
)

// terminal is a program on a real pseudo-terminal of 80 columns.
type terminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	master   *os.File
	slave    *os.File
	original unix.Termios

	mu     sync.Mutex
	output []byte
	seen   int // how much of the text expect has passed
}

// startTerminal runs argv in dir, which also holds its history, with probesh on PATH.
func startTerminal(t *testing.T, dir string, argv ...string) *terminal {
	t.Helper()
	master, slave, err := pty.Open()
	testrig.Must(t, err)
	testrig.Must(t, pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}))
	term := &terminal{t: t, master: master, slave: slave}
	term.original = term.mode()
	path := strings.TrimSuffix(testrig.Probesh(t), "/probesh") + ":" + os.Getenv("PATH")
	settings := []string{"-u", "NO_COLOR", "TERM=xterm", "PATH=" + path, "XDG_STATE_HOME=" + dir}
	term.cmd = exec.Command("env", append(settings, argv...)...)
	term.cmd.Dir, term.cmd.Stdin, term.cmd.Stdout, term.cmd.Stderr = dir, slave, slave, slave
	term.cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true, Setctty: true}
	testrig.Start(t, term.cmd)
	t.Cleanup(func() {
		_ = term.cmd.Process.Signal(unix.SIGHUP) // It has usually ended already.
		_ = term.cmd.Wait()
		slave.Close()
		master.Close()
	})
	go term.record()
	return term
}

// startPrompt opens the prompt in a new folder, and waits for it.
func startPrompt(t *testing.T) *terminal {
	t.Helper()
	term := startTerminal(t, t.TempDir(), "probesh")
	term.expect(idlePrompt)
	return term
}

func (term *terminal) record() {
	chunk := make([]byte, 4096)
	for {
		n, err := term.master.Read(chunk)
		if err != nil {
			return
		}
		term.mu.Lock()
		term.output = append(term.output, chunk[:n]...)
		term.mu.Unlock()
	}
}

func (term *terminal) raw() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.output)
}

// text is the output without escape sequences, and with each redrawing of a
// line on a line of its own.
func (term *terminal) text() string {
	text := regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]?)?| ?\x08`).ReplaceAllString(term.raw(), "")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func (term *terminal) unseen() string {
	text := term.text()
	return text[min(term.seen, len(text)):]
}

func (term *terminal) send(keys string) {
	term.t.Helper()
	_, err := term.master.WriteString(keys)
	testrig.Must(term.t, err)
}

// expect waits for each pattern in turn, in the output after the last match.
func (term *terminal) expect(patterns ...string) {
	term.t.Helper()
	for _, pattern := range patterns {
		wanted := regexp.MustCompile("(?m)" + pattern)
		var match []int
		if !testrig.Eventually(func() bool {
			match = wanted.FindStringIndex(term.unseen())
			return match != nil
		}) {
			term.t.Fatalf("%#q never appeared in:\n%s", pattern, term.unseen())
		}
		term.seen += match[1]
	}
}

// enter types a line, and waits for the patterns and then for the next prompt.
func (term *terminal) enter(keys string, patterns ...string) {
	term.t.Helper()
	term.send(keys + "\r")
	term.expect(patterns...)
	// Only a new prompt comes after a row of spaces; a redrawn one does not.
	term.expect(` {80}\n+(probesh \[.*?\]>| +\.\.\.) `)
}

func (term *terminal) mode() unix.Termios {
	term.t.Helper()
	mode, err := unix.IoctlGetTermios(int(term.slave.Fd()), unix.TCGETS)
	testrig.Must(term.t, err)
	return *mode
}

// wantExit waits for the program to end, leaving the terminal as it found it.
func (term *terminal) wantExit(status int) {
	term.t.Helper()
	err := term.cmd.Wait()
	if term.cmd.ProcessState.ExitCode() != status {
		term.t.Errorf("got %v, want status %d, after:\n%s", err, status, term.text())
	}
	// The slave is hung up with its session, but the master shows the same mode.
	term.slave = term.master
	if term.mode() != term.original {
		term.t.Errorf("the terminal's mode is %+v, and was %+v", term.mode(), term.original)
	}
	testrig.Await(term.t, "pastes to be unmarked", func() bool {
		return strings.Count(term.raw(), "\x1b[?2004h") == strings.Count(term.raw(), "\x1b[?2004l")
	})
}
