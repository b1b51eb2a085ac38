package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = tty.Close()
	return term.IsTerminal(unix.Stdin) || term.IsTerminal(unix.Stderr)
}

// spawnAsking starts the keeper through a helper that wants a password.
//
// The keeper runs in the background, where it could not ask. The real sudo can ask
// beforehand, and remembers the answer. doas cannot, so it is lent the terminal.
func (h helper) spawnAsking(ctx context.Context, self string) (client.Conn, error) {
	info, err := os.Stat(string(h))
	isRealSudo := err == nil && h.name() == "sudo" && info.Mode()&os.ModeSetuid != 0
	if !isRealSudo {
		return h.spawnInForeground(ctx, self)
	}
	ask := h.command(ctx, "-v", "-p", "[sudo] probesh needs root to set probes; password for %p: ")
	ask.Stderr = os.Stderr
	if ask.Run() != nil {
		return nil, h.refusal(ctx, "")
	}
	conn, err := h.spawnUnasked(self)
	if err != nil {
		return nil, fmt.Errorf("probes need root, and sudo took the password but did not give it (%w); "+
			"it may be set never to remember one, so run `sudo probesh`", err)
	}
	return conn, nil
}

func (h helper) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(h), args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) } // so that it restores the echo
	return cmd
}

func (h helper) refusal(ctx context.Context, detail string) error {
	select { // a Ctrl-C that ended the helper is still on its way to us
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(200 * time.Millisecond):
		return fmt.Errorf("probes need root, and %s did not give it%s; "+
			"check the password, and that this user may use %[1]s", h.name(), detail)
	}
}

// spawnInForeground gives the helper the terminal until the keeper has started.
func (h helper) spawnInForeground(ctx context.Context, self string) (client.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer tty.Close()
	if owner, _ := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP); int32(owner) != int32(unix.Getpgrp()) {
		return nil, fmt.Errorf("probes need root, and %s cannot ask for a password while probesh is in the background; "+
			"run it in the foreground", h.name())
	}
	defer takeTerminalBack(tty)

	// Only until the keeper speaks may the end of ctx end it.
	asking, giveUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, giveUp)()
	cmd := h.command(asking, self, wire.KeeperArg)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Foreground: true, Ctty: int(tty.Fd())}
	fmt.Fprintln(tty, "probesh needs root to set probes.")
	conn, err := Spawn(cmd)
	if err == nil {
		return conn, nil
	}
	if state := cmd.ProcessState; state != nil && state.Sys().(syscall.WaitStatus).Signal() == unix.SIGINT {
		_ = unix.Kill(os.Getpid(), unix.SIGINT) // that Ctrl-C was meant for us too
	}
	return nil, h.refusal(ctx, fmt.Sprintf(" (%v)", err))
}

// takeTerminalBack blocks SIGTTOU, with which the kernel would stop us for it.
func takeTerminalBack(tty *os.File) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	_ = unix.IoctlSetPointerInt(int(tty.Fd()), unix.TIOCSPGRP, unix.Getpgrp())
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
