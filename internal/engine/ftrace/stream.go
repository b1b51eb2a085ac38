package ftrace

import (
	"slices"

	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/trace"
)

// reader decodes the pages of a session's instances. The collector's lock guards it.
type reader struct {
	layout   ring.Layout
	streams  []*stream
	decoders collect.Table[decoderKey, decoder]
	twins    twins
	// shortestCut is the least length at which a string has been cut, or 0.
	shortestCut int
}

// stream is the records of one CPU of one instance, as a collect.Queue.
type stream struct {
	reader   *reader
	audience wire.Audience
	cpu      uint16
	runs     []run
	// cursor is at the next record if ready is set.
	cursor ring.Cursor
	ready  bool
	// latest is the time of the last record that was queued.
	latest int64
	lost   uint64
	// hit is the last record, decoded. Its parts are reused for the next.
	hit      decoded
	automata automata
}

// run is pages that are yet to be opened.
type run struct {
	pages   []byte
	release func()
}

// Receive implements collect.Reader.
func (r *reader) Receive(in *collect.Intake, pages wire.Pages, release func()) {
	if !r.layout.Valid() || len(pages.Data) == 0 || len(pages.Data)%r.layout.PageSize != 0 {
		in.Faultf("the keeper sent %d bytes that are not whole pages", len(pages.Data))
		return
	}
	s := r.stream(in, pages.Audience, pages.Stream)
	s.lost += pages.Lost
	lost := pages.Lost
	for page := range slices.Chunk(pages.Data, r.layout.PageSize) {
		began := r.layout.Time(page)
		if r.layout.FollowsLoss(page) {
			// What was lost came after all that has been read from this CPU.
			from := max(s.latest, in.Start(), in.Watermark())
			in.AddGap(trace.Gap{From: min(from, began), To: began, Lost: lost})
			lost = 0
		}
		s.latest = began
	}
	last := r.layout.Open(pages.Data[len(pages.Data)-r.layout.PageSize:])
	for last.Next() {
		s.latest = last.Time
	}
	s.runs = append(s.runs, run{pages.Data, release})
}

func (r *reader) stream(in *collect.Intake, audience wire.Audience, cpu uint16) *stream {
	for _, s := range r.streams {
		if s.audience == audience && s.cpu == cpu {
			return s
		}
	}
	s := &stream{reader: r, audience: audience, cpu: cpu, automata: automata{}}
	r.streams = append(r.streams, s)
	in.AddQueue(s)
	return s
}

// losses returns how many records each buffer has lost in all.
func (r *reader) losses() (totals []wire.Loss) {
	for _, s := range r.streams {
		totals = append(totals, wire.Loss{Audience: s.audience, CPU: s.cpu, Records: s.lost})
	}
	return totals
}

// setLosses starts the totals from those of another session.
func (r *reader) setLosses(in *collect.Intake, totals []wire.Loss) {
	for _, s := range r.streams {
		s.lost = 0
	}
	for _, loss := range totals {
		r.stream(in, loss.Audience, loss.CPU).lost = loss.Records
	}
}

// Peek implements collect.Queue.
func (s *stream) Peek(in *collect.Intake) (int64, bool) {
	if !s.ready {
		s.advance(in)
	}
	return s.cursor.Time, s.ready
}

// Feed implements collect.Queue.
func (s *stream) Feed(in *collect.Intake, until int64) {
	for s.ready && s.cursor.Time <= until {
		s.take(in)
		if !s.cursor.Next() {
			s.advance(in)
		}
	}
}

// advance moves to the next record, on whichever page that is.
func (s *stream) advance(in *collect.Intake) {
	s.ready = true
	for !s.cursor.Next() {
		if err := s.cursor.Err(); err != nil {
			in.Faultf("CPU %d: %w", s.cpu, err)
			from := max(in.Start(), s.cursor.Time)
			in.AddGap(trace.Gap{From: from, To: max(from, s.latest), Lost: 1, AtLeast: true})
		}
		if !s.openPage() {
			s.cursor, s.ready = ring.Cursor{}, false
			return
		}
	}
}

func (s *stream) openPage() bool {
	for len(s.runs) > 0 && len(s.runs[0].pages) == 0 {
		s.runs[0].release()
		s.runs = slices.Delete(s.runs, 0, 1)
	}
	if len(s.runs) == 0 {
		return false
	}
	layout, next := s.reader.layout, &s.runs[0]
	s.cursor = layout.Open(next.pages[:layout.PageSize])
	next.pages = next.pages[layout.PageSize:]
	return true
}
