package sideband

import (
	"errors"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 512 << 10
	wakeAt     = bufferSize / 8
)

// source yields the records that one CPU writes.
type source struct {
	fd     int
	mapped []byte
	header *unix.PerfEventMmapPage
	data   []byte
	spill  []byte
}

const anyThread, anyCPU = -1, -1

func openSource(tid, cpu int, fields, bits uint64) (*source, error) {
	attr := unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_SOFTWARE,
		Config:      unix.PERF_COUNT_SW_DUMMY,
		Sample_type: fields | unix.PERF_SAMPLE_TIME,
		Bits:        bits | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED,
		Wakeup:      wakeAt,
		Clockid:     unix.CLOCK_MONOTONIC,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	mapped, err := unix.Mmap(fd, 0, page+bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	header := (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0]))
	return &source{fd: fd, mapped: mapped, header: header, data: mapped[page:]}, nil
}

// drain appends the records that have been written since the last call.
func (s *source) drain(out []byte) []byte {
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
		last = record
		if matters(record) {
			out = append(out, record...)
		}
	}
	if nearlyFull && last != nil {
		out = appendRecord(out, unix.PERF_RECORD_LOST, nil, timeOf(last))
	}
	atomic.StoreUint64(&s.header.Data_tail, head)
	return out
}

// pollRunning finds out whether the source still records, by whether its clock advances.
func (s *source) pollRunning() bool {
	const coarsestTick = 11 * time.Millisecond
	first := s.readTime()
	if s.readTime() != first {
		return true
	}
	time.Sleep(coarsestTick)
	return s.readTime() != first
}

func (s *source) readTime() uint64 {
	var countAndTime [16]byte
	_, _ = unix.Read(s.fd, countAndTime[:]) // one that cannot be read stays at 0
	return le.Uint64(countAndTime[8:])
}

func (s *source) close() {
	_ = unix.Munmap(s.mapped)
	_ = unix.Close(s.fd)
}
