package session

import (
	"cmp"
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/ui/render"
)

// Limits bound what a session records.
type Limits struct {
	// BufferKB is the size of each CPU's buffer in the kernel. With 0 it is
	// chosen to suit the probes.
	BufferKB int
	// MemoryBytes is the most that the events of one trace may take.
	MemoryBytes int64
}

// defaultMemory holds over 100 million events, or fills half of a small machine.
func defaultMemory() int64 {
	const most = 4 << 30
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return most
	}
	return min(most, int64(info.Totalram)*int64(info.Unit)/2)
}

// Configure changes those limits that are not 0, and returns them all.
func (s *Session) Configure(change Limits) (now Limits, err error) {
	if change.MemoryBytes < 0 {
		return now, errors.New("the memory limit must be above 0")
	}
	if change.BufferKB != 0 {
		if err := wire.CheckBufferKB(change.BufferKB); err != nil {
			return now, err
		}
	}
	err = s.do(func() error {
		if change.BufferKB != 0 {
			if err := s.resizeBuffer(change.BufferKB); err != nil {
				return err
			}
			s.limits.BufferKB = change.BufferKB
		}
		if change.MemoryBytes != 0 {
			s.limits.MemoryBytes = change.MemoryBytes
			s.collector.SetLimit(change.MemoryBytes)
		}
		now = s.limits
		return nil
	})
	return now, err
}

// resizeBuffer refuses while events are being recorded: the kernel would drop
// some of them, and not count those as lost.
func (s *Session) resizeBuffer(kb int) error {
	if s.kernel == nil || kb == s.bufferKB {
		return nil
	}
	if s.recording() {
		return errors.New("the buffer cannot be resized while it records, because events would be dropped; call configure() before arm()")
	}
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.send(wire.Request{BufferKB: kb}); err != nil {
		return err
	}
	s.bufferKB = kb
	return nil
}

// wantedBufferKB is the size that was configured, or else the usual one, which
// holds a tenth of a second of the busiest function; a larger one would slow
// every start. Machines with many CPUs get less for each.
func (s *Session) wantedBufferKB(large bool) int {
	const usualKB, largeKB, fullShareCPUs = 4 << 10, 16 << 10, 16
	kb := usualKB
	if large {
		kb = largeKB
	}
	return cmp.Or(s.limits.BufferKB, kb*fullShareCPUs/min(max(runtime.NumCPU(), fullShareCPUs), 3*fullShareCPUs))
}

func (s *Session) warnFull(limit int64) {
	s.Console.Warnf("the trace has reached its memory limit of %s, so recording has stopped until it is read; "+
		"what it has is kept. Raise the limit with configure(memory_mb=...), or --memory-mb", render.Bytes(limit))
}
