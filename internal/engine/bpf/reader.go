package bpf

import (
	"encoding/binary"
	"slices"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/delta"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
	"probesh/internal/trace"
)

// reader decodes the engine's data. The collector's lock guards it.
type reader struct {
	// sites has each site by its number, or nil if it is not armed.
	sites []*site
	// totals has the key of each probe of each set.
	totals  map[int][]calls.Key
	streams map[uint16]*stream
}

// site is what is needed to decode the records of one breakpoint.
type site struct {
	collect.Site
	*format
	values int
	refine Refine
	// from is the time from which its records count.
	from int64
}

func (r *reader) add(in *collect.Intake, s *set, builder *setBuilder, from int64) {
	formats := make([]*format, len(builder.recipes))
	for i := range builder.recipes {
		formats[i] = newFormat(in, &builder.recipes[i], builder.arch)
	}
	r.sites = append(r.sites, make([]*site, s.firstSite-len(r.sites))...)
	for _, built := range builder.sites {
		r.sites = append(r.sites, &site{built.meaning, formats[built.Recipe], built.values, built.refine, from})
	}
	for _, p := range builder.probes {
		r.totals[s.id] = append(r.totals[s.id], p.Key)
	}
}

func (r *reader) remove(s *set) {
	clear(r.sites[s.firstSite:][:s.sites])
	delete(r.totals, s.id)
}

// restart forgets the half of a record that an earlier keeper left.
func (r *reader) restart() {
	for _, s := range r.streams {
		s.partial = nil
	}
}

// lastQueued returns a time after which no record has come.
func (r *reader) lastQueued() (time int64) {
	for _, s := range r.streams {
		time = max(time, s.time)
	}
	return time
}

// Receive implements collect.Reader.
func (r *reader) Receive(in *collect.Intake, pages wire.Pages, release func()) {
	switch pages.Stream {
	case recipe.TotalsStream:
		for _, total := range decodeAll[recipe.Total](pages.Data) {
			if keys := r.totals[int(total.Set)]; int(total.Probe) < len(keys) {
				in.AddCalls(keys[total.Probe], total.Calls)
			}
		}
		release()
	case recipe.LossStream:
		for _, loss := range decodeAll[recipe.Loss](pages.Data) {
			from := max(loss.From, in.Start())
			in.AddGap(trace.Gap{From: from, To: max(loss.To, from) + 1, Lost: loss.Records})
		}
		release()
	default:
		if r.streams[pages.Stream] == nil {
			r.streams[pages.Stream] = &stream{reader: r}
			in.AddQueue(r.streams[pages.Stream])
		}
		r.streams[pages.Stream].queue(pages.Data, release)
	}
}

func decodeAll[T recipe.Total | recipe.Loss](data []byte) []T {
	items := make([]T, len(data)/binary.Size(new(T)))
	_, _ = binary.Decode(data, binary.LittleEndian, items) // there is enough for them
	return items
}

// stream is the records of one ring buffer, as a collect.Queue.
type stream struct {
	reader *reader
	runs   []run
	// partial is the beginning of a record that is too long for one run.
	partial []byte
	// record is the next one, or nil, and time is that of the latest that has been reached.
	record []byte
	time   int64
	hit    decoded
	images delta.Images
}

// run is whole records that are yet to be taken.
type run struct {
	data    []byte
	release func()
}

// queue takes whole records, or a part of one record.
func (s *stream) queue(data []byte, release func()) {
	if len(s.partial) == 0 && spanOf(data) <= len(data) {
		s.runs = append(s.runs, run{data, release})
		return
	}
	s.partial = append(s.partial, data...)
	release()
	if spanOf(s.partial) <= len(s.partial) {
		s.runs = append(s.runs, run{s.partial, func() {}})
		s.partial = nil
	}
}

// spanOf returns how many bytes the first record takes.
func spanOf(data []byte) int {
	if len(data) < recipe.RingHeaderSize {
		return recipe.RingHeaderSize
	}
	return recipe.RingSpan(binary.LittleEndian.Uint32(data))
}

// Peek implements collect.Queue.
func (s *stream) Peek(in *collect.Intake) (int64, bool) {
	if s.record == nil {
		s.advance(in)
	}
	return s.time, s.record != nil
}

// Feed implements collect.Queue.
func (s *stream) Feed(in *collect.Intake, until int64) {
	for s.record != nil && s.time <= until {
		s.take(in)
		s.advance(in)
	}
}

// firstRecord returns the record that data begins with, or nil, and how many bytes it takes there.
func (s *stream) firstRecord(data []byte) (record []byte, span int) {
	span = spanOf(data)
	if span > len(data) {
		return nil, 0
	}
	record, ok := s.images.Unpack(data[:span])
	if !ok {
		return nil, 0
	}
	return record, span
}

// advance moves to the next record.
//
// A program reads the clock and then takes its place in the ring, so a record may follow
// one with a later time, or a watermark. It was still being made at that later time, which
// therefore serves as its own.
func (s *stream) advance(in *collect.Intake) {
	s.record = nil
	for len(s.runs) > 0 {
		next := &s.runs[0]
		if record, span := s.firstRecord(next.data); len(record) >= recipe.HeaderSize {
			s.record, next.data = record, next.data[span:]
			s.time = max(s.time, in.Watermark(), int64(binary.LittleEndian.Uint64(s.record[recipe.TimeAt:])))
			return
		}
		if len(next.data) > 0 {
			in.Faultf("the keeper sent %d bytes that are not whole records", len(next.data))
		}
		next.release()
		s.runs = slices.Delete(s.runs, 0, 1)
	}
}
