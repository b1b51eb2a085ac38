package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"probesh/internal/procfs"
	"probesh/internal/tracefs"
	"probesh/internal/wire"
)

// erase removes a session's instances and events. It goes by what the kernel
// lists, so it serves for a session whose keeper died at any point.
func erase(fs *tracefs.FS, id sessionID) error {
	var errs []error
	// Instances go first, since deleting an event costs a wait for each buffer
	// that it must clear. The Traced one goes last: it bears the lock.
	for _, audience := range []wire.Audience{wire.Everyone, wire.Traced} {
		if instance := fs.Instance(id.instance(audience)); instance.Exists() {
			_ = instance.SetRecording(false) // only to spare the traced programs
			errs = append(errs, instance.DisableAll(), instance.Remove())
		}
	}
	events, err := fs.Events(id.group())
	for _, event := range events {
		errs = append(errs, fs.Delete(event))
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("cannot remove all of the probes: %w; close what has these files open, then run `probesh clean`", err)
	}
	return nil
}

// listSessions finds every session that has an instance or an event.
func listSessions(fs *tracefs.FS) ([]wire.SessionStatus, error) {
	instances, err := fs.Instances()
	if err != nil {
		return nil, err
	}
	groups, err := fs.Groups()
	if err != nil {
		return nil, err
	}
	var ids []sessionID
	for _, name := range slices.Concat(instances, groups) {
		if id, ok := sessionOf(name); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	var sessions []wire.SessionStatus
	for _, id := range slices.Compact(ids) {
		live := inUse(fs, id)
		// One that has just ended by itself is not dead, but gone.
		if events, _ := fs.Events(id.group()); live || len(events) > 0 || hasInstance(fs, id) {
			sessions = append(sessions, wire.SessionStatus{ID: string(id), Live: live, Kept: keptName(fs, id)})
		}
	}
	return sessions, nil
}

func hasInstance(fs *tracefs.FS, id sessionID) bool {
	return fs.Instance(id.instance(wire.Traced)).Exists() || fs.Instance(id.instance(wire.Everyone)).Exists()
}

func inUse(fs *tracefs.FS, id sessionID) bool {
	lock, err := claim(fs, id)
	return err != nil || lock.Close() != nil
}

var errInUse = errors.New("another probesh is using that session; wait for it to end")

// claim takes a session that no keeper holds. Its founder holds it before it
// has an instance to lock, and after it has removed it.
func claim(fs *tracefs.FS, id sessionID) (io.Closer, error) {
	pid, ok := id.founder()
	if !ok {
		return nil, fmt.Errorf("%q is not the id of a session", id)
	}
	if procfs.HasArgument(pid, Arg) {
		return nil, errInUse
	}
	lock, err := fs.Instance(id.instance(wire.Traced)).Lock()
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		return nil, errInUse
	case errors.Is(err, os.ErrNotExist):
		return io.NopCloser(nil), nil
	case err != nil:
		return nil, err
	}
	return lock, nil
}

// discard erases a session that no keeper holds.
func discard(fs *tracefs.FS, id sessionID) error {
	lock, err := claim(fs, id)
	if err != nil {
		return err
	}
	return errors.Join(erase(fs, id), lock.Close())
}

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
