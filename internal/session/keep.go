package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/base/suggest"
	"probesh/internal/keeper/wire"
)

var errOverKept = errors.New("over= takes a running probesh to tell the slow calls; arm it without over=")

// Keep lets the session's probes outlive it, under a name.
func (s *Session) Keep(name string) error {
	if err := wire.CheckKeptName(name); err != nil {
		return err
	}
	return s.do(func() error {
		if len(s.probes) == 0 {
			return errors.New("nothing is armed, so there is nothing to keep; arm() first")
		}
		if at := slices.IndexFunc(s.probes, func(p *Probe) bool { return p.Info.Over > 0 }); at >= 0 {
			return fmt.Errorf("cannot keep %s: %w", s.probes[at].Info.Name, errOverKept)
		}
		all, err := s.Inventory.Sessions(s.life)
		if err != nil {
			return err
		}
		if other, found := all.KeptAs(name); found && other.ID != s.engine.SessionID() {
			return wire.NameTaken(name)
		}
		if err := s.engine.Commit(s.life); err != nil {
			return err
		}
		if err := s.engine.Keep(s.life, name); err != nil {
			return err
		}
		s.keptAs = name
		return nil
	})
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
	if s.engine.SessionID() != "" { // a keeper serves one session
		if _, _, err := s.closeWindow(); err != nil {
			return err
		}
		if err := s.engine.Close(); err != nil {
			return err
		}
	}
	all, err := s.Inventory.Sessions(ctx)
	if err != nil {
		return err
	}
	kept, found := all.KeptAs(name)
	if !found {
		hint := suggest.Hint(name, all.KeptNames())
		return fmt.Errorf("no session is kept as %q; arm() and keep(%[1]q) first%s", name, hint)
	}
	unread, err := loadCarried(s.life, s.Target, kept.ID, s.limits.MemoryBytes)
	if err != nil {
		return err
	}
	resumed, err := s.engine.Resume(s.life, kept, s.addGauge)
	if err != nil {
		return err
	}
	probes := make([]*Probe, len(resumed.Probes))
	for i, p := range resumed.Probes {
		probes[i] = &Probe{Probe: p}
	}
	s.adopt(probes)
	s.carried = unread
	s.keptAs, s.limits.Settings = name, resumed.Settings
	return nil
}
