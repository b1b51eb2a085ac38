package collect

import (
	"cmp"
	"math"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
)

// Reader takes the data of one engine, and queues it in that engine's Sources.
type Reader interface {
	// Queue must call release once it no longer needs the data.
	Queue(in *Intake, pages wire.Pages, release func())
}

// Source is a queue of records in time order, such as one CPU's.
type Source interface {
	// Peek returns the time of its first record, if it has one.
	Peek(in *Intake) (time int64, ok bool)
	// Feed removes its records up to a time, and gives each to Intake.Take.
	Feed(in *Intake, until int64)
}

// SetReader says who decodes an engine's data.
func (in *Intake) SetReader(engine wire.Engine, reader Reader) { in.readers[engine] = reader }

// AddSource adds a queue to those that are merged.
func (in *Intake) AddSource(source Source) { in.sources = append(in.sources, source) }

// Pages queues pages until a watermark says that their turn has come.
func (c *Collector) Pages(pages wire.Pages, release func()) {
	c.With(func(in *Intake) {
		if reader, known := in.readers[pages.Engine]; known {
			reader.Queue(in, pages, release)
		} else {
			in.Faultf("the keeper sent data of engine %d, which is not in use", pages.Engine)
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
		for in.takeNext(until) {
			continue
		}
		in.storeBurst()
		in.watermark = max(in.watermark, until)
	})
}

const never = math.MaxInt64

// takeNext takes the earliest side-band record, or else the earliest source's
// records up to anyone else's. It returns false if all are later than until.
func (in *Intake) takeNext(until int64) bool {
	source, first, second := in.earliest()
	sidebandAt := int64(never)
	if len(in.pending) > 0 {
		sidebandAt = in.pending[0].Time
	}
	switch {
	case len(in.pending) > 0 && sidebandAt <= min(first, until):
		in.apply(&in.pending[0])
		in.pending = in.pending[1:]
	case source != nil && first <= until:
		source.Feed(in, max(first, min(second, sidebandAt-1, until)))
	default:
		return false
	}
	return true
}

// earliest finds the source with the first record, the time of that record, and the
// time of the first record of any other source.
func (in *Intake) earliest() (source Source, first, second int64) {
	first, second = never, never
	for _, s := range in.sources {
		time, ok := s.Peek(in)
		switch {
		case !ok:
		case time < first:
			source, first, second = s, time, first
		default:
			second = min(second, time)
		}
	}
	return source, first, second
}
