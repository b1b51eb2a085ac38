package keeper

import (
	"errors"
	"fmt"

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
func (s *session) keep(name string) error {
	if name != "" {
		if err := wire.CheckKeptName(name); err != nil {
			return err
		}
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

// adopt takes over a kept session, or one whose keeper died.
func (s *session) adopt(adopt *wire.Adopt) (err error) {
	s.id = sessionID(adopt.ID)
	if s.claim, err = claim(s.fs, s.id); err != nil {
		return err
	}
	traced := s.fs.Instance(s.id.instance(wire.Traced))
	if !traced.Exists() {
		return errors.New("that session's probes are no longer in the kernel")
	}
	s.kept = true // a failure below must leave the session as it was
	s.drainer.reported = adopt.Reported
	for _, audience := range []wire.Audience{wire.Traced, wire.Everyone} {
		if instance := s.fs.Instance(s.id.instance(audience)); instance.Exists() {
			if err := s.watch(audience, instance); err != nil {
				return err
			}
		}
	}
	if s.description.Followed, err = traced.Followed(); err != nil {
		return err
	}
	if err := s.adoptProbes(adopt); err != nil {
		return err
	}
	s.kept = keptName(s.fs, s.id) != ""
	return nil
}

func (s *session) adoptProbes(adopt *wire.Adopt) error {
	for _, adopted := range adopt.Files {
		f, err := openFile(adopted.File)
		if err != nil { // its probes live on in the processes that still map it
			f = &file{File: adopted.File}
		}
		f.mapped = adopted.Mapped
		s.files[f.ID] = f
	}
	for _, definition := range adopt.Events {
		e, err := s.newEvent(definition)
		if err != nil {
			return err
		}
		e.enabled, e.latch = true, wantsLatch(definition)
		s.events[e.ID] = e
	}
	return nil
}
