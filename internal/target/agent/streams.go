package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"probesh/internal/target/link"
)

// sshStreams are the standard streams that the agent was started with.
type sshStreams struct{ stdin, stdout, stderr *os.File }

func (s *sshStreams) Read(p []byte) (int, error)  { return s.stdin.Read(p) }
func (s *sshStreams) Write(p []byte) (int, error) { return s.stdout.Write(p) }
func (s *sshStreams) Close() error                { return errors.Join(s.stdin.Close(), s.stdout.Close()) }

// streams are the far ends of the standard streams that programs inherit from the
// agent. They are pipes, which lead to the workstation's own.
type streams struct {
	stdin, stdout, stderr *os.File

	// mu is held from reading some output until it is sent, which keeps it in order.
	mu     sync.Mutex
	send   func(link.Notice) error
	buffer []byte
	// connected is closed once send is set.
	connected chan struct{}
	connect   sync.Once
}

// takeStreams moves ssh's streams out of reach of programs, and puts pipes in their place.
func takeStreams() (*sshStreams, *streams, error) {
	var taken, far [3]*os.File
	for fd := range 3 {
		var err error
		taken[fd], far[fd], err = replaceWithPipe(fd)
		if err != nil {
			return nil, nil, err
		}
	}
	s := &streams{stdin: far[0], stdout: far[1], stderr: far[2], connected: make(chan struct{})}
	s.buffer = make([]byte, link.Chunk)
	go s.forward(s.stdout)
	go s.forward(s.stderr)
	return &sshStreams{taken[0], taken[1], taken[2]}, s, nil
}

func replaceWithPipe(fd int) (taken, far *os.File, err error) {
	moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, nil, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	theirs, ours := ends[1], ends[0]
	if fd == unix.Stdin {
		theirs, ours = ours, theirs
	}
	// Only without blocking can a read be ended by closing its file.
	err = errors.Join(unix.SetNonblock(ours, true), unix.Dup3(theirs, fd, 0), unix.Close(theirs))
	if fd == unix.Stdin {
		err = errors.Join(err, unix.SetNonblock(moved, true))
	}
	return os.NewFile(uintptr(moved), "ssh"), os.NewFile(uintptr(ours), "pipe"), err
}

// notices is the handler of link.Notices.
func (s *streams) notices(ctx context.Context, _ link.None, send func(link.Notice) error) error {
	s.sendTo(send)
	<-ctx.Done()
	return nil
}

func (s *streams) sendTo(send func(link.Notice) error) {
	s.mu.Lock()
	s.send = send
	s.mu.Unlock()
	s.connect.Do(func() { close(s.connected) })
}

// discardFromNowOn lets programs write on, although the workstation has gone.
func (s *streams) discardFromNowOn() { s.sendTo(func(link.Notice) error { return nil }) }

// forward sends what is written to a pipe, until that is closed.
func (s *streams) forward(pipe *os.File) {
	<-s.connected
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) (finished bool) {
		for {
			s.mu.Lock()
			n, err := s.forwardChunk(pipe, int(fd))
			s.mu.Unlock()
			if n <= 0 {
				return !errors.Is(err, unix.EAGAIN)
			}
		}
	})
}

// forwardChunk sends what one read of a pipe gives. The caller holds mu.
func (s *streams) forwardChunk(pipe *os.File, fd int) (int, error) {
	n, err := unix.Read(fd, s.buffer)
	if n <= 0 {
		return n, err
	}
	output := link.Output{Stdout: s.buffer[:n]}
	if pipe == s.stderr {
		output = link.Output{Stderr: s.buffer[:n]}
	}
	_ = s.send(link.Notice{Output: output}) // without a link, there is nowhere for it to go
	return n, nil
}

// announce sends a notice, after all that has been written so far.
func (s *streams) announce(notice link.Notice) {
	<-s.connected
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pipe := range []*os.File{s.stdout, s.stderr} {
		if raw, err := pipe.SyscallConn(); err == nil {
			// A pipe holds less than a chunk.
			_ = raw.Control(func(fd uintptr) { _, _ = s.forwardChunk(pipe, int(fd)) })
		}
	}
	_ = s.send(notice)
}

// input is the handler of link.Input.
func (s *streams) input(c link.Conversation[link.None, []byte]) error {
	// The write waits for a program to read, and the agent must not wait for that to exit.
	queue := make(chan []byte)
	defer close(queue)
	go func() {
		defer s.stdin.Close()
		for data := range queue {
			_, _ = s.stdin.Write(data)
		}
	}()
	for {
		data, err := c.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case queue <- data:
		case <-c.LinkEnded():
			return nil
		}
	}
}

// leaveToSurvivors keeps the pipes open for the programs that outlive the agent,
// as those in a scope do. Otherwise their next write would kill them.
func (s *streams) leaveToSurvivors() {
	for _, pipe := range []*os.File{s.stdout, s.stderr} {
		raw, err := pipe.SyscallConn()
		if err != nil {
			continue
		}
		_ = raw.Control(func(fd uintptr) { _ = unix.SetNonblock(int(fd), false) })
		// It ends when the last writer does.
		cat := exec.Command("cat")
		cat.Stdin, cat.Dir, cat.SysProcAttr = pipe, "/", &syscall.SysProcAttr{Setsid: true}
		_ = cat.Start()
	}
}
