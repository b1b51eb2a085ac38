package session

import (
	"slices"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// tally is the kernel's account of one probe.
type tally struct {
	// mark is the kernel's count when it was last read.
	mark uint64
	// hits and missed cover this run, since the probe last had events.
	hits   uint64
	missed bool
	// reached is the kernel's word on whether the audience hit it in this run.
	// Once it has fired, that says nothing of later silence.
	reached *bool
	fired   bool
	// unattended says that the keeper died before the counts were read.
	unattended bool
}

// counts reads the kernel's counts, by probe.
func (s *Session) counts() (hits map[schema.Key]uint64, reached map[schema.Key]*bool, err error) {
	if len(s.batches) == 0 {
		return nil, nil, nil
	}
	reply, err := s.keeper.Call(wire.Request{Count: &wire.Count{}})
	hits, reached = map[schema.Key]uint64{}, map[schema.Key]*bool{}
	for _, b := range s.batches {
		for _, event := range b.Events {
			counts := reply.Counts[event.ID]
			// The latch is the event's, so a "yes" cannot be shared out.
			shared := slices.ContainsFunc(event.Slots, func(slot schema.Slot) bool { return slot.Probe != event.Slots[0].Probe })
			for i, slot := range event.Slots {
				if p := s.byKey[slot.Probe]; !slot.Counts() || p != nil && p.batch != b {
					continue
				}
				if i < len(counts.Hits) {
					hits[slot.Probe] += counts.Hits[i]
				}
				if known := reached[slot.Probe]; counts.Reached != nil && (!shared || !*counts.Reached) && (known == nil || !*known) {
					reached[slot.Probe] = counts.Reached
				}
			}
		}
	}
	return hits, reached, err
}

// tallyHits adds the hits since the last look to each probe's account.
func (s *Session) tallyHits() error {
	hits, reached, err := s.counts()
	if err != nil {
		return err
	}
	for _, p := range s.probes {
		if t := &p.tally; p.batch != nil {
			now := max(t.mark, hits[p.Spec.Key])
			t.hits, t.mark = t.hits+now-t.mark, now
			if t.reached == nil || !*t.reached {
				t.reached = reached[p.Spec.Key]
			}
		}
	}
	return nil
}

// markHits passes over the hits since the last look.
func (s *Session) markHits(probes []*Probe) error {
	hits, _, err := s.counts()
	for _, p := range probes {
		p.tally.mark = max(p.tally.mark, hits[p.Spec.Key])
	}
	return err
}
