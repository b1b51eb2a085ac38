package ftrace

import (
	"errors"

	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/wire"
)

func (s *Source) keep(name string) error {
	err := sessions.MarkKept(s.fs, s.ID, name)
	s.Kept = sessions.KeptName(s.fs, s.ID) != ""
	return err
}

// Adopt takes over a kept session, or one whose keeper died, and describes what it traces.
func (s *Source) Adopt(adoption *wire.Adoption, description *wire.Session) (err error) {
	s.claim, err = sessions.Claim(s.fs, s.ID)
	if err != nil {
		return err
	}
	traced := s.fs.Instance(s.ID.Instance(wire.Traced))
	if !traced.Exists() {
		return errors.New("that session's probes are no longer in the kernel")
	}
	s.Kept = true // a failure below must leave the session as it was
	for _, audience := range []wire.Audience{wire.Traced, wire.Everyone} {
		if instance := s.fs.Instance(s.ID.Instance(audience)); instance.Exists() {
			if err := s.watch(audience, instance, adoption.Reported); err != nil {
				return err
			}
		}
	}
	for _, definition := range adoption.Events {
		e, err := s.newEvent(definition)
		if err != nil {
			return err
		}
		e.enabled, e.latch = true, wantsLatch(definition)
		s.events[e.ID] = e
	}
	description.Followed, err = traced.Followed()
	if err != nil {
		return err
	}
	description.Names = s.fs.SavedNames()
	s.Kept = sessions.KeptName(s.fs, s.ID) != ""
	return nil
}
