package keeper

import (
	"slices"
	"sync"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// lazyTracefs mounts tracefs on first need.
type lazyTracefs struct {
	mu sync.Mutex
	fs *tracefs.FS
}

func (l *lazyTracefs) get() (fs *tracefs.FS, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fs == nil {
		l.fs, err = tracefs.Mount()
	}
	return l.fs, err
}

// savedNames are the kernel's names for threads in ftrace's records, if tracefs is in use.
func (l *lazyTracefs) savedNames() map[int32]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fs == nil {
		return nil
	}
	return l.fs.SavedNames()
}

func (k *keeper) tracepoints() ([]string, error) {
	fs, err := k.tracefs.get()
	if err != nil {
		return nil, err
	}
	all, err := fs.Tracepoints()
	return slices.DeleteFunc(all, isOurs), err
}

func (k *keeper) sessions() ([]wire.SessionStatus, error) {
	fs, err := k.tracefs.get()
	if err != nil {
		return nil, err
	}
	return listSessions(fs)
}

func (k *keeper) discard(id sessionID) error {
	fs, err := k.tracefs.get()
	if err != nil {
		return err
	}
	return discard(fs, id)
}
