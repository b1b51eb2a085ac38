package collect

import (
	"cmp"
	"slices"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// switchQueue is the Reader and the Source of the machine's context switches. It
// stores those of the threads that have hit a probe, since only they have spans.
type switchQueue struct {
	waiting  []sideband.Switch
	isSorted bool
	// complete is the times, not yet harvested, in which no switch is missing.
	complete []trace.Interval
	// fullAt is when the window had no more room for a switch, or 0.
	fullAt int64
}

// ExpectSwitches must be called before the keeper sends any.
func (c *Collector) ExpectSwitches() {
	c.With(func(in *Intake) {
		if in.readers[wire.Scheduler] == nil {
			queue := &switchQueue{}
			in.SetReader(wire.Scheduler, queue)
			in.AddSource(queue)
		}
	})
}

// Queue implements Reader.
func (q *switchQueue) Queue(_ *Intake, pages wire.Pages, release func()) {
	for _, s := range sideband.DecodeSwitches(nil, pages.Data) {
		last := len(q.complete) - 1
		switch {
		case s.Kind != sideband.Complete:
			q.waiting, q.isSorted = append(q.waiting, s), false
		case last >= 0 && q.complete[last].To == s.Time:
			q.complete[last].To = s.Until
		default:
			q.complete = append(q.complete, trace.Interval{From: s.Time, To: s.Until})
		}
	}
	release()
}

// Peek implements Source.
func (q *switchQueue) Peek(*Intake) (time int64, ok bool) {
	if len(q.waiting) == 0 {
		return 0, false
	}
	if !q.isSorted {
		slices.SortStableFunc(q.waiting, func(a, b sideband.Switch) int { return cmp.Compare(a.Time, b.Time) })
		q.isSorted = true
	}
	return q.waiting[0].Time, true
}

// Feed implements Source.
func (q *switchQueue) Feed(in *Intake, until int64) {
	states := [...]trace.ThreadState{
		sideband.SwitchIn: trace.Running, sideband.Preempted: trace.Preempted, sideband.Blocked: trace.Blocked,
	}
	for ; len(q.waiting) > 0 && q.waiting[0].Time <= until; q.waiting = q.waiting[1:] {
		switch s := q.waiting[0]; {
		case in.threads[s.TID] == nil || q.fullAt != 0:
		case in.builder.Bytes() >= in.limit:
			q.fullAt = s.Time
		default:
			in.builder.AddSwitch(trace.Switch{Time: s.Time, TID: s.TID, To: states[s.Kind]})
		}
	}
}

// noteWatched tells a window that is closing when its switches were complete.
func (in *Intake) noteWatched() {
	q, expected := in.readers[wire.Scheduler].(*switchQueue)
	if !expected {
		return
	}
	end := cmp.Or(q.fullAt, in.watermark)
	for _, c := range q.complete {
		in.builder.Watch(trace.Interval{From: max(c.From, in.start), To: min(c.To, end)})
	}
	q.complete = slices.DeleteFunc(q.complete, func(c trace.Interval) bool { return c.To < in.watermark })
	q.fullAt = 0
}
