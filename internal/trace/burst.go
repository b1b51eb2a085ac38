package trace

import "slices"

// Burst is a series of events of one thread on one CPU, in time order, that have
// neither values nor stacks. It is stored by the column, not event by event.
type Burst struct {
	Thread ThreadID
	CPU    uint16

	len    int
	time   [burstRows]int64
	frame  [burstRows]int64
	source [burstRows]source
}

const burstRows = 256

// Add takes an event, whose parts are those of a Record, unless the burst is full
// or the event is out of order.
func (u *Burst) Add(time int64, frame uint64, probe ProbeID, kind Kind) bool {
	i := u.len
	if i == burstRows || i > 0 && time < u.time[i-1] {
		return false
	}
	u.len, u.time[i], u.frame[i], u.source[i] = i+1, time, int64(frame), sourceOf(probe, kind)
	return true
}

// AppendBurst is Append for each event of a burst, which it empties.
func (b *Builder) AppendBurst(u *Burst) {
	for i := 0; i < u.len; {
		// One event goes the long way, which makes room, and may add a column.
		b.Append(&Record{
			Time: u.time[i], Frame: uint64(u.frame[i]), Probe: u.source[i].probe(), Kind: u.source[i].kind(),
			Thread: u.Thread, CPU: u.CPU,
		})
		if i++; u.time[i-1] == b.latest {
			i += b.fill(u, i)
		}
	}
	u.len = 0
}

// fill stores as many of a burst's events, from one on, as the last chunk has
// room and columns for, and returns their number.
func (b *Builder) fill(u *Burst, from int) int {
	rows := &b.store.rows
	k, last := rows.locate(rows.len - 1)
	at, n := last+1, copy(k.time[last+1:], u.time[from:u.len])
	if k.frame != nil {
		copy(k.frame[at:], u.frame[from:][:n])
	} else if i := slices.IndexFunc(u.frame[from:][:n], func(frame int64) bool { return frame != 0 }); i >= 0 {
		n = i
	}
	sources, threads, cpus := u.source[from:][:n], k.thread[at:][:n], k.cpu[at:][:n]
	copy(k.source[at:], sources)
	thread, cpu, groupOf := u.Thread, u.CPU, b.store.groupOf
	for i, source := range sources {
		threads[i], cpus[i] = thread, cpu
		groupOf[source.probe()].count(source.kind())
	}
	rows.len, b.latest = rows.len+n, k.time[last+n]
	return n
}
