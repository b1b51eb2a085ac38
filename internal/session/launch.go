package session

import (
	"context"
	"fmt"
	"slices"

	"probesh/internal/binary/symbols"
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
		s.extendTo(func() *symbols.Binary { return s.launchedProgram(spec) })
		if !slices.ContainsFunc(s.processes, func(p *Process) bool { return !p.attached && p.Running() }) {
			s.Console.BeginRun()
		}
		opensWindow, err := s.prepareRun()
		if err != nil {
			return err
		}
		gate, err := s.Target.Start(ctx, spec, scopePrefix)
		if err != nil {
			return err
		}
		identity := gate.Identity()
		if err := s.engine.FollowGate(s.life, identity.PID, identity.Scope == "", opensWindow); err != nil {
			gate.Abandon()
			return err
		}
		s.expectNameFiles(identity.PID, spec)
		s.Console.Verbosef("tracing process %d", identity.PID)
		if err := gate.Release(); err != nil {
			return err
		}
		p = &Process{Identity: gate.Identity(), program: gate, session: s}
		s.processes = append(s.processes, p)
		return nil
	})
	return p, err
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
		if err := s.engine.Connect(ctx); err != nil {
			return err
		}
		p = &Process{Identity: program.Identity(), program: program, session: s, attached: true}
		return s.attach(p)
	})
	return p, err
}

func (s *Session) attach(p *Process) error {
	s.extendTo(func() *symbols.Binary {
		program, _ := s.Library.Open(fmt.Sprintf("/proc/%d/exe", p.PID), "") // or its calls show their callers
		return program
	})
	opensWindow, err := s.prepareRun()
	if err != nil {
		return err
	}
	if err := s.engine.FollowRunning(s.life, p.PID, opensWindow); err != nil {
		return err
	}
	s.Console.Verbosef("tracing process %d", p.PID)
	s.processes = append(s.processes, p)
	alive, err := s.engine.PollTraced(s.life)
	if err != nil {
		return err
	}
	if alive {
		s.warnOfMisplaced(s.probes)
	}
	err = s.readCounts(skipHits) // the process's hits until now were not recorded
	s.openAccounts()
	return err
}

// prepareRun readies the probes for a process that is about to be traced. It says
// whether recording begins with that process, so that the window should too.
func (s *Session) prepareRun() (opensWindow bool, err error) {
	if err := s.engine.Commit(s.life); err != nil {
		return false, err
	}
	if err := s.withdrawFromRewritten(); err != nil {
		return false, err
	}
	alive, err := s.engine.PollTraced(s.life)
	if err != nil {
		return false, err
	}
	events, lost := s.engine.Progress()
	isRecording := func(p *Probe) bool { return p.state == tracing || p.Everywhere() }
	opensWindow = !alive && events == 0 && lost == 0 && s.keptAs == "" && !slices.ContainsFunc(s.probes, isRecording)
	setStates(s.probes, tracing)
	s.trapDoubt = ""
	s.watchReturns()
	return opensWindow, s.newRun()
}
