package collect

import (
	"encoding/binary"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// take stores the record at a stream's cursor, if it is an event, and says
// whether it was a bare one.
func (c *Collector) take(s *stream) (bare bool) {
	record, time := s.cursor.Record, s.cursor.Time
	d, slot := c.slotOf(s, record)
	if slot == nil {
		return false
	}
	t, p := c.threadOf(s, int32(d.tid.read(record))), c.probes.get(slot.Probe)
	if p == nil || p.removed || t.gate || !d.batch.accepts(t, time) {
		return false
	}
	if d.batch.predecessor != nil { // whose records the thread has now left
		c.turn++
	}
	var task, frame uint64
	if d.frame.present() {
		task, frame = d.task.read(record), d.frameOf(slot, record)-d.top.read(record)
	}
	if slot.Role == probe.Reset {
		c.reset(t.callAt(&slot.Slot, task, frame))
		return false
	}
	if slot.Use != schema.Whole && t.isRepeat(&slot.Slot) || (slot.Opens || slot.Closes) && !c.pair(t, &slot.Slot, task, frame, d.caller.read(record)) {
		return false
	}
	if c.wantCallers && slot.Role != probe.Return {
		if caller := d.caller.read(record); caller != 0 {
			t.noteCaller(frame, caller)
		}
	}
	if slot.Use == schema.Silent || slot.Use == schema.Note || c.isFull(time) {
		return false
	}

	r := &c.record
	r.Time, r.Probe, r.Kind, r.Thread, r.CPU, r.Frame = time, p.id, slot.kind, t.intern(c.builder, task), s.cpu, frame
	r.Values, r.Stack = r.Values[:0], 0
	for i := range slot.values {
		r.Values = append(r.Values, slot.values[i].read(record))
	}
	if len(d.registers) > 0 {
		r.Stack = c.builder.Stack(c.unwind(d, record, t))
	}
	c.builder.Append(r)
	p.count(slot.kind)
	if bare = c.isBare(d, slot); bare {
		slot.precedent = precedent{c.turn, p}
	}
	return bare
}

// slotOf returns a nil slot for a record that is not a probe's.
func (c *Collector) slotOf(s *stream, record []byte) (*decoder, *slot) {
	if len(record) < 2 {
		return nil, nil
	}
	d := c.decoders.get(keyOf(s.audience, binary.LittleEndian.Uint16(record)))
	if d == nil {
		return nil, nil
	}
	if len(record) >= d.size {
		if site := d.site.read(record); site < uint64(len(d.slots)) {
			return d, &d.slots[site]
		}
	}
	c.noteFault("a record of %d bytes does not fit its event", len(record))
	return nil, nil
}

// isFull counts an event as dropped if the window has reached its limit.
func (c *Collector) isFull(time int64) bool {
	if c.dropped == 0 {
		if c.builder.Bytes() < c.limit {
			return false
		}
		c.fullAt = time
		c.onFull(c.limit)
	}
	c.dropped++
	return true
}

func (c *Collector) unwind(d *decoder, record []byte, t *thread) trace.Stack {
	sample := &c.sample
	sample.PC, sample.Registers = d.address.read(record), sample.Registers[:0]
	for _, register := range d.registers {
		sample.Registers = append(sample.Registers, register.read(record))
	}
	sample.Stack = record[d.stack.offset:][:d.stack.size]
	return c.unwinder.Unwind(*sample, t)
}
