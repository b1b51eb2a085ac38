package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
)

// Watch implements target.Target.
func (Machine) Watch(_ context.Context, pid int32) (target.Program, error) {
	info, exists := procfs.Look(int(pid))
	owner, _ := procfs.ProcessOf(pid)
	switch {
	case !exists || info.Ended:
		return nil, fmt.Errorf("there is no running process %d; find its pid with processes(NAME), or launch() it", pid)
	case owner != pid:
		return nil, fmt.Errorf("%d is a thread of process %d; attach(%[2]d) traces all of its threads", pid, owner)
	case int(pid) == os.Getpid():
		return nil, errors.New("that is probesh's own pid; attach() to the program that you want to trace")
	}
	life, err := watchExit(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	return &watched{info: info, Life: life}, nil
}

func watchExit(pid int32) (procfs.Life, error) {
	fd, err := unix.PidfdOpen(int(pid), 0)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(fd)
		for {
			_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
			if !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}()
	return done, nil
}

// watched is somebody else's process, as a target.Program.
type watched struct {
	procfs.Life
	info procfs.Info
}

func (w *watched) Identity() target.Identity {
	return target.Identity{PID: int32(w.info.PID), Argv: []string{w.info.Comm}}
}

// ExitCode is told only to a process's parent.
func (w *watched) ExitCode() (int, bool) { return 0, false }

func (w *watched) Stop(timeout time.Duration, _ []int32) error {
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		if err := w.info.Signal(signal); err != nil {
			return fmt.Errorf("cannot stop process %d: %w; its owner can", w.info.PID, err)
		}
		select {
		case <-w.Done():
			return nil
		case <-time.After(timeout):
			timeout = time.Minute
		}
	}
	return fmt.Errorf("process %d has outlived SIGKILL; it is stuck in the kernel", w.info.PID)
}
