package tracefile

import "probesh/internal/trace"

func encodeRestarts(e *encoder, t *trace.Trace) {
	e.count(len(t.Restarts()))
	for _, r := range t.Restarts() {
		e.int(r.Time)
		e.int(int64(r.PID))
		e.flags(r.Exec)
	}
}

func decodeRestarts(d *decoder) {
	for range d.list() {
		r := trace.Restart{Time: d.int(), PID: int32(d.int())}
		d.flags(&r.Exec)
		d.builder.AddRestart(r)
	}
}
