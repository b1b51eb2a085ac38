package perf

import (
	"fmt"
	"runtime"
	"time"

	"probesh/internal/kernel/procfs"
)

// PerCPU is a ring for each CPU that is online.
//
// A CPU that goes offline, as all but one do in a suspend, loses its events for good, and
// the kernel does not say so. So the rings are checked from time to time.
type PerCPU struct {
	// Rings has nil for a CPU that is offline.
	Rings   []*Ring
	size    int
	events  []Event
	checked time.Time
}

// CPUs is the number of CPUs that the machine may come to have.
func CPUs() int { return max(procfs.PossibleCPUs(), runtime.NumCPU()) }

// OpenPerCPU starts the events on each CPU that is online, for every thread.
func OpenPerCPU(size int, events ...Event) (*PerCPU, error) {
	p := &PerCPU{Rings: make([]*Ring, CPUs()), size: size, events: events, checked: time.Now()}
	for cpu := range p.Rings {
		ring, err := Open(AnyThread, cpu, size, events...)
		if err != nil && !IsOffline(err) {
			p.Close()
			return nil, fmt.Errorf("perf_event_open: %w", err)
		}
		p.Rings[cpu] = ring
	}
	return p, nil
}

// CheckSoon has the next Check look, however recent the last one was.
func (p *PerCPU) CheckSoon() { p.checked = time.Time{} }

// Check gives each CPU a ring that works, if it can, and lists those that were not watched for
// a time. It drops the records of the rings that it replaces.
func (p *PerCPU) Check() (lapsed []int) {
	const interval = 100 * time.Millisecond
	if time.Since(p.checked) < interval {
		return nil
	}
	p.checked = time.Now()
	for cpu, old := range p.Rings {
		if old != nil && old.PollRunning() {
			continue
		}
		if old != nil {
			old.Close()
		}
		fresh, err := Open(AnyThread, cpu, p.size, p.events...)
		p.Rings[cpu] = fresh
		if old != nil || !IsOffline(err) {
			lapsed = append(lapsed, cpu)
		}
	}
	return lapsed
}

// FDs are the descriptors to poll. Each wakes when its buffer begins to fill up. Check may change them.
func (p *PerCPU) FDs() (fds []int) {
	for _, ring := range p.Rings {
		if ring != nil {
			fds = append(fds, ring.FD())
		}
	}
	return fds
}

// Close stops recording.
func (p *PerCPU) Close() {
	for _, ring := range p.Rings {
		if ring != nil {
			ring.Close()
		}
	}
}
