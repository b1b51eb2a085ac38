package collect

import "probesh/internal/engine/ftrace/schema"

// A busy function mostly makes long series of bare records: those that hold only
// a time and a frame, and change nothing that is remembered. The first of each
// slot goes through take, and sets a precedent. The rest are stored in bursts, at
// half the cost, until the turn ends: when the thread, the CPU or anything else
// that take considers may have changed.
type precedent struct {
	turn  uint64
	probe *probeState
}

func (c *Collector) isBare(d *decoder, s *slot) bool {
	return s.Use == schema.Whole && !s.Opens && !s.Closes && len(s.values) == 0 &&
		!d.task.present() && !d.top.present() && !c.wantCallers
}

// takeBurst stores records that have a precedent, from the stream's cursor up to
// a time. It must come straight after the taking of a bare one.
func (c *Collector) takeBurst(s *stream, bound int64) {
	burst, cursor, tid := &c.burst, &s.cursor, uint64(s.thread.tid)
	for more := true; more && cursor.Time <= bound; more = cursor.Next() || c.advance(s) {
		record := cursor.Record
		d, slot := c.slotOf(s, record)
		if slot == nil || slot.turn != c.turn || d.tid.read(record) != tid ||
			!burst.Add(cursor.Time, d.frameOf(slot, record), slot.probe.id, slot.kind) {
			break
		}
		slot.probe.count(slot.kind)
	}
	burst.Thread, burst.CPU = s.thread.id, s.cpu
	c.builder.AppendBurst(burst)
}
