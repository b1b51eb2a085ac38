package session

import (
	"errors"
	"slices"
	"sync"
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
)

// StopGrace is how long a program is given to act on SIGTERM.
const StopGrace = 2 * time.Second

// Process is a launched or an attached process.
type Process struct {
	target.Identity

	program  target.Program
	session  *Session
	attached bool
	// trapNoted says that the user has been told that it died of SIGTRAP.
	trapNoted bool
	family    *Process
}

// Processes lists what has been launched or attached, oldest first.
func (s *Session) Processes() []*Process {
	defer s.lock.hold()()
	return slices.Clone(s.processes)
}

// Attached says that the process was attached to, not launched.
func (p *Process) Attached() bool { return p.attached }

// Done is closed when the process has ended. Its descendants may live on.
func (p *Process) Done() <-chan struct{} { return p.program.Done() }

// Running tells whether the process has yet to end.
func (p *Process) Running() bool { return procfs.Life(p.Done()).Running() }

// ExitCode is known only for a launched process that has exited.
func (p *Process) ExitCode() (code int, known bool) { return p.program.ExitCode() }

// Collect fetches the events so far from the kernel, where the death of the keeper could
// cost them. It is for a process that has ended, and so has no more to push them out.
func (p *Process) Collect() {
	s := p.session
	defer s.lock.hold()()
	_ = s.engine.Flush(s.life) // the next request will fail too
}

// Stop ends the process with SIGTERM, and with SIGKILL after timeout. A launched
// one's descendants end with it.
func (p *Process) Stop(timeout time.Duration) error {
	s := p.session
	release := s.lock.hold()
	families, _ := s.engine.PollFamilies(s.life) // without a keeper, what is known will do
	release()
	return p.program.Stop(timeout, families[p.PID])
}

// stopLaunched stops what was launched outside any scope.
func stopLaunched(processes []*Process, families map[int32][]int32) error {
	var stopping sync.WaitGroup
	errs := make([]error, len(processes))
	for i, p := range processes {
		family := families[p.PID]
		isOurs := !p.attached && p.Scope == ""
		if isOurs && (p.Running() || len(family) > 0) {
			stopping.Go(func() { errs[i] = p.program.Stop(StopGrace, family) })
		}
	}
	stopping.Wait()
	return errors.Join(errs...)
}
