package session

import "time"

// watchBudget has the engine look at what its own probes cost, from when it first has any.
func (s *Session) watchBudget() {
	const every = 100 * time.Millisecond
	if s.isWatchingBudget || !s.engine.HasOwnProbes() {
		return
	}
	s.isWatchingBudget = true
	go func() {
		for s.keepBudget() {
			time.Sleep(every)
		}
	}()
}

// keepBudget says whether to go on. It leaves any error to the next operation, which can report it.
func (s *Session) keepBudget() bool {
	defer s.lock.hold()()
	s.isWatchingBudget = s.life.Err() == nil && s.engine.Err() == nil && s.engine.HasOwnProbes()
	if s.isWatchingBudget {
		_ = s.engine.KeepBudget(s.life, s.hitCost)
	}
	return s.isWatchingBudget
}

// hitCost returns the time that a hit takes which reads a few words of memory.
func (s *Session) hitCost() int64 {
	const usual = int64(3 * time.Microsecond)
	if table, _ := s.costTable(); table != nil {
		return table.OfReadingHit()
	}
	return usual
}
