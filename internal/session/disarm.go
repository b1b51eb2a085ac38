package session

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/base/suggest"
	"probesh/internal/keeper/wire"
)

// Find returns the armed probe of that name.
func (s *Session) Find(name string) (*Probe, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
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
		probes = slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool { return p.forgotten })
		if len(probes) == 0 {
			return nil
		}
		if err := s.detach(probes); err != nil {
			return err
		}
		s.forget(probes)
		if err := s.rebuild(s.keptAs == ""); err != nil {
			return err
		}
		if len(s.probes) == 0 {
			return s.unkeep()
		}
		return s.saveNotesIfKept()
	})
}

// uninstall takes probes out of the kernel at once.
func (s *Session) uninstall(probes []*Probe) error {
	if err := s.detach(probes); err != nil {
		return err
	}
	return s.rebuild(false)
}

// detach takes probes out of their batches, having collected their events and
// hits. The batches still hold their sites until the next rebuild.
func (s *Session) detach(probes []*Probe) error {
	if s.following || s.recording() {
		if err := errors.Join(s.tallyHits(), s.recheckFiles()); err != nil {
			return err
		}
	}
	now := wire.Now()
	for _, p := range probes {
		p.batch, p.disarmedAt = nil, now
	}
	return s.flush()
}

// forget ends detached probes. The next read still reports them.
func (s *Session) forget(probes []*Probe) {
	for _, p := range probes {
		if p.forgotten = true; p.disarmedAt == 0 {
			p.disarmedAt = wire.Now()
		}
		delete(s.byName, p.Info.Name)
		s.collector.RemoveProbe(p.Spec.Key, p.exposed)
	}
	isForgotten := func(p *Probe) bool { return p.forgotten }
	s.probes, s.waiting = slices.DeleteFunc(s.probes, isForgotten), slices.DeleteFunc(s.waiting, isForgotten)
}

// rebuild replaces each batch that has lost probes by one of those that remain.
// That takes a tenth of a second, so with lazily, a large batch is left until
// half of it is gone or something is launched or read.
func (s *Session) rebuild(lazily bool) error {
	const small = 32
	removed := false
	for _, old := range slices.Clone(s.batches) {
		remaining := slices.DeleteFunc(slices.Clone(old.probes), func(p *Probe) bool { return p.batch != old })
		if len(remaining) == len(old.probes) || lazily && len(remaining) > max(small, len(old.probes)/2) {
			continue
		}
		if err := s.replace(old, remaining); err != nil {
			return err
		}
		removed = true
	}
	unused := s.unusedFiles()
	if !removed && lazily && len(unused) == 0 {
		return nil
	}
	// Deleting a definition clears the buffer, so it waits for a quiet moment.
	return s.send(wire.Request{Remove: &wire.Remove{Purge: !s.recording(), Files: unused}})
}

func (s *Session) replace(old *batch, remaining []*Probe) error {
	if len(remaining) > 0 {
		if err := s.tallyHits(); err != nil {
			return err
		}
		if err := s.install(remaining, old.decoding, false); err != nil {
			return fmt.Errorf("cannot arm again the probes that were armed together with that one: %w", err)
		}
	}
	if err := s.removeEvents(old.Events); err != nil {
		return err
	}
	err := s.flush()
	s.collector.RemoveBatch(old.decoding)
	s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return b == old })
	return err
}

// settle makes the kernel's state that of the session: it installs the probes
// that are waiting, and removes the sites of those that were disarmed.
func (s *Session) settle() error {
	if s.kernel == nil {
		return nil
	}
	if waiting := s.waiting; len(waiting) > 0 {
		s.waiting = nil
		left := omissions{allowed: true}
		if _, err := s.installAll(waiting, &left, false); err != nil {
			return err
		}
		if len(left.errs) > 0 {
			s.forget(slices.DeleteFunc(waiting, func(p *Probe) bool { return p.batch != nil }))
			return fmt.Errorf("%w; it has been disarmed, and the other probes stand", left.fatal())
		}
	}
	for _, b := range s.batches {
		if slices.ContainsFunc(b.probes, func(p *Probe) bool { return p.batch != b }) {
			return s.rebuild(false)
		}
	}
	return nil
}

// recording says whether any enabled event could be recorded now.
func (s *Session) recording() bool {
	return slices.ContainsFunc(s.batches, func(b *batch) bool { return b.Events[0].Audience == wire.Everyone }) ||
		len(s.batches) > 0 && s.tracedLive()
}
