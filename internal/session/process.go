package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/engine/census"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target/launch"
)

// StopGrace is how long a program is given to act on SIGTERM.
const StopGrace = 2 * time.Second

// Process is a launched or an attached process.
type Process struct {
	PID int32
	// Argv is just its name, if it was attached.
	Argv  []string
	Scope string
	procfs.Life

	session *Session
	child   *launch.Child // nil if it was attached
	id      procfs.ID     // if it was attached
}

// Processes lists what has been launched or attached, oldest first.
func (s *Session) Processes() []*Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.processes)
}

// Attached says that the process was attached to, not launched.
func (p *Process) Attached() bool { return p.child == nil }

// ExitCode is known only for a launched process that has exited.
func (p *Process) ExitCode() (code int, known bool) {
	if p.Attached() {
		return 0, false
	}
	return p.child.ExitCode()
}

// Stop ends the process with SIGTERM, and with SIGKILL after timeout. A launched
// one's descendants end with it.
func (p *Process) Stop(timeout time.Duration) error {
	if p.Attached() {
		return p.stopAttached(timeout)
	}
	p.session.mu.Lock()
	family := p.session.livingByLaunch()[p.PID]
	p.session.mu.Unlock()
	return p.child.Stop(timeout, family...)
}

func (p *Process) stopAttached(timeout time.Duration) error {
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		if err := p.id.Signal(signal); err != nil {
			return fmt.Errorf("cannot stop process %d: %w; its owner can", p.PID, err)
		}
		select {
		case <-p.Done():
			return nil
		case <-time.After(timeout):
			timeout = time.Minute
		}
	}
	return fmt.Errorf("process %d has outlived SIGKILL; it is stuck in the kernel", p.PID)
}

// livingByLaunch lists the living traced processes, under the launched or
// attached one that each descends from. It knows orphans, which /proc does not.
func (s *Session) livingByLaunch() map[int32][]int {
	_ = s.flush() // without a keeper, what is known will do
	living := map[int32][]int{}
	s.collector.WithCensus(func(c *census.Census) {
		for image := range c.Traced() {
			living[image.Launch] = append(living[image.Launch], int(image.PID))
		}
	})
	return living
}

// tracedLive says whether a traced process may be alive.
func (s *Session) tracedLive() bool {
	return s.following && (s.kernel.NoSideband != "" || len(s.livingByLaunch()) > 0)
}

// stopLaunched begins to stop what was launched outside any scope.
func (s *Session) stopLaunched() <-chan error {
	living := s.livingByLaunch()
	results, stopping := make(chan error), 0
	for _, p := range s.processes {
		if family := living[p.PID]; !p.Attached() && p.Scope == "" && (p.Running() || len(family) > 0) {
			stopping++
			go func() { results <- p.child.Stop(StopGrace, family...) }()
		}
	}
	all := make(chan error, 1)
	go func() {
		var errs []error
		for range stopping {
			errs = append(errs, <-results)
		}
		all <- errors.Join(errs...)
	}()
	return all
}
