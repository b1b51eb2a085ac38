package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

// StartKeeper starts a keeper. If sudo wants a password, it is asked for once where
// a person can type it, and is otherwise an error.
func (Machine) StartKeeper(ctx context.Context) (client.Conn, error) {
	if os.Geteuid() == 0 {
		cmd := exec.Command("/proc/self/exe", wire.KeeperArg)
		cmd.Args[0] = os.Args[0]
		c, err := Spawn(cmd)
		if err != nil {
			return nil, fmt.Errorf("cannot start the keeper: %w", err)
		}
		return c, nil
	}
	sudo, err := exec.LookPath("sudo")
	if err != nil {
		return nil, errors.New("probes need root, and there is no sudo on PATH; install sudo, or run probesh as root")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find probesh's own file, to run it through sudo: %w", err)
	}
	viaSudo := func() (client.Conn, error) { return Spawn(exec.Command(sudo, "-n", "--", self, wire.KeeperArg)) }
	c, err := viaSudo()
	if err == nil {
		return c, nil
	}
	if !hasTerminal() {
		return nil, fmt.Errorf("probes need root, and sudo did not give it (%w); "+
			"run probesh on a terminal, where sudo can ask for a password, or as root, or with passwordless sudo", err)
	}
	if err := askPassword(ctx, sudo); err != nil {
		return nil, err
	}
	c, err = viaSudo()
	if err != nil {
		return nil, fmt.Errorf("probes need root, and sudo took the password but did not give it (%w); "+
			"it may be set never to remember one, so run `sudo probesh`", err)
	}
	return c, nil
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = tty.Close()
	return term.IsTerminal(unix.Stdin) || term.IsTerminal(unix.Stderr)
}

// askPassword lets sudo ask in the foreground, and remember the answer for this
// terminal. The keeper itself runs in the background, where it could not ask.
func askPassword(ctx context.Context, sudo string) error {
	cmd := exec.CommandContext(ctx, sudo, "-v", "-p", "[sudo] probesh needs root to set probes; password for %p: ")
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) } // so that it restores the echo
	if cmd.Run() == nil {
		return nil
	}
	select { // a Ctrl-C that ended sudo is still on its way to us
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(200 * time.Millisecond):
		return errors.New("probes need root, and sudo did not give it; " +
			"check the password, and that this user may use sudo")
	}
}
