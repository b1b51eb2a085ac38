package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"probesh/internal/keeper/client"
	"probesh/internal/target/link"
	"probesh/internal/target/local"
)

type keeperConversation = link.Conversation[link.KeeperOutput, link.KeeperInput]

// keeper is the handler of link.Keeper. It returns once the keeper has exited.
func (a *agent) keeper(c keeperConversation) error {
	if _, err := c.Receive(); err != nil {
		return err
	}
	machine := a.machine
	machine.WithPassword = func(_ context.Context, argv []string) (client.Conn, error) {
		return spawnOnTerminal(argv, c)
	}
	keeper, err := machine.StartKeeper(context.Background())
	if err != nil {
		return err
	}
	go forwardRequests(c, keeper)
	err = c.Send(link.KeeperOutput{Started: true})
	if err == nil {
		err = sendChunks(keeper, func(data []byte) error { return c.Send(link.KeeperOutput{Data: data}) })
	}
	_ = keeper.Close()
	return cmp.Or(keeper.Wait(), err)
}

func forwardRequests(c keeperConversation, keeper io.WriteCloser) {
	defer keeper.Close()
	for {
		input, err := c.Receive()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			c.Close() // nobody is reading the keeper's output either
			return
		}
		_, _ = keeper.Write(input.Data) // if the keeper has ended, its output does too
	}
}

// spawnOnTerminal runs sudo or doas, which read a password only from a terminal.
// The terminal is a new one, and its prompts are answered by the workstation.
func spawnOnTerminal(argv []string, c keeperConversation) (client.Conn, error) {
	tool := filepath.Base(argv[0])
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("probes need root, and there is no terminal on which %s could ask for a password: %w; "+
			"log in as root", tool, err)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.ExtraFiles = []*os.File{slave}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	var started atomic.Bool
	go answerPrompts(master, c, &started)
	keeper, err := local.Spawn(cmd)
	started.Store(true)
	if err != nil {
		_ = slave.Close()
		return nil, fmt.Errorf("probes need root, and %s did not give it (%w); "+
			"check the password, and that this user may use %[1]s", tool, err)
	}
	return keeperOnTerminal{keeper, slave}, nil
}

// keeperOnTerminal holds a keeper's terminal open, as its hang-up would end the keeper.
type keeperOnTerminal struct {
	client.Conn
	slave *os.File
}

func (k keeperOnTerminal) Wait() error {
	defer k.slave.Close()
	return k.Conn.Wait()
}

// answerPrompts reads a terminal for as long as its other side is open. Until the
// keeper has started, an unfinished line that is shown while typing is hidden is a prompt.
func answerPrompts(master *os.File, c keeperConversation, started *atomic.Bool) {
	defer master.Close() // which hangs up on a sudo that is still waiting
	buffer := make([]byte, 4096)
	line, answered := "", false
	for {
		n, err := master.Read(buffer)
		if err != nil {
			return
		}
		line += string(buffer[:n])
		if end := strings.LastIndexByte(line, '\n'); end >= 0 {
			line, answered = line[end+1:], false
		}
		// What follows an answer on its line is sudo's row of stars.
		prompt := strings.TrimSpace(line)
		if started.Load() || answered || prompt == "" || !hidesTyping(master) {
			continue
		}
		if c.Send(link.KeeperOutput{Prompt: prompt}) != nil {
			return
		}
		password, err := c.Receive()
		if err != nil {
			return
		}
		_, _ = master.Write(append(password.Data, '\n'))
		clear(password.Data)
		answered = true
	}
}

func hidesTyping(terminal *os.File) bool {
	settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	return err == nil && settings.Lflag&unix.ECHO == 0
}
