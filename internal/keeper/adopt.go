package keeper

import (
	"errors"
	"fmt"
	"io"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// The name of a kept session is spelled by the fields of its mark, one for each
// byte: "n0_119" is a "w" in the first place.
const keptField = "n%d_%d"

func keptName(fs *tracefs.FS, id sessionID) string {
	format, _ := fs.Format(id.keptMark())
	var name []byte
	for _, field := range format.Fields {
		var place, char uint8
		if _, err := fmt.Sscanf(field.Name, keptField, &place, &char); err == nil {
			name = append(name, char)
		}
	}
	return string(name)
}

// keep marks the session as kept under a name, or, for "", as not kept.
func (s *ftrace) keep(name string) error {
	if name != "" {
		if err := wire.CheckKeptName(name); err != nil {
			return err
		}
		lock, err := s.reserve(name)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
	}
	mark := s.id.keptMark()
	if err := s.fs.Delete(mark); err != nil {
		return err
	}
	s.kept = false
	if name == "" {
		return nil
	}
	line := fmt.Sprintf("p:%s /proc/self/exe:0", mark)
	for place, char := range []byte(name) {
		line += " " + fmt.Sprintf(keptField, place, char) + `=\0:u8`
	}
	if err := s.fs.Define(mark, []string{line}); err != nil {
		return fmt.Errorf("cannot mark the session as kept: %w", err)
	}
	s.kept = true
	return nil
}

// reserve keeps other keepers from taking any name until the result is closed, and
// fails if one already has this name.
func (s *ftrace) reserve(name string) (io.Closer, error) {
	lock, err := s.fs.LockInstances()
	if err != nil {
		return nil, err
	}
	groups, err := s.fs.Groups()
	for _, group := range groups {
		if id, ours := sessionOf(group); ours && id != s.id && keptName(s.fs, id) == name {
			err = wire.NameTaken(name)
		}
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// adopt takes over a kept session, or one whose keeper died. It returns the threads
// that the session traces.
func (s *ftrace) adopt(adopt *wire.Adopt) (followed []int32, err error) {
	s.id = sessionID(adopt.ID)
	s.fs, err = s.mount.get()
	if err != nil {
		return nil, err
	}
	s.claim, err = claim(s.fs, s.id)
	if err != nil {
		return nil, err
	}
	traced := s.fs.Instance(s.id.instance(wire.Traced))
	if !traced.Exists() {
		return nil, errors.New("that session's probes are no longer in the kernel")
	}
	s.kept = true // a failure below must leave the session as it was
	for _, audience := range []wire.Audience{wire.Traced, wire.Everyone} {
		if instance := s.fs.Instance(s.id.instance(audience)); instance.Exists() {
			if err := s.watch(audience, instance, adopt.Reported); err != nil {
				return nil, err
			}
		}
	}
	for _, definition := range adopt.Events {
		e, err := s.newEvent(definition)
		if err != nil {
			return nil, err
		}
		e.enabled, e.latch = true, wantsLatch(definition)
		s.events[e.ID] = e
	}
	followed, err = traced.Followed()
	if err != nil {
		return nil, err
	}
	s.kept = keptName(s.fs, s.id) != ""
	return followed, nil
}
