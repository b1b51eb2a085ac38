package session

import (
	"context"

	"probesh/internal/engine"
)

// Engine says which engine records probes in programs' code. Finding out may start the
// keeper, and so ask the user for a password.
func (s *Session) Engine(ctx context.Context) (choice engine.Choice, err error) {
	err = s.do(func() error {
		choice, err = s.engine.Choose(ctx)
		return err
	})
	return choice, err
}

// engineInUse is the zero Choice until the keeper runs, and never starts that.
func (s *Session) engineInUse() (choice engine.Choice) {
	if s.recorder.Gone() != nil {
		choice, _ = s.engine.Choose(s.life) // an engine that cannot be had is not in use
	}
	return choice
}
