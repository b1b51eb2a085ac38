// Package perf opens the kernel's perf events, and reads their buffers.
package perf

import (
	"encoding/binary"
	"errors"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AnyThread and AnyCPU widen an event.
const (
	AnyThread = -1
	AnyCPU    = -1
)

// HeaderSize is the size of the start of each record: its type, its flags and its size.
const HeaderSize = 8

var le = binary.LittleEndian

// Ring is a buffer that some events of one CPU write their records to. Each record ends
// with its time, or has that among its first fields if it is a sample.
type Ring struct {
	events []int // the first owns the buffer
	mapped []byte
	header *unix.PerfEventMmapPage
	data   []byte
	// next is where the next record begins, and end where those of this reading do.
	next, end uint64
	spill     []byte
}

// Event says what to record.
type Event struct {
	unix.PerfEventAttr
	// Filter is a condition on a tracepoint's fields, or empty.
	Filter string
}

// Open starts the events, with a buffer of size bytes: a power of two, and whole pages.
// Poll wakes each time that a sixth of it has been written.
func Open(tid, cpu, size int, events ...Event) (_ *Ring, err error) {
	r := &Ring{}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	for _, event := range events {
		attr := event.PerfEventAttr
		attr.Size, attr.Clockid, attr.Wakeup = uint32(unsafe.Sizeof(attr)), unix.CLOCK_MONOTONIC, uint32(size/6)
		attr.Bits |= unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark | unix.PerfBitDisabled
		attr.Sample_type |= unix.PERF_SAMPLE_TIME
		attr.Read_format = unix.PERF_FORMAT_TOTAL_TIME_ENABLED
		fd, err := unix.PerfEventOpen(&attr, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if err != nil {
			return nil, err
		}
		r.events = append(r.events, fd)
		if err := r.start(fd, size, event.Filter); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Ring) start(fd, size int, filter string) (err error) {
	if r.mapped != nil {
		err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.FD())
	} else {
		page := os.Getpagesize()
		r.mapped, err = unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err == nil {
			r.header, r.data = (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.mapped[0])), r.mapped[page:]
		}
	}
	if err == nil && filter != "" {
		err = ioctl(fd, unix.PERF_EVENT_IOC_SET_FILTER, unsafe.Pointer(&append([]byte(filter), 0)[0]))
	}
	if err != nil {
		return err
	}
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0)
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// SetPeriod has one of the events record every so many of its occurrences.
func (r *Ring) SetPeriod(event int, period uint64) error {
	return ioctl(r.events[event], unix.PERF_EVENT_IOC_PERIOD, unsafe.Pointer(&period))
}

// FD is the descriptor to poll.
func (r *Ring) FD() int { return r.events[0] }

// Begin makes Peek give the records that have been written by now. It reports whether the
// buffer has no room for one of a size: the kernel tells of a loss only with its next record.
func (r *Ring) Begin(largest int) (isFull bool) {
	r.end = atomic.LoadUint64(&r.header.Data_head)
	return int(r.end-r.header.Data_tail) > len(r.data)-largest
}

// Peek returns the next record, or nil. It is good until Release.
func (r *Ring) Peek() []byte {
	if r.next >= r.end {
		return nil
	}
	rest := r.data[r.next&uint64(len(r.data)-1):]
	size := max(int(le.Uint16(rest[6:])), HeaderSize)
	if size <= len(rest) {
		return rest[:size]
	}
	r.spill = append(append(r.spill[:0], rest...), r.data[:size-len(rest)]...) // only one record of a reading wraps
	return r.spill
}

// Skip moves past the record that Peek gave.
func (r *Ring) Skip(record []byte) { r.next += uint64(len(record)) }

// Release gives the room of the records that were skipped back to the kernel.
func (r *Ring) Release() { atomic.StoreUint64(&r.header.Data_tail, r.next) }

// PollRunning finds out whether the events still record, by whether their clock advances.
func (r *Ring) PollRunning() bool {
	const coarsestTick = 11 * time.Millisecond
	first := r.readTime()
	if r.readTime() != first {
		return true
	}
	time.Sleep(coarsestTick)
	return r.readTime() != first
}

func (r *Ring) readTime() uint64 {
	var countAndTime [16]byte
	_, _ = unix.Read(r.FD(), countAndTime[:]) // one that cannot be read stays at 0
	return le.Uint64(countAndTime[8:])
}

// Close stops recording.
func (r *Ring) Close() {
	if r.mapped != nil {
		_ = unix.Munmap(r.mapped)
	}
	for _, fd := range r.events {
		_ = unix.Close(fd)
	}
}

// IsOffline reports whether Open failed only because its CPU is offline.
func IsOffline(err error) bool { return errors.Is(err, unix.ENODEV) }
