package session

import (
	"context"
	"time"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
	"probesh/internal/target/launch"
	"probesh/internal/target/scope"
)

// Launch starts a traced program. With a scope prefix, it runs in a new scope of
// the user's systemd, and has that manager's environment.
func (s *Session) Launch(ctx context.Context, spec launch.Spec, scopePrefix string) (p *Process, err error) {
	s.Console.Flush()
	err = s.do(func() error {
		if err := s.checkLaunchRule(spec.Argv); err != nil {
			return err
		}
		if s.Interactive {
			spec.Mode = launch.Background
		}
		var manager *scope.Manager
		if scopePrefix != "" {
			if manager, err = scope.Connect(ctx); err != nil {
				return err
			}
			defer manager.Close()
			if spec.Desktop, err = manager.Environment(ctx); err != nil {
				return err
			}
			spec.Mode = launch.Independent
		}
		if err := s.prepareRun(); err != nil {
			return err
		}
		p, err = s.launch(spec, func(pid int) (string, error) {
			if manager == nil {
				return "", nil
			}
			return manager.Start(ctx, scopePrefix, pid)
		})
		return err
	})
	return p, err
}

// prepareRun readies the probes for a process that is about to be traced.
func (s *Session) prepareRun() error {
	if err := s.settle(); err != nil {
		return err
	}
	if err := s.withdrawFromRewritten(); err != nil {
		return err
	}
	expose(s.probes, true)
	return s.newRun()
}

// launch holds the program at its gate until it is in its scope and in the
// kernel's pid filter.
func (s *Session) launch(spec launch.Spec, enterScope func(pid int) (string, error)) (*Process, error) {
	child, err := launch.Start(spec)
	if err != nil {
		return nil, err
	}
	p := &Process{PID: int32(child.PID), Argv: spec.Argv, session: s, child: child, Life: child.Life}
	if p.Scope, err = enterScope(child.PID); err == nil {
		s.collector.WithCensus(func(c *census.Census) {
			if s.kernel.NoSideband == "" { // or its exec would never be seen
				c.ExpectLaunch(p.PID, wire.Now())
			}
		})
		s.following = true
		err = s.send(wire.Request{Follow: &wire.Follow{PID: p.PID}})
	}
	if err != nil {
		child.Abandon()
		return nil, err
	}
	if err := child.Release(); err != nil {
		return nil, err
	}
	s.processes = append(s.processes, p)
	return p, nil
}

// StopScopes stops the user's scopes that match a glob, and returns their names.
func StopScopes(ctx context.Context, glob string, timeout time.Duration) ([]string, error) {
	manager, err := scope.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	return manager.Stop(ctx, glob, timeout)
}
