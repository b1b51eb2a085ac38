package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/base/suggest"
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
		reply, err := s.recorder.Ask(s.life, wire.Request{Sessions: &wire.None{}})
		if err != nil {
			return err
		}
		if other, found := findKept(reply.Sessions, name); found && other.ID != s.recorder.Session().ID {
			return wire.NameTaken(name)
		}
		if err := s.commit(); err != nil {
			return err
		}
		if err := s.engine.Keep(s.life, name); err != nil {
			return err
		}
		s.keptAs = name
		return nil
	})
}

func findKept(sessions []wire.SessionStatus, name string) (wire.SessionStatus, bool) {
	for _, status := range sessions {
		if status.Kept == name {
			return status, true
		}
	}
	return wire.SessionStatus{}, false
}

// KeptNames lists the names of those sessions that are kept.
func KeptNames(sessions []wire.SessionStatus) (names []string) {
	for _, status := range sessions {
		if status.Kept != "" {
			names = append(names, status.Kept)
		}
	}
	return names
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
	if s.recorder.Session() != nil { // a keeper serves one session
		if _, _, err := s.closeWindow(); err != nil {
			return err
		}
		if err := s.recorder.Close(); err != nil {
			return err
		}
	}
	reply, err := s.recorder.Ask(ctx, wire.Request{Sessions: &wire.None{}})
	if err != nil {
		return err
	}
	kept, found := findKept(reply.Sessions, name)
	if !found {
		hint := suggest.Hint(name, KeptNames(reply.Sessions))
		return fmt.Errorf("no session is kept as %q; arm() and keep(%[1]q) first%s", name, hint)
	}
	unread, err := loadCarried(s.life, s.Target, kept.ID, s.limits.MemoryBytes)
	if err != nil {
		return err
	}
	resumed, err := s.engine.Resume(s.life, kept)
	if err != nil {
		return err
	}
	probes := make([]*Probe, len(resumed.Probes))
	for i, p := range resumed.Probes {
		probes[i] = &Probe{Probe: p}
	}
	s.adopt(probes, resumed.Since)
	s.collector.Restart(resumed.Since)
	s.carried = unread
	s.keptAs, s.limits.Settings = name, resumed.Settings
	return nil
}

// ask makes a request that needs a keeper but no session of its. ctx ends only the
// wait for a password.
func (s *Session) ask(ctx context.Context, request wire.Request) (reply wire.Reply, err error) {
	err = s.do(func() error {
		if err := s.recorder.Connect(ctx); err != nil {
			return err
		}
		reply, err = s.recorder.Ask(s.life, request)
		return err
	})
	return reply, err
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
	return errors.Join(s.Target.RemoveNotes(ctx, id), s.Target.RemoveNotes(ctx, carriedID(id)))
}
