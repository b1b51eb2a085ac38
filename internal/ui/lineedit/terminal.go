package lineedit

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/ui/console"
)

const (
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
	clearScreen  = "\x1b[H\x1b[2J"
)

// terminal switches a terminal between editing and its user's own mode. A
// switch fails only if the terminal has gone, which the next read finds out.
type terminal struct {
	fd       int
	original unix.Termios
	screen   *console.Stream
}

func openTerminal(in *os.File, screen *console.Stream) (*terminal, error) {
	fd := int(in.Fd())
	original, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return nil, fmt.Errorf("cannot read the terminal's settings: %w", err)
	}
	return &terminal{fd, *original, screen}, nil
}

// enterRawMode has each key sent as it is pressed. Output is processed as
// before, since a launched program may write while the prompt is up.
func (t *terminal) enterRawMode() {
	raw := t.original
	raw.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR | unix.ISTRIP | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	_ = unix.IoctlSetTermios(t.fd, unix.TCSETS, &raw)
	t.screen.Printf(markPastes)
}

func (t *terminal) restore() {
	t.screen.Printf(unmarkPastes)
	_ = unix.IoctlSetTermios(t.fd, unix.TCSETS, &t.original)
}

// startFreshLine keeps the prompt from erasing output that ended without a
// newline. A row of spaces wraps only if it did not start at the margin.
func (t *terminal) startFreshLine() {
	t.screen.Printf("%s\r", strings.Repeat(" ", t.screen.Width()))
}

func (t *terminal) clear() { t.screen.Printf(clearScreen) }

// suspend does what the terminal itself does on Ctrl-Z: it stops the job, which
// is our process group. It returns when the job is in the foreground again.
func (t *terminal) suspend() {
	t.screen.Printf("\n")
	t.restore()
	_ = unix.Kill(0, unix.SIGTSTP)
	// The stop may reach another thread first. Waiting for SIGCONT would hang
	// where there is no job control, and the kernel drops the signal.
	const untilStopped = 100 * time.Millisecond
	time.Sleep(untilStopped)
	t.enterRawMode()
}
