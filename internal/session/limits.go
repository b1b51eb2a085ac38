package session

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"probesh/internal/engine"
)

// Limits bound what a session records.
type Limits struct {
	engine.Settings
	// MemoryBytes is the most that the events of one trace may take.
	MemoryBytes int64
}

// defaultMemory holds over 100 million events, or fills half of a small machine. The
// machine is the shell's, which stores them.
func defaultMemory() int64 {
	const most = 4 << 30
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return most
	}
	return min(most, int64(info.Totalram)*int64(info.Unit)/2)
}

// Configure lets change alter the limits, and returns them all. After an error they
// are as they were.
func (s *Session) Configure(change func(*Limits)) (now Limits, err error) {
	err = s.do(func() error {
		wanted := s.limits
		change(&wanted)
		if err := wanted.check(); err != nil {
			return err
		}
		if wanted.Settings != s.limits.Settings {
			if err := s.engine.Configure(s.life, wanted.Settings); err != nil {
				return err
			}
		}
		s.engine.SetLimit(wanted.MemoryBytes)
		s.limits, now = wanted, wanted
		s.watchBudget()
		return nil
	})
	return now, err
}

func (l Limits) check() error {
	if l.MemoryBytes <= 0 {
		return errors.New("the memory limit must be above 0")
	}
	return l.Check()
}

// Engine says which engine records probes in programs' code. Finding out may start the
// keeper, and so ask the user for a password.
func (s *Session) Engine(ctx context.Context) (choice engine.Choice, err error) {
	err = s.do(func() error {
		choice, err = s.engine.Choose(ctx)
		return err
	})
	return choice, err
}
