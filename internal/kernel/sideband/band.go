package sideband

import (
	"iter"

	"golang.org/x/sys/unix"

	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/perf"
	"probesh/internal/kernel/procfs"
)

// introduction is the type of our own records, which are laid out as perf's COMM.
const introduction = 1 << 16

const mappingBits = unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitMmapData

// Band is the side band of the whole machine. It needs root.
//
// Its reader may be on another machine, with no /proc in which to look up a thread
// that began before the band did. So such a thread is introduced before its first record.
type Band struct {
	*perf.PerCPU
	// known holds the living threads that the reader has been told of, with their processes.
	known map[int32]int32
	raw   []byte
}

// Open starts recording on each CPU that is online.
func Open() (*Band, error) {
	all, err := perf.OpenPerCPU(bufferSize, event(mappingBits|unix.PerfBitComm|unix.PerfBitCommExec|unix.PerfBitTask))
	if err != nil {
		return nil, err
	}
	return &Band{PerCPU: all, known: map[int32]int32{}}, nil
}

// Drain returns the records that have been written since the last call, for Decode.
func (b *Band) Drain() (out []byte) {
	for _, ring := range b.Rings {
		if ring != nil {
			b.raw = drain(b.raw[:0], ring)
			out = b.pass(out, b.raw)
		}
	}
	if len(b.Check()) > 0 {
		out = b.pass(out, appendRecord(nil, unix.PERF_RECORD_LOST, nil, clock.Now()))
	}
	return out
}

// pass appends records, with the introductions that they need.
func (b *Band) pass(out, records []byte) []byte {
	for raw, rest := split(records); raw != nil; raw, rest = split(rest) {
		record, _ := decode(raw)
		switch record.Kind {
		case Fork:
			out = b.introduce(out, record.ParentTID, record.Time)
			b.known[record.TID] = record.PID
		case Map:
			out = b.introduce(out, record.TID, record.Time)
		case Exec, Rename:
			b.known[record.TID] = record.PID
		case Exit:
			delete(b.known, record.TID)
		case Lost:
			out = b.catchUp(out, record.Time)
		}
		out = append(out, raw...)
	}
	return out
}

func (b *Band) introduce(out []byte, tid int32, time int64) []byte {
	if b.known[tid] != 0 {
		return out
	}
	pid, living := procfs.ProcessOf(tid)
	if !living {
		return out
	}
	b.known[tid] = pid
	return appendIntroduction(out, pid, tid, time)
}

// catchUp makes up for records that were lost: it tells of the threads that have begun
// or ended unseen.
func (b *Band) catchUp(out []byte, time int64) []byte {
	living := map[int32]int32{}
	for _, status := range procfs.Living() {
		for _, tid := range procfs.LivingThreads(status.PID) {
			living[tid] = status.PID
			if b.known[tid] == 0 {
				out = appendIntroduction(out, status.PID, tid, time)
			}
		}
	}
	now := clock.Now() // after any true record of their ends
	for tid, pid := range b.known {
		if living[tid] == 0 {
			ids := le.AppendUint64(le.AppendUint64(nil, uint64(pid)), uint64(tid)) // each with a parent of 0
			out = appendRecord(out, unix.PERF_RECORD_EXIT, ids, now)
		}
	}
	b.known = living
	return out
}

func appendIntroduction(out []byte, pid, tid int32, time int64) []byte {
	body := le.AppendUint32(le.AppendUint32(nil, uint32(pid)), uint32(tid))
	body = append(append(body, procfs.NameOf(tid)...), 0)
	return appendRecord(out, introduction, body, time)
}

func appendRecord(out []byte, kind uint32, body []byte, time int64) []byte {
	out = le.AppendUint16(le.AppendUint32(out, kind), 0)
	out = le.AppendUint16(out, uint16(headerSize+len(body)+timeSize))
	return le.AppendUint64(append(out, body...), uint64(time))
}

func timeOf(record []byte) int64 { return int64(le.Uint64(record[len(record)-timeSize:])) }

// Chunks cuts what Drain gave into runs of whole records, of at most size bytes.
func Chunks(data []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, end := 0, 0
		for record, rest := split(data); record != nil; record, rest = split(rest) {
			if end+len(record)-start > size {
				if !yield(data[start:end]) {
					return
				}
				start = end
			}
			end += len(record)
		}
		if end > start {
			yield(data[start:end])
		}
	}
}
