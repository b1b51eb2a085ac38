package ftrace

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/stacks"
	"probesh/internal/trace"
)

// decoded is a hit, with room for its parts.
type decoded struct {
	collect.Hit
	sample stacks.Sample
	// cut says which of its values are strings that were cut.
	cut []bool
}

// take decodes the record at the stream's cursor, and gives it to the collector.
func (s *stream) take(in *collect.Intake) {
	record, time := s.cursor.Record, s.cursor.Time
	d, slot := s.slotOf(in, record)
	if slot == nil || slot.When != 0 && !slot.When.Admits(d.flags.read(record)) {
		return
	}
	tid := int32(d.tid.read(record))
	if !d.batch.accepts(tid, time) || slot.isTwin && s.reader.twins.isRepeat(tid, slot) {
		return
	}

	hit := &s.hit.Hit
	hit.Site, hit.Thread = &slot.site, in.Thread(tid, hit.Thread)
	hit.Time, hit.CPU = time, s.cpu
	hit.Task, hit.Frame, hit.Caller = d.task.read(record), d.frameOf(slot, record), d.caller.read(record)
	hit.Values, hit.Sample = hit.Values[:0], nil
	if len(slot.values) > 0 && !s.readValues(slot, tid, record) {
		return
	}
	if len(d.registers) > 0 {
		d.readSample(&s.hit.sample, record)
		hit.Sample = &s.hit.sample
	}
	in.Take(hit)
}

// readValues adds a record's values to the hit, and says whether they pass its filter.
func (s *stream) readValues(slot *slot, tid int32, record []byte) bool {
	hit := &s.hit
	hit.cut = hit.cut[:0]
	for i := range slot.values {
		value, cut := slot.values[i].read(record)
		if slot.values[i].isDoubtfulZero(record, hit.Thread.Image) {
			value = trace.Value{}
		}
		hit.Values, hit.cut = append(hit.Values, value), append(hit.cut, cut)
	}
	if slot.Filter != nil && (&candidate{&hit.Hit, tid, hit.cut, s.automata}).meets(slot.Filter) == no {
		return false
	}
	if at := slices.Index(hit.cut, true); at >= 0 {
		s.reader.shortestCut = min(cmp.Or(s.reader.shortestCut, math.MaxInt), slot.values[at].limit)
	}
	return true
}

// slotOf returns a nil slot for a record that is not a probe's.
func (s *stream) slotOf(in *collect.Intake, record []byte) (*decoder, *slot) {
	if len(record) < 2 {
		return nil, nil
	}
	d := s.reader.decoders.Get(keyOf(s.audience, binary.LittleEndian.Uint16(record)))
	if d == nil {
		return nil, nil
	}
	if len(record) >= d.size {
		if site := d.site.read(record); site < uint64(len(d.slots)) {
			return d, &d.slots[site]
		}
	}
	in.Faultf("a record of %d bytes does not fit its event", len(record))
	return nil, nil
}

func (d *decoder) readSample(sample *stacks.Sample, record []byte) {
	sample.PC, sample.Registers = d.address.read(record), sample.Registers[:0]
	for _, register := range d.registers {
		sample.Registers = append(sample.Registers, register.read(record))
	}
	sample.Stack = record[d.stack.offset:][:d.stack.size]
}

// twins holds the sites, of those that are armed twice (see schema.Preferred), whose
// first record has come and whose second is still to come.
type twins map[twinKey]bool

type twinKey struct {
	tid   int32
	probe calls.Key
	site  int
}

// isRepeat says whether a record is the second of a hit whose first has been seen.
func (t twins) isRepeat(tid int32, slot *slot) bool {
	key := twinKey{tid, slot.Probe, slot.Site}
	if slot.Use == schema.Preferred {
		t[key] = true
		return false
	}
	seen := t[key]
	delete(t, key)
	return seen
}
