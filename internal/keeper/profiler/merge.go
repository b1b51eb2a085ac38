package profiler

import (
	"container/heap"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/perf"
)

// cursor is the next record of one ring.
type cursor struct {
	ring   *perf.Ring
	kind   int
	cpu    uint16
	record []byte
	time   int64
	// isFull says that records may have been lost after its last one.
	isFull bool
}

// cursors is a heap, with the earliest first.
type cursors []*cursor

func (c cursors) Len() int           { return len(c) }
func (c cursors) Less(i, j int) bool { return c[i].time < c[j].time }
func (c cursors) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(any)          {}

func (c *cursors) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}

// advance moves to the ring's next record, and reports whether there is one from before a time.
func (c *cursor) advance(until int64) bool {
	// A wake's stack is written just after the wake, and is needed for it.
	const headStart = 100_000
	if c.record = c.ring.Peek(); c.record == nil {
		return false
	}
	c.time = perf.TimeOf(c.record)
	isDue := c.time <= until
	if c.kind == pauseRing && len(c.record) < smallestStackRecord {
		c.time -= headStart
	}
	return isDue
}

// smallestStackRecord is more than any record takes that has no room for a user's stack.
const smallestStackRecord = 1 << 11

// merge takes the records of all rings up to a time, in order.
func (r *recording) merge(until int64) {
	var due cursors
	for kind, rings := range r.rings {
		largest := smallestStackRecord
		if kind != timelineRing {
			largest += r.stackBytes
		}
		for number, ring := range rings.Rings {
			if ring == nil {
				continue
			}
			if c := (&cursor{ring: ring, kind: kind, cpu: uint16(number), isFull: ring.Begin(largest)}); c.advance(until) {
				due = append(due, c)
			}
		}
	}
	heap.Init(&due)
	for len(due) > 0 {
		c := due[0]
		r.take(c)
		c.ring.Skip(c.record)
		if c.advance(until) {
			heap.Fix(&due, 0)
			continue
		}
		heap.Pop(&due)
		if c.isFull && c.record == nil {
			r.overflow(c, c.time, clock.Now(), 0)
		}
	}
}

func (r *recording) take(c *cursor) {
	const lostCountAt = perf.HeaderSize + 8
	cpu := &r.cpus[c.cpu]
	switch le.Uint32(c.record) {
	case unix.PERF_RECORD_SAMPLE:
		r.takeSample(c)
	case unix.PERF_RECORD_SWITCH_CPU_WIDE:
		r.takeSwitchRecord(c)
	case unix.PERF_RECORD_FORK, unix.PERF_RECORD_EXIT:
		r.takeTask(c)
	case unix.PERF_RECORD_LOST:
		from := cpu.switchedAt
		if c.kind == sampleRing {
			from = cpu.sampledAt
		}
		r.overflow(c, from, c.time, le.Uint64(c.record[lostCountAt:]))
	case unix.PERF_RECORD_UNTHROTTLE: // the kernel has paused a clock that ticked too often
		r.overflow(c, cpu.sampledAt, c.time, 0)
	}
	if c.kind == timelineRing {
		cpu.aliveAt, cpu.switchedAt = max(cpu.aliveAt, c.time), c.time
	}
}

// overflow tells of records that a ring had no room for.
func (r *recording) overflow(c *cursor, from, to int64, count uint64) {
	const most = 1<<31 - 1
	switch c.kind {
	case timelineRing:
		r.lose(from, to, int32(min(count, most)))
	case sampleRing:
		r.cpus[c.cpu].unsampledUntil = max(r.cpus[c.cpu].unsampledUntil, to)
		// It is sent in its turn, which may be at either end of the lapse.
		other := from
		if c.time == from {
			other = to
		}
		if other > 0 {
			r.out.add(&record.Record{
				Kind: record.Unsampled, CPU: c.cpu, Time: c.time, Value: uint64(other), Other: int32(min(count, most)),
			})
		}
	case pauseRing:
		r.cpus[c.cpu].isFlooded = true
	}
}

func (r *recording) takeSample(c *cursor) {
	var s perf.Sample
	if !s.Parse(c.record, &r.events[c.kind][0]) {
		return
	}
	isWake := false
	if t := r.tracepoints; t != nil && len(s.Raw) >= t.size {
		isWake = le.Uint16(s.Raw) == t.wakingID
		r.learnID(int32(le.Uint32(s.Raw[t.currentAt:])), s.TID)
	}
	switch {
	case c.kind == sampleRing:
		r.takeTick(c.cpu, &s)
	case c.kind == pauseRing && isWake:
		r.cpus[c.cpu].taken[wakeEvent]++
		r.takeWakeStack(&s)
	case c.kind == pauseRing:
		r.cpus[c.cpu].taken[switchEvent]++
		r.takePauseStack(&r.cpus[c.cpu], &s)
	case isWake:
		r.takeWake(c.cpu, &s)
	default:
		r.takeLeaving(c.cpu, &s)
	}
}
