package sessions

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/tracefs"
)

// Erase removes a session's instances and events. It goes by what the kernel
// lists, so it serves for a session whose keeper died at any point.
func Erase(fs *tracefs.FS, id ID) error {
	var errs []error
	// Instances go first, since deleting an event costs a wait for each buffer
	// that it must clear. The Traced one goes last: it bears the lock.
	for _, audience := range []wire.Audience{wire.Everyone, wire.Traced} {
		if instance := fs.Instance(id.Instance(audience)); instance.Exists() {
			_ = instance.SetRecording(false) // only to spare the traced programs
			errs = append(errs, instance.DisableAll(), instance.Remove())
		}
	}
	events, err := fs.Events(id.group())
	for _, event := range events {
		errs = append(errs, fs.Delete(event))
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("cannot remove all of the probes: %w; "+
			"close what has these files open, then run `probesh clean`", err)
	}
	return nil
}

// List finds every session that has a keeper, an instance or an event.
func List() ([]wire.SessionStatus, error) {
	fs, err := tracefs.Mount()
	if err != nil {
		return nil, err
	}
	instances, err := fs.Instances()
	if err != nil {
		return nil, err
	}
	groups, err := fs.Groups()
	if err != nil {
		return nil, err
	}
	ids := livingSessions()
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
			sessions = append(sessions, wire.SessionStatus{ID: string(id), Live: live, Kept: KeptName(fs, id)})
		}
	}
	return sessions, nil
}

func hasInstance(fs *tracefs.FS, id ID) bool {
	return fs.Instance(id.Instance(wire.Traced)).Exists() || fs.Instance(id.Instance(wire.Everyone)).Exists()
}

func inUse(fs *tracefs.FS, id ID) bool {
	lock, err := Claim(fs, id)
	return err != nil || lock.Close() != nil
}

var errInUse = errors.New("another probesh is using that session; wait for it to end")

// Claim takes a session that no keeper holds. Its first keeper holds it before it
// has an instance to lock, and after it has removed it.
func Claim(fs *tracefs.FS, id ID) (io.Closer, error) {
	pid, _, ok := id.pids()
	if !ok {
		return nil, fmt.Errorf("%q is not the id of a session", id)
	}
	if procfs.HasArgument(pid, wire.KeeperArg) {
		return nil, errInUse
	}
	lock, err := fs.Instance(id.Instance(wire.Traced)).Lock()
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

// Discard erases a session that no keeper holds.
func Discard(id ID) error {
	fs, err := tracefs.Mount()
	if err != nil {
		return err
	}
	lock, err := Claim(fs, id)
	if err != nil {
		return err
	}
	return errors.Join(Erase(fs, id), lock.Close())
}

// Sweep erases the sessions whose keeper and owner have both died, unless they are kept. A
// living owner may yet salvage its events. What fails is left for `probesh clean` to report.
func Sweep() {
	fs, mounted := tracefs.Find()
	if !mounted || !procfs.InInitialPIDNamespace() { // from within one, nobody else is seen to live
		return
	}
	instances, _ := fs.Instances()
	for _, name := range instances {
		id, ours := sessionOf(name)
		if !ours || !isAbandoned(fs, id) { // even a moment's claim would keep it from being resumed
			continue
		}
		if lock, err := Claim(fs, id); err == nil {
			if isAbandoned(fs, id) {
				_ = Erase(fs, id)
			}
			_ = lock.Close()
		}
	}
}

func isAbandoned(fs *tracefs.FS, id ID) bool {
	_, owner, _ := id.pids()
	if info, exists := procfs.Look(int(owner)); exists && !info.Ended {
		return false
	}
	_, err := fs.Format(id.keptMark())
	return errors.Is(err, os.ErrNotExist)
}
