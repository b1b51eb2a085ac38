package session

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/base/suggest"
	"probesh/internal/keeper/wire"
	"probesh/internal/session/inventory"
)

// Find returns the armed probe of that name.
func (s *Session) Find(name string) (*Probe, error) {
	defer s.lock.hold()()
	if p, ok := s.byName[name]; ok {
		return p, nil
	}
	if hint := suggest.Hint(name, slices.Sorted(maps.Keys(s.byName))); hint != "" {
		return nil, fmt.Errorf("no armed probe is named %q%s", name, hint)
	}
	return nil, fmt.Errorf("no armed probe is named %q; probes() lists them", name)
}

// Disarm removes probes, whose events stay readable. Removing the last one also
// ends a kept session. A probe that is already disarmed is left as it is.
func (s *Session) Disarm(probes []*Probe) error {
	return s.do(func() error {
		probes = slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool { return !p.state.isArmed() })
		if len(probes) == 0 {
			return nil
		}
		if err := s.withdraw(probes); err != nil {
			return err
		}
		for _, p := range probes {
			p.markDisarmed()
		}
		s.forgetDisarmed()
		if len(s.probes) == 0 && s.keptAs != "" {
			if err := s.engine.Keep(s.life, ""); err != nil {
				return err
			}
			s.keptAs = ""
			if err := s.Target.RemoveNotes(s.life, inventory.UnreadID(s.engine.SessionID())); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Probe) markDisarmed() {
	switch p.state {
	case idle:
		p.state = disarmedIdle
	case tracing:
		p.state = disarmed
	}
}

// withdraw takes probes from the engine, having gathered the evidence on them.
func (s *Session) withdraw(probes []*Probe) error {
	if s.engine.HasFollowed() || slices.ContainsFunc(s.probes, (*Probe).Everywhere) {
		if err := errors.Join(s.readCounts(addHits), s.engine.Recheck(s.life)); err != nil {
			return err
		}
	}
	return s.engine.Disarm(s.life, forEngine(probes))
}

// forgetDisarmed frees the names of the probes that are no longer armed. The next
// read still reports them.
func (s *Session) forgetDisarmed() {
	var armed []*Probe
	for _, p := range s.probes {
		if p.state.isArmed() {
			armed = append(armed, p)
			continue
		}
		delete(s.byName, p.Info.Name)
		s.engine.RemoveProbe(p.Key, p.state != disarmedIdle)
	}
	s.probes = armed
}

// withdrawFromRewritten takes the breakpoints out of files that were overwritten
// in place. The kernel would put them at the old offsets of the new code, and
// crash the program. The probes stay listed, and their verdicts say why.
func (s *Session) withdrawFromRewritten() error {
	if err := s.engine.Recheck(s.life); err != nil {
		return err
	}
	var stale []*Probe
	for _, p := range s.probes {
		if p.hasBreakpoints() && p.File.Change == wire.Rewritten {
			stale = append(stale, p)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	s.Console.Warn("overwritten", "%s was overwritten after it was armed, so its probes will not fire; "+
		"disarm() them, then resolve() and arm() again", stale[0].File.Path)
	if err := s.withdraw(stale); err != nil {
		return err
	}
	return s.engine.Commit(s.life)
}
