package keeper

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"probesh/internal/base/onecpu"
	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/cputime"
	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/ftrace"
	"probesh/internal/keeper/pinned"
	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/source"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// session is all that one keeper has made in the kernel.
type session struct {
	source.Host
	liveMark *os.File
	handlers wire.Handlers
	opened   map[wire.Source]source.Source
	tracer   *bpf.Tracer // nil until a source asks for it
	alone    bool
	cpuTime  *cputime.Meter
	sweeping sync.WaitGroup
}

// openSession begins a session or, given an adoption, takes over one that another keeper left.
func openSession(out *drain.Outlet, adoption *wire.Adoption) (s *session, description wire.Session, err error) {
	s = &session{handlers: wire.Handlers{}, opened: map[wire.Source]source.Source{}}
	s.Host = source.Host{ID: sessions.NewID(), Files: pinned.Files{}, Tracer: s.openTracer}
	s.Drainer, err = drain.New(out, adoption != nil)
	if err != nil {
		return nil, description, err
	}
	s.cpuTime = cputime.New()
	if adoption != nil {
		err = s.adopt(adoption, &description)
	}
	if err == nil {
		s.liveMark, err = sessions.NewLiveMark(s.ID)
	}
	if err != nil {
		return nil, wire.Session{}, errors.Join(err, s.close())
	}
	description.ID = string(s.ID)
	if err := s.Drainer.AddSideband(); err != nil {
		description.NoSideband = err.Error()
	}
	s.serve(s.handlers)
	s.sweeping.Go(sessions.Sweep)
	return s, description, nil
}

func (s *session) adopt(adoption *wire.Adoption, description *wire.Session) error {
	s.ID = sessions.ID(adoption.ID)
	s.Files.Adopt(adoption.Files)
	if err := s.open(wire.Ftrace); err != nil {
		return err
	}
	return s.opened[wire.Ftrace].(*ftrace.Source).Adopt(adoption, description)
}

func (s *session) serve(h wire.Handlers) {
	wire.Open.Answer(h, s.Files.Open)
	wire.Follow.Answer(h, s.follow)
	wire.MeasureCPU.Answer(h, s.cpuTime.Read)
	wire.Obey(h, wire.SetAlone, s.setAlone)
	wire.Flush.Answer(h, func(wire.None) (int64, error) { return epoch(), s.Drainer.Flush() })
	wire.Obey(h, wire.Close, func(ids []wire.FileID) error {
		s.Files.Release(ids)
		return nil
	})
	wire.Obey(h, wire.SetPace, func(pace time.Duration) error {
		s.Drainer.SetPace(pace)
		return nil
	})
	wire.Obey(h, wire.UseOneCPU, func(on bool) error {
		onecpu.Set(on)
		return nil
	})
	wire.Inspect.Answer(h, func(pid int32) ([]wire.Placement, error) {
		return s.Files.Inspect(pid, s.breakpoints()), nil
	})
	wire.Recheck.Answer(h, func(wire.None) (map[wire.FileID]wire.Change, error) {
		return s.Files.Recheck(s.breakpoints()), nil
	})
}

func (s *session) handle(request wire.Request) (answer []byte, err error) {
	if err := s.open(wire.Source(request.Scope())); err != nil {
		return nil, err
	}
	defer s.Files.CloseReleased(s.breakpoints)
	return s.handlers.Handle(request)
}

// open opens the source of a name, if there is one and it is not open yet.
func (s *session) open(name wire.Source) error {
	if sources[name] == nil || s.opened[name] != nil {
		return nil
	}
	opened, err := sources[name](&s.Host)
	if err == nil {
		s.opened[name] = opened
		opened.Serve(s.handlers)
	}
	return err
}

func (s *session) openTracer() (_ *bpf.Tracer, err error) {
	if s.tracer == nil {
		if s.tracer, err = bpf.New(); err != nil {
			return nil, err
		}
	}
	return s.tracer, s.setAlone(s.alone)
}

func (s *session) setAlone(alone bool) error {
	s.alone = alone
	if s.tracer == nil {
		return nil
	}
	return s.tracer.SetChildren(!alone)
}

// follow has each open source trace a process. It returns a time before which nothing of
// the process was recorded.
func (s *session) follow(process wire.Process) (since int64, err error) {
	if _, exists := procfs.ProcessOf(process.PID); !exists {
		return 0, fmt.Errorf("there is no process %d", process.PID)
	}
	if process.EndsWithShell {
		s.Drainer.Track(process.PID)
	}
	// After a suspend that no alarm told of, its exec could go unseen.
	if err := s.Drainer.CheckCPUs(); err != nil {
		return 0, err
	}
	if process.IsNew {
		s.cpuTime.Add(process, s.alone)
	}
	// The tracer is the quickest to begin, so it goes last: no call may be recorded
	// without the other events that fire within it.
	since = math.MaxInt64
	for _, opened := range s.opened {
		if follower, ok := opened.(source.Follower); ok {
			began, err := follower.Follow(process)
			if err != nil {
				return 0, err
			}
			since = min(since, began)
		}
	}
	since = min(since, clock.Now())
	if s.tracer == nil {
		return since, nil
	}
	return since, s.tracer.Follow(process.PID, process.Family)
}

func (s *session) breakpoints() pinned.Breakpoints {
	all := pinned.Breakpoints{}
	for _, opened := range s.opened {
		if prober, ok := opened.(source.Prober); ok {
			prober.ListBreakpoints(all)
		}
	}
	return all
}

// close removes the session from the kernel, unless it is kept or not ours.
func (s *session) close() (err error) {
	defer s.liveMark.Close()
	defer s.sweeping.Wait()
	s.cpuTime.Close()
	s.Drainer.Close()
	s.Files.Close() // the kernel takes each breakpoint out of each mapping, so ours go first
	for _, opened := range s.opened {
		err = errors.Join(err, opened.Close())
	}
	if s.tracer != nil {
		err = errors.Join(err, s.tracer.Close())
	}
	return err
}
