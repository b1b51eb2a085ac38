package collect

import (
	"cmp"
	"math"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// stream is the records of one CPU of one instance, which are in time order.
type stream struct {
	audience wire.Audience
	cpu      uint16
	runs     []run
	// cursor is at the next record if ready is set.
	cursor ring.Cursor
	ready  bool
	// latest is the time of the last page that was queued, or of its last record.
	latest int64
	lost   uint64
	// thread is that of the last record, which the next usually shares.
	thread *thread
}

// run is pages that are yet to be opened.
type run struct {
	pages   []byte
	release func()
}

// Pages queues pages until a watermark says that their turn has come.
func (c *Collector) Pages(pages wire.Pages, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.layout.Valid() || len(pages.Data)%c.layout.PageSize != 0 {
		c.noteFault("the keeper sent %d bytes that are not whole pages", len(pages.Data))
		return
	}
	s := c.stream(pages.Audience, pages.CPU)
	s.lost += pages.Lost
	for page := range slices.Chunk(pages.Data, c.layout.PageSize) {
		if c.layout.FollowsLoss(page) {
			// What was lost came after all that has been read from this CPU.
			c.addGap(trace.Gap{From: min(max(s.latest, c.start), c.layout.Time(page)), To: c.layout.Time(page), Lost: pages.Lost})
			pages.Lost = 0
		}
		s.latest = c.layout.Time(page)
	}
	for last := c.layout.Open(pages.Data[max(0, len(pages.Data)-c.layout.PageSize):]); last.Next(); {
		s.latest = last.Time
	}
	s.runs = append(s.runs, run{pages.Data, release})
}

func (c *Collector) stream(audience wire.Audience, cpu uint16) *stream {
	for _, s := range c.streams {
		if s.audience == audience && s.cpu == cpu {
			return s
		}
	}
	s := &stream{audience: audience, cpu: cpu}
	c.streams = append(c.streams, s)
	return s
}

// Losses adds earlier ones to the totals of each buffer, and returns those.
func (c *Collector) Losses(earlier ...wire.Loss) (totals []wire.Loss) {
	c.locked(func() {
		for _, loss := range earlier {
			c.stream(loss.Audience, loss.CPU).lost += loss.Records
		}
		for _, s := range c.streams {
			totals = append(totals, wire.Loss{Audience: s.audience, CPU: s.cpu, Records: s.lost})
		}
	})
	return totals
}

// Sideband queues records of forks, mappings and the like.
func (c *Collector) Sideband(data []byte) {
	c.locked(func() {
		c.pending = sideband.Decode(c.pending, data)
		slices.SortStableFunc(c.pending, func(a, b sideband.Record) int { return cmp.Compare(a.Time, b.Time) })
	})
}

// Watermark takes all queued records from before a time, in time order.
func (c *Collector) Watermark(until int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watermark = max(c.watermark, until)
	for {
		s, next := c.earliest()
		if len(c.pending) > 0 && c.pending[0].Time <= until && (s == nil || c.pending[0].Time <= s.cursor.Time) {
			c.apply(&c.pending[0])
			c.pending = c.pending[1:]
			continue
		}
		if s == nil || s.cursor.Time > until {
			break
		}
		if len(c.pending) > 0 {
			next = min(next, c.pending[0].Time-1)
		}
		c.turn++
		for bound := min(next, until); s.ready && s.cursor.Time <= bound; {
			if bare := c.take(s); c.advance(s) && bare && s.cursor.Time <= bound {
				c.takeBurst(s, bound)
			}
		}
	}
	for _, s := range c.streams {
		s.latest = max(s.latest, until)
	}
}

// earliest finds the stream with the first record, and the time of the first
// record of any other.
func (c *Collector) earliest() (first *stream, next int64) {
	next = math.MaxInt64
	for _, s := range c.streams {
		switch {
		case !s.ready && !c.advance(s):
		case first == nil:
			first = s
		case s.cursor.Time < first.cursor.Time:
			first, next = s, first.cursor.Time
		default:
			next = min(next, s.cursor.Time)
		}
	}
	return first, next
}

// advance moves a stream to its next record, and says whether it has one.
func (c *Collector) advance(s *stream) bool {
	for s.ready = s.cursor.Next(); !s.ready; s.ready = s.cursor.Next() {
		if err := s.cursor.Err(); err != nil {
			c.noteFault("CPU %d: %w", s.cpu, err)
			c.addGap(trace.Gap{From: max(c.start, s.cursor.Time), To: max(c.start, s.cursor.Time, s.latest), Lost: 1, AtLeast: true})
		}
		s.cursor = ring.Cursor{}
		for len(s.runs) > 0 && len(s.runs[0].pages) == 0 {
			s.runs[0].release()
			s.runs = slices.Delete(s.runs, 0, 1)
		}
		if len(s.runs) == 0 {
			return false
		}
		pages := s.runs[0].pages
		s.cursor, s.runs[0].pages = c.layout.Open(pages[:c.layout.PageSize]), pages[c.layout.PageSize:]
	}
	return true
}
