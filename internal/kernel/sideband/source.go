package sideband

import (
	"golang.org/x/sys/unix"

	"probesh/internal/kernel/perf"
)

const bufferSize = 512 << 10

// event counts nothing. bits chooses the kinds of record that it gives.
func event(bits uint64) perf.Event {
	return perf.Event{PerfEventAttr: unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Bits: bits,
	}}
}

// drain appends the records that have been written to a ring since the last call.
func drain(out []byte, ring *perf.Ring) []byte {
	isFull := ring.Begin(unix.PathMax + mapPath + timeSize)
	var last []byte
	for record := ring.Peek(); record != nil; record = ring.Peek() {
		ring.Skip(record)
		last = record
		if matters(record) {
			out = append(out, record...)
		}
	}
	if isFull && last != nil {
		out = appendRecord(out, unix.PERF_RECORD_LOST, nil, timeOf(last))
	}
	ring.Release()
	return out
}
