package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// Attach traces a running process, with its threads and its descendants, and
// warns of any probe that is not in place in them.
func (s *Session) Attach(ctx context.Context, pid int32) (p *Process, err error) {
	err = s.do(func() error {
		if at := slices.IndexFunc(s.processes, func(p *Process) bool { return p.PID == pid && p.Running() }); at >= 0 {
			p = s.processes[at]
			return nil
		}
		if p, err = s.attached(pid); err != nil {
			return err
		}
		if err := s.begin(ctx, false); err != nil {
			return err
		}
		if err := s.prepareRun(); err != nil {
			return err
		}
		if err := s.survey(pid, func(int32) int32 { return pid }); err != nil {
			return err
		}
		s.following = true
		if err := s.send(wire.Request{Follow: &wire.Follow{PID: pid, Family: true}}); err != nil {
			return err
		}
		s.processes = append(s.processes, p)
		if s.tracedLive() {
			s.checkLiving(s.probes)
		}
		return s.markHits(s.probes) // the process's hits until now were not recorded
	})
	return p, err
}

func (s *Session) attached(pid int32) (*Process, error) {
	info, exists := procfs.Look(int(pid))
	if owner, _ := procfs.ProcessOf(pid); !exists || info.Ended {
		return nil, fmt.Errorf("there is no running process %d; find its pid with processes(NAME), or launch() it", pid)
	} else if owner != pid {
		return nil, fmt.Errorf("%d is a thread of process %d; attach(%[2]d) traces all of its threads", pid, owner)
	}
	if int(pid) == os.Getpid() {
		return nil, errors.New("that is probesh's own pid; attach() to the program that you want to trace")
	}
	done, err := watchExit(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	return &Process{PID: pid, Argv: []string{info.Comm}, session: s, id: info.ID, Life: done}, nil
}

// watchExit returns a channel that is closed when a process exits.
func watchExit(pid int32) (<-chan struct{}, error) {
	fd, err := unix.PidfdOpen(int(pid), 0)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(fd)
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}()
	return done, nil
}

// survey tells the census of a living process and its descendants, or of every
// process if pid is 0. launch gives each its census.Image.Launch.
func (s *Session) survey(pid int32, launch func(pid int32) int32) error {
	if err := s.flush(); err != nil {
		return err
	}
	return s.seed(pid, launch)
}

func untraced(int32) int32 { return 0 }

func (s *Session) seed(pid int32, launch func(pid int32) int32) error {
	reply, err := s.keeper.Call(wire.Request{Survey: &wire.Survey{PID: pid}})
	s.collector.WithCensus(func(c *census.Census) { c.Seed(reply.Processes, reply.Names, launch) })
	return err
}

// surveyEveryone is needed once: the side band tells of all later processes.
func (s *Session) surveyEveryone() error {
	if s.surveyed == s.kernel {
		return nil
	}
	s.surveyed = s.kernel
	return s.survey(0, untraced)
}
