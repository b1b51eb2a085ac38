package ftrace

import (
	"errors"
	"fmt"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
)

// wantsLatch says whether to watch for a thread reaching an event whose filter may drop
// the record; see tracefs.Instance.SetLatch.
func wantsLatch(e wire.Event) bool {
	const latchStaysInInstance = 517
	return e.Filter != nil && kernelVersion() >= latchStaysInInstance
}

// kernelVersion is major*100 + minor. It is only for faults that no file shows.
func kernelVersion() int {
	var major, minor int
	_, _ = fmt.Sscanf(procfs.KernelRelease(), "%d.%d", &major, &minor)
	return major*100 + minor
}

// hits reads the kernel's counts until it has a line for each of our sites.
func (s *Source) hits() (hits map[string][]uint64, err error) {
	const attempts = 100
	for range attempts {
		hits, err = s.fs.Hits(s.ID.EventPrefix())
		whole := true
		for _, e := range s.events {
			whole = whole && (!e.enabled || len(hits[e.name.Name]) == len(e.Sites))
		}
		if whole || err != nil {
			return hits, err
		}
	}
	return nil, errors.New("the kernel's list of hit counts lacks some of this session's probes; " +
		"has another tool removed them?")
}

func (s *Source) count(reset bool) (map[wire.EventID]wire.Counts, error) {
	hits, err := s.hits()
	if err != nil {
		return nil, err
	}
	all := map[wire.EventID]wire.Counts{}
	for id, e := range s.events {
		counts := wire.Counts{Hits: hits[e.name.Name]}
		if e.latch {
			reached, err := e.instance.Latched(e.name)
			if err != nil {
				return nil, err
			}
			counts.Reached = &reached
			if reached && reset {
				e.latch = e.instance.SetLatch(e.name, false) == nil && e.instance.SetLatch(e.name, true) == nil
			}
		}
		all[id] = counts
	}
	return all, nil
}
