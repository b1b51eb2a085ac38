package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/base/suggest"
	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
)

// Keep lets the session's probes outlive it, under a name.
func (s *Session) Keep(name string) error {
	if err := wire.CheckKeptName(name); err != nil {
		return err
	}
	return s.do(func() error {
		if len(s.probes) == 0 {
			return errors.New("nothing is armed, so there is nothing to keep; arm() first")
		}
		if other, _, err := s.findKept(name); err != nil {
			return err
		} else if other != nil && other.ID != s.kernel.ID {
			return fmt.Errorf("a session is already kept as %q; end it with `probesh clean --kept %[1]s`, or choose another name", name)
		}
		if err := s.settle(); err != nil {
			return err
		}
		if err := s.saveNotes(); err != nil {
			return err
		}
		if err := s.send(wire.Request{Keep: &name}); err != nil {
			return errors.Join(err, removeNotes(s.kernel.ID))
		}
		s.keptAs = name
		return nil
	})
}

func (s *Session) unkeep() error {
	if s.keptAs == "" {
		return nil
	}
	if err := s.send(wire.Request{Keep: new("")}); err != nil {
		return err
	}
	s.keptAs = ""
	return removeNotes(s.kernel.ID)
}

// findKept returns the session kept under a name, or else the names there are.
func (s *Session) findKept(name string) (*wire.SessionStatus, []string, error) {
	reply, err := s.keeper.Call(wire.Request{Sessions: &wire.None{}})
	var names []string
	for _, status := range reply.Sessions {
		if status.Kept == name {
			return &status, nil, nil
		} else if status.Kept != "" {
			names = append(names, status.Kept)
		}
	}
	return nil, names, err
}

// Resume takes up a kept session, which stays kept until all is disarmed.
func (s *Session) Resume(ctx context.Context, name string) (probes []*Probe, err error) {
	if err := wire.CheckKeptName(name); err != nil {
		return nil, err
	}
	err = s.do(func() error {
		if s.keptAs != name {
			if err := s.resume(ctx, name); err != nil {
				return err
			}
		}
		probes = slices.Clone(s.probes)
		return nil
	})
	return probes, err
}

func (s *Session) resume(ctx context.Context, name string) error {
	if len(s.probes) > 0 {
		return errors.New("this session has probes of its own; resume() first and then arm more, or disarm() them")
	}
	if s.kernel != nil { // a keeper serves one session
		if _, err := s.harvest(); err != nil {
			return err
		}
		if err := s.closeKeeper(); err != nil {
			return err
		}
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	status, others, err := s.findKept(name)
	if err != nil {
		return err
	}
	if status == nil {
		return fmt.Errorf("no session is kept as %q; arm() and keep(%[1]q) first%s", name, suggest.Hint(name, others))
	}
	n, err := loadNotes(status.ID)
	if err != nil {
		return fmt.Errorf("cannot read the notes of session %q: %w; resume it as the user who kept it, or end it with `probesh clean --kept %[1]s`", name, err)
	}
	// Pages may arrive as soon as the keeper has the session.
	if err = s.restore(n); err != nil {
		err = fmt.Errorf("its notes are damaged (%w); end it with `probesh clean --kept %s`", err, name)
	} else {
		err = s.open(ctx, wire.Request{Adopt: n.adoption(status.ID)})
	}
	if err != nil {
		s.dropProbes()
		return fmt.Errorf("cannot resume %q: %w", name, err)
	}
	s.keptAs, s.bufferKB, s.limits.BufferKB = name, n.BufferKB, n.BufferKB
	return s.catchUp()
}

// catchUp learns of the processes that began while nobody was watching.
func (s *Session) catchUp() error {
	followed := s.kernel.Followed
	s.following, s.surveyed = len(followed) > 0, s.kernel
	s.collector.WithCensus(func(c *census.Census) { c.MarkBlind(wire.Now()) })
	return s.seed(0, func(pid int32) int32 {
		if slices.Contains(followed, pid) {
			return pid
		}
		return 0
	})
}

// Sessions lists the sessions that any probesh has in the kernel.
func (s *Session) Sessions(ctx context.Context) ([]wire.SessionStatus, error) {
	reply, err := s.ask(ctx, wire.Request{Sessions: &wire.None{}})
	return reply.Sessions, err
}

// Discard removes a session that no probesh is using, kept or not.
func (s *Session) Discard(ctx context.Context, id string) error {
	if _, err := s.ask(ctx, wire.Request{Discard: id}); err != nil {
		return err
	}
	return removeNotes(id)
}
