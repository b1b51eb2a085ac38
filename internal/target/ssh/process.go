// Package ssh starts probesh's agent on another machine, through the user's own
// ssh command, and brings probesh's file there first if it must.
package ssh

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// CommandVariable holds a command line to use instead of ssh.
const CommandVariable = "PROBESH_SSH"

// Conn is the standard input and output of a running agent.
type Conn struct {
	Greeting Greeting

	in            *bufio.Reader
	stdin, stdout *os.File
	cmd           *exec.Cmd
	exited        chan struct{}
}

func command() string { return cmp.Or(strings.TrimSpace(os.Getenv(CommandVariable)), "ssh") }

// CheckHost refuses a name that ssh could take for something else.
func CheckHost(host string) error {
	name := host[strings.LastIndex(host, "@")+1:]
	switch {
	case name == "":
		return fmt.Errorf("%q names no host; give [USER@]HOST, as for ssh", host)
	case host[0] == '-' || name[0] == '-':
		return fmt.Errorf("%q cannot name a host, as ssh would take it for an option; put options in $%s",
			host, CommandVariable)
	}
	return nil
}

// start runs a shell on the host. What ssh and the host have to say goes to stderr.
func start(host string, stderr io.Writer) (*Conn, error) {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer theirOut.Close()

	// ssh stays in the terminal's foreground, where it can ask for a password. So
	// it gets the signals that are meant for probesh, which needs it to the end.
	script := `trap '' INT QUIT TERM HUP; exec ` + command() + ` "$@"`
	cmd := exec.Command("/bin/sh", "-c", script, "$"+CommandVariable, host, "exec sh")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 100 * time.Millisecond // ssh's ControlPersist leaves a process that holds stderr
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	c := &Conn{in: bufio.NewReaderSize(stdout, 64<<10), stdin: stdin, stdout: stdout, cmd: cmd}
	c.exited = make(chan struct{})
	go func() {
		_ = cmd.Wait() // its status is in cmd
		close(c.exited)
	}()
	return c, nil
}

func (c *Conn) Read(p []byte) (int, error)  { return c.in.Read(p) }
func (c *Conn) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Close ends the agent's input, on which it exits.
func (c *Conn) Close() error { return c.stdin.Close() }

// Wait closes the connection, and kills ssh if it has not exited after patience.
// It returns ssh's exit status, or -1 after a signal.
func (c *Conn) Wait(patience time.Duration) int {
	_ = c.Close()
	select {
	case <-c.exited:
	case <-time.After(patience):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
	_ = c.stdout.Close()
	return c.cmd.ProcessState.ExitCode()
}
