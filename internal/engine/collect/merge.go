package collect

import (
	"cmp"
	"math"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
)

// Reader takes the data of one source of events, and puts it into that source's Queues.
type Reader interface {
	// Receive must call release once it no longer needs the data.
	Receive(in *Intake, pages wire.Pages, release func())
}

// WindowCloser is a Reader that has something to add to each window as it closes.
type WindowCloser interface {
	CloseWindow(in *Intake)
}

// Queue is records in time order, such as one CPU's.
type Queue interface {
	// Peek returns the time of its first record, if it has one.
	Peek(in *Intake) (time int64, ok bool)
	// Feed removes its records up to a time, and gives each to Intake.Take.
	Feed(in *Intake, until int64)
}

// SetReader says who decodes a source's data.
func (in *Intake) SetReader(source wire.Source, reader Reader) { in.readers[source] = reader }

// AddQueue adds a queue to those that are merged.
func (in *Intake) AddQueue(queue Queue) { in.queues = append(in.queues, queue) }

// Pages queues pages until a watermark says that their turn has come.
func (c *Collector) Pages(pages wire.Pages, release func()) {
	c.With(func(in *Intake) {
		if reader, known := in.readers[pages.Source]; known {
			reader.Receive(in, pages, release)
		} else {
			in.Faultf("the keeper sent data of the source %q, which is not in use", pages.Source)
		}
	})
}

// Sideband queues records of forks, mappings and the like.
func (c *Collector) Sideband(data []byte) {
	c.With(func(in *Intake) { in.pending = sideband.Decode(in.pending, data) })
}

// Watermark takes all queued records from before a time, in time order.
func (c *Collector) Watermark(until int64) {
	c.With(func(in *Intake) {
		slices.SortStableFunc(in.pending, func(a, b sideband.Record) int { return cmp.Compare(a.Time, b.Time) })
		in.takeAll(until)
		in.storeOpenSlow(until)
		in.takeAll(until) // the taps of those calls may have left work in a queue
		in.storeBurst()
		in.watermark = max(in.watermark, until)
	})
}

const never = math.MaxInt64

func (in *Intake) takeAll(until int64) {
	for in.takeNext(until) {
		continue
	}
}

// takeNext takes the earliest side-band record, or else the earliest queue's
// records up to anyone else's. It returns false if all are later than until.
func (in *Intake) takeNext(until int64) bool {
	queue, first, second := in.earliest()
	sidebandAt := int64(never)
	if len(in.pending) > 0 {
		sidebandAt = in.pending[0].Time
	}
	switch {
	case len(in.pending) > 0 && sidebandAt <= min(first, until):
		in.apply(&in.pending[0])
		in.pending = in.pending[1:]
	case queue != nil && first <= until:
		queue.Feed(in, max(first, min(second, sidebandAt-1, until)))
	default:
		return false
	}
	return true
}

// earliest finds the queue with the first record, the time of that record, and the
// time of the first record of any other queue.
func (in *Intake) earliest() (queue Queue, first, second int64) {
	first, second = never, never
	for _, s := range in.queues {
		time, ok := s.Peek(in)
		switch {
		case !ok:
		case time < first:
			queue, first, second = s, time, first
		default:
			second = min(second, time)
		}
	}
	return queue, first, second
}
