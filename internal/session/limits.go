package session

import (
	"errors"

	"golang.org/x/sys/unix"

	"probesh/internal/render"
	"probesh/internal/wire"
)

// Limits bound what a session records.
type Limits struct {
	// BufferKB is the size of each CPU's buffer in the kernel. With 0 it begins
	// small, and grows if the session proves busy.
	BufferKB int
	// MemoryBytes is the most that the events of one trace may take.
	MemoryBytes int64
}

// defaultMemory holds some 150 million events, or fills half of a small machine.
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
		if before := s.limits.BufferKB; change.BufferKB != 0 {
			s.limits.BufferKB = change.BufferKB
			if err := s.applyBufferSize(); err != nil {
				s.limits.BufferKB = before
				return err
			}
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

func (s *Session) applyBufferSize() error {
	if s.kernel == nil || s.limits.BufferKB == 0 {
		return nil
	}
	return s.send(wire.Request{BufferKB: s.limits.BufferKB})
}

func (s *Session) warnFull(limit int64) {
	s.Console.Warnf("the trace has reached its memory limit of %s, so recording has stopped until it is read; "+
		"what it has is kept. Raise the limit with configure(memory_mb=...), or --memory-mb", render.Bytes(limit))
}
