package sideband

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/procfs"
)

// cpus is a source for each CPU.
type cpus struct{ sources []*source }

// openCPUs starts recording on each CPU that is online. bits chooses the kinds of
// record, and fields what each has before its time.
func openCPUs(fields, bits uint64) (*cpus, error) {
	all := &cpus{}
	for cpu := range max(procfs.PossibleCPUs(), runtime.NumCPU()) {
		s, err := openCPU(cpu, fields, bits)
		if errors.Is(err, unix.ENODEV) {
			continue
		}
		if err != nil {
			all.Close()
			return nil, fmt.Errorf("perf_event_open: %w", err)
		}
		all.sources = append(all.sources, s)
	}
	return all, nil
}

// FDs are the descriptors to poll. Each wakes when its buffer begins to fill up.
func (c *cpus) FDs() []int {
	fds := make([]int, len(c.sources))
	for i, s := range c.sources {
		fds[i] = s.fd
	}
	return fds
}

// Close stops recording.
func (c *cpus) Close() {
	for _, s := range c.sources {
		s.close()
	}
}
