package sideband

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/procfs"
)

// cpus is a source for each CPU that is online.
//
// A CPU that goes offline, as all but one do in a suspend, loses its source for good, and
// the kernel does not say so. So the sources are checked from time to time.
type cpus struct {
	fields, bits uint64
	byCPU        []*source // nil for a CPU that is offline
	checked      time.Time
}

// openCPUs starts recording on each CPU that is online. bits chooses the kinds of
// record, and fields what each has before its time.
func openCPUs(fields, bits uint64) (*cpus, error) {
	count := max(procfs.PossibleCPUs(), runtime.NumCPU())
	c := &cpus{fields: fields, bits: bits, byCPU: make([]*source, count), checked: time.Now()}
	for cpu := range c.byCPU {
		s, err := openSource(anyThread, cpu, fields, bits)
		if err != nil && !errors.Is(err, unix.ENODEV) {
			c.Close()
			return nil, fmt.Errorf("perf_event_open: %w", err)
		}
		c.byCPU[cpu] = s
	}
	return c, nil
}

// CheckSoon has the next drain check the sources.
func (c *cpus) CheckSoon() { c.checked = time.Time{} }

// drain gives take the records of each CPU in turn. Those of a CPU that was not watched
// for a time end in a PERF_RECORD_LOST.
func (c *cpus) drain(scratch []byte, take func(records []byte)) []byte {
	const interval = 100 * time.Millisecond
	check := time.Since(c.checked) > interval
	if check {
		c.checked = time.Now()
	}
	for cpu, s := range c.byCPU {
		scratch = scratch[:0]
		if s != nil {
			scratch = s.drain(scratch)
		}
		if check && c.revive(cpu) {
			scratch = appendRecord(scratch, unix.PERF_RECORD_LOST, nil, clock.Now())
		}
		take(scratch)
	}
	return scratch
}

// revive gives a CPU a source that works, if it can, and says whether there was a lapse.
func (c *cpus) revive(cpu int) (lapsed bool) {
	old := c.byCPU[cpu]
	if old != nil && old.pollRunning() {
		return false
	}
	if old != nil {
		old.close()
	}
	fresh, err := openSource(anyThread, cpu, c.fields, c.bits)
	c.byCPU[cpu] = fresh
	return old != nil || !errors.Is(err, unix.ENODEV)
}

// FDs are the descriptors to poll. Each wakes when its buffer begins to fill up. A drain
// may change them.
func (c *cpus) FDs() (fds []int) {
	for _, s := range c.byCPU {
		if s != nil {
			fds = append(fds, s.fd)
		}
	}
	return fds
}

// Close stops recording.
func (c *cpus) Close() {
	for _, s := range c.byCPU {
		if s != nil {
			s.close()
		}
	}
}
