package session

import (
	"context"
	"math"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
	"probesh/internal/target"
	"probesh/internal/target/launch"
)

// Launch starts a traced program. With a scope prefix, it runs in a new scope of
// the user's systemd, and has that manager's environment.
func (s *Session) Launch(ctx context.Context, spec launch.Spec, scopePrefix string) (p *Process, err error) {
	s.Console.Flush()
	if s.Interactive {
		spec.Mode = launch.Background
	}
	err = s.do(func() error {
		if err := checkLaunchRule(s.probes, spec.Argv); err != nil {
			return err
		}
		opensWindow, err := s.prepareRun()
		if err != nil {
			return err
		}
		gate, err := s.Target.Start(ctx, spec, scopePrefix)
		if err != nil {
			return err
		}
		if err := s.followGate(gate, opensWindow); err != nil {
			gate.Abandon()
			return err
		}
		if err := gate.Release(); err != nil {
			return err
		}
		p = &Process{Identity: gate.Identity(), program: gate, session: s}
		s.processes = append(s.processes, p)
		return nil
	})
	return p, err
}

// followGate traces a program that waits at its gate. What the gate itself does is
// left out, until its next exec.
func (s *Session) followGate(gate target.Gate, opensWindow bool) error {
	pid := gate.Identity().PID
	expectExecAfter := func(time int64) {
		if s.recorder.Blindness() == "" { // or the exec would never be seen
			s.collector.WithCensus(func(c *census.Census) { c.ExpectLaunch(pid, time) })
		}
	}
	expectExecAfter(math.MaxInt64)
	since, err := s.engine.Follow(s.life, wire.Follow{PID: pid, EndsWithShell: gate.Identity().Scope == ""})
	expectExecAfter(s.recorder.Now())
	if err == nil && opensWindow {
		s.collector.Postpone(since)
	}
	return err
}

// Attach traces a running process, with its threads and its descendants, and
// warns of any probe that is not in place in them.
func (s *Session) Attach(ctx context.Context, pid int32) (p *Process, err error) {
	err = s.do(func() error {
		isIt := func(p *Process) bool { return p.PID == pid && p.Running() }
		if at := slices.IndexFunc(s.processes, isIt); at >= 0 {
			p = s.processes[at]
			return nil
		}
		program, err := s.Target.Watch(ctx, pid)
		if err != nil {
			return err
		}
		if err := s.recorder.Connect(ctx); err != nil {
			return err
		}
		p = &Process{Identity: program.Identity(), program: program, session: s, attached: true}
		return s.attach(p)
	})
	return p, err
}

func (s *Session) attach(p *Process) error {
	opensWindow, err := s.prepareRun()
	if err != nil {
		return err
	}
	if err := s.recorder.SurveyFamily(s.life, p.PID); err != nil {
		return err
	}
	since, err := s.engine.Follow(s.life, wire.Follow{PID: p.PID, Family: true})
	if err != nil {
		return err
	}
	if opensWindow {
		s.collector.Postpone(since)
	}
	s.processes = append(s.processes, p)
	alive, err := s.recorder.PollTraced(s.life)
	if err != nil {
		return err
	}
	if alive {
		s.warnOfMisplaced(s.probes)
	}
	return s.readCounts(skipHits) // the process's hits until now were not recorded
}

// prepareRun readies the probes for a process that is about to be traced. It says
// whether recording begins with that process, so that the window should too.
func (s *Session) prepareRun() (opensWindow bool, err error) {
	if err := s.commit(); err != nil {
		return false, err
	}
	if err := s.withdrawFromRewritten(); err != nil {
		return false, err
	}
	alive, err := s.recorder.PollTraced(s.life)
	if err != nil {
		return false, err
	}
	events, lost := s.collector.Progress()
	isRecording := func(p *Probe) bool { return p.state == tracing || p.Everywhere() }
	opensWindow = !alive && events == 0 && lost == 0 && s.keptAs == "" && !slices.ContainsFunc(s.probes, isRecording)
	setStates(s.probes, tracing)
	return opensWindow, s.newRun()
}
