package local

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

// keeperProcess is the keeper, or the sudo that runs it, as a client.Conn.
type keeperProcess struct {
	io.Reader
	io.WriteCloser
	cmd    *exec.Cmd
	stdout *os.File
	stderr bytes.Buffer
}

// Spawn starts a command that runs a keeper. It returns once the keeper has begun
// to speak, which shows that sudo let it start.
func Spawn(cmd *exec.Cmd) (client.Conn, error) {
	requests, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, data, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close(), stdin.Close())
	}
	_, _ = unix.FcntlInt(data.Fd(), unix.F_SETPIPE_SZ, 4*wire.MaxPages) // fewer wake-ups, if allowed
	k := &keeperProcess{WriteCloser: stdin, cmd: cmd, stdout: stdout}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Dir = requests, data, &k.stderr, "/"
	// In a group of its own, it survives whatever is sent to the shell's job,
	// and can then clean up.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{Setpgid: true})
	if err := errors.Join(cmd.Start(), requests.Close(), data.Close()); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	first := make([]byte, 1)
	if _, err := stdout.Read(first); err != nil {
		_ = stdin.Close()
		return nil, cmp.Or(k.Wait(), err)
	}
	k.Reader = io.MultiReader(bytes.NewReader(first), stdout)
	return k, nil
}

func (k *keeperProcess) Wait() error {
	_ = k.stdout.Close()
	err := k.cmd.Wait()
	if said := strings.TrimSpace(k.stderr.String()); err != nil && said != "" {
		return errors.New(said)
	}
	return err
}
