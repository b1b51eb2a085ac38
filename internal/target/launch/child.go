package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
)

// A Child is a gate, and after Release the program that it became.
type Child struct {
	PID int
	procfs.Life

	id     procfs.ID
	path   string
	mode   Mode
	socket *os.File
	done   chan struct{}
	// exitCode may be read once done is closed.
	exitCode int
}

// Start starts a gate for the program, and returns once the gate waits. The
// caller must then Release or Abandon it.
func Start(spec Spec) (*Child, error) {
	return start(spec, os.Stdout, os.Stderr)
}

func start(spec Spec, stdout, stderr *os.File) (*Child, error) {
	path, err := spec.program()
	if err != nil {
		return nil, err
	}
	streams, err := spec.openStreams(stdout, stderr)
	if err != nil {
		return nil, err
	}
	defer streams.close()
	p := &Child{path: spec.inCwd(path), mode: spec.Mode, done: make(chan struct{})}
	p.Life = p.done
	if err := p.startGate(spec, path, streams); err != nil {
		return nil, explain(p.path, err)
	}
	if errno, ok := p.receive(); !ok || errno != 0 {
		p.Abandon()
		return nil, p.endedEarly()
	}
	return p, nil
}

func (p *Child) startGate(spec Spec, path string, streams *streams) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	p.socket = os.NewFile(uintptr(pair[0]), "gate")
	theirs := os.NewFile(uintptr(pair[1]), "gate")
	defer theirs.Close()

	attr := &syscall.ProcAttr{
		Dir:   spec.Cwd,
		Env:   spec.environment(),
		Files: streams.descriptors(theirs),
		Sys:   &syscall.SysProcAttr{Setsid: spec.Mode != Foreground},
	}
	for i := range attr.Env {
		attr.Env[i] = hidden + attr.Env[i]
	}
	orders := gateOrders{len(attr.Files) - 1, spec.Mode, ignoredAtStart, path, spec.Argv}
	started := make(chan error)
	go p.parent(orders.commandLine(), attr, started)
	if err := <-started; err != nil {
		_ = p.socket.Close()
		return err
	}
	return nil
}

// parent forks and reaps on one locked thread, because the parent-death signal
// is sent when the thread that forked ends, not the process.
func (p *Child) parent(argv []string, attr *syscall.ProcAttr, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// This path serves even after the binary was upgraded or removed.
	pid, err := syscall.ForkExec("/proc/self/exe", argv, attr)
	if err != nil {
		started <- err
		return
	}
	info, _ := procfs.Look(pid)
	p.PID, p.id = pid, info.ID
	started <- nil

	var status unix.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(pid, &status, 0, nil)
	}
	p.exitCode = status.ExitStatus()
	if status.Signaled() {
		p.exitCode = 128 + int(status.Signal())
	}
	close(p.done)
}

// receive reads the gate's next byte; ok is false once its socket has closed.
func (p *Child) receive() (errno syscall.Errno, ok bool) {
	var message [1]byte
	n, _ := p.socket.Read(message[:])
	return syscall.Errno(message[0]), n == 1
}

func (p *Child) endedEarly() error {
	return fmt.Errorf("cannot start %s: its process ended with status %d before the program could run; try again",
		p.path, p.exitCode)
}

// Release lets the gate become the program, and returns once it has.
func (p *Child) Release() error {
	if err := unix.Send(int(p.socket.Fd()), []byte{0}, unix.MSG_NOSIGNAL); err != nil {
		p.Abandon()
		return p.endedEarly()
	}
	if errno, failed := p.receive(); failed {
		p.Abandon()
		return explain(p.path, errno)
	}
	return p.socket.Close()
}

// Abandon ends a gate that was not released. The program never runs.
func (p *Child) Abandon() {
	_ = p.socket.Close()
	_ = p.id.Signal(unix.SIGKILL) // it is our own child, so this cannot be refused
	<-p.done
}

// ExitCode is the program's exit status, or 128+N if signal N killed it. While
// the program runs, ended is false.
func (p *Child) ExitCode() (code int, ended bool) {
	if p.Running() {
		return 0, false
	}
	return p.exitCode, true
}
