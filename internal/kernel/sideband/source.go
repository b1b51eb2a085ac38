package sideband

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 512 << 10
	wakeAt     = bufferSize / 8
)

// Source yields the records that one CPU writes. It needs root.
type Source struct {
	fd     int
	mapped []byte
	header *unix.PerfEventMmapPage
	data   []byte
	spill  []byte
}

// Open starts recording on each of the CPUs that is online.
func Open(cpus []int) ([]*Source, error) {
	var sources []*Source
	for _, cpu := range cpus {
		source, err := openCPU(cpu)
		if errors.Is(err, unix.ENODEV) {
			continue
		}
		if err != nil {
			for _, source := range sources {
				source.Close()
			}
			return nil, fmt.Errorf("perf_event_open: %w", err)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func openCPU(cpu int) (*Source, error) {
	attr := unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_SOFTWARE,
		Config:      unix.PERF_COUNT_SW_DUMMY,
		Sample_type: unix.PERF_SAMPLE_TIME,
		Bits: unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitMmapData | unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitTask | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
		Wakeup:  wakeAt,
		Clockid: unix.CLOCK_MONOTONIC,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	mapped, err := unix.Mmap(fd, 0, page+bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	header := (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0]))
	return &Source{fd: fd, mapped: mapped, header: header, data: mapped[page:]}, nil
}

// FD is the descriptor to poll. It wakes when the buffer begins to fill up.
func (s *Source) FD() int { return s.fd }

// Drain appends the records that have been written since the last call.
func (s *Source) Drain(out []byte) []byte {
	head, tail := atomic.LoadUint64(&s.header.Data_head), s.header.Data_tail
	pending := s.data[tail%bufferSize:]
	if size := int(head - tail); size <= len(pending) {
		pending = pending[:size]
	} else {
		s.spill = append(append(s.spill[:0], pending...), s.data[:size-len(pending)]...)
		pending = s.spill
	}
	// The kernel reports a loss only with its next record, which may never come.
	nearlyFull := len(pending) > bufferSize-unix.PathMax-mapPath-timeSize
	var last []byte
	for record, rest := split(pending); record != nil; record, rest = split(rest) {
		if last = record; matters(record) {
			out = append(out, record...)
		}
	}
	if nearlyFull && last != nil {
		out = le.AppendUint32(out, unix.PERF_RECORD_LOST)
		out = le.AppendUint16(le.AppendUint16(out, 0), headerSize+timeSize)
		out = append(out, last[len(last)-timeSize:]...)
	}
	atomic.StoreUint64(&s.header.Data_tail, head)
	return out
}

// Close stops recording.
func (s *Source) Close() {
	_ = unix.Munmap(s.mapped)
	_ = unix.Close(s.fd)
}
