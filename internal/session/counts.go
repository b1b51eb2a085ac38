package session

// runCounts is the kernel's account of one probe over a run, which lasts from a launch, an
// attach or a fresh read to the next. A script that reads in slices thus gets verdicts
// on the whole run.
type runCounts struct {
	// mark is the engine's count when it was last read.
	mark uint64
	// hits, and whether events were lost, cover the run since the probe last had events.
	hits   uint64
	missed bool
	// reached is the kernel's word on whether the audience hit it in this run.
	// Once it has fired, that says nothing of later silence.
	reached *bool
	fired   bool
}

// hitsUse says what becomes of the hits since the counts were last read.
type hitsUse bool

const (
	addHits  hitsUse = true
	skipHits hitsUse = false
)

// readCounts brings each probe's counts up to the engine's count.
func (s *Session) readCounts(use hitsUse) error {
	counts, err := s.engine.Counts(s.life)
	if err != nil {
		return err
	}
	for key, count := range counts {
		t := &s.byKey[key].counts
		if use == addHits {
			t.hits += count.Hits - t.mark
			t.reached = count.Reached
		}
		t.mark, s.byKey[key].account.latest = count.Hits, count
	}
	return nil
}

// newRun drops the evidence that has been reported.
func (s *Session) newRun() error {
	if s.readUntil == 0 {
		return nil
	}
	for _, p := range s.probes {
		p.counts = runCounts{mark: p.counts.mark}
	}
	since := s.readUntil
	s.readUntil = 0
	return s.engine.NewRun(s.life, since)
}
