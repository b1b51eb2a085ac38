package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"probesh/internal/ui/console"
)

// askPassword shows the prompt of a host's sudo or doas on this machine's
// terminal, and returns what is typed, which is not shown.
func askPassword(ctx context.Context, host, prompt string) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	noTerminal := fmt.Errorf("probes need root, and %s wants a password for that; run probesh on a terminal, "+
		"where it can be typed, or log in as root, or allow sudo or doas there without one", host)
	// Without blocking, a read can be given a deadline.
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, noTerminal
	}
	tty := os.NewFile(uintptr(fd), "/dev/tty")
	defer tty.Close()
	if !term.IsTerminal(unix.Stdin) && !term.IsTerminal(unix.Stderr) {
		return nil, noTerminal
	}
	restore, err := hideTyping(fd)
	if err != nil {
		return nil, noTerminal
	}
	defer restore()

	const longest = 200
	fmt.Fprintf(tty, "%s: %s ", console.Escape(host), console.Truncate(console.Escape(prompt), longest))
	defer fmt.Fprintln(tty)
	defer context.AfterFunc(ctx, func() { _ = tty.SetReadDeadline(time.Now()) })()
	line := make([]byte, 4096) // a terminal gives one line to a read, and holds no longer one
	n, err := tty.Read(line)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("probes need root, and no password was given for %s", host)
	}
	return bytes.TrimSuffix(line[:n], []byte("\n")), err
}

func hideTyping(tty int) (restore func(), err error) {
	before, err := unix.IoctlGetTermios(tty, unix.TCGETS)
	if err != nil {
		return nil, err
	}
	hidden := *before
	hidden.Lflag = hidden.Lflag&^unix.ECHO | unix.ICANON | unix.ISIG
	hidden.Iflag |= unix.ICRNL
	restore = func() { _ = unix.IoctlSetTermios(tty, unix.TCSETS, before) }
	return restore, unix.IoctlSetTermios(tty, unix.TCSETS, &hidden)
}
