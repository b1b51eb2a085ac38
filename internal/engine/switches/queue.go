package switches

import (
	"cmp"
	"slices"

	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// queue is the collect.Reader and the collect.Queue of the machine's context switches. It
// stores those of the threads that have hit a probe, since only they have spans.
type queue struct {
	waiting  []sideband.Switch
	isSorted bool
	// complete is the times, not yet in a closed window, in which no switch is missing.
	complete []trace.Interval
	// fullAt is when the window had no more room for a switch, or 0.
	fullAt int64
}

// Receive implements collect.Reader.
func (q *queue) Receive(_ *collect.Intake, pages wire.Pages, release func()) {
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

// Peek implements collect.Queue.
func (q *queue) Peek(*collect.Intake) (time int64, ok bool) {
	if len(q.waiting) == 0 {
		return 0, false
	}
	if !q.isSorted {
		slices.SortStableFunc(q.waiting, func(a, b sideband.Switch) int { return cmp.Compare(a.Time, b.Time) })
		q.isSorted = true
	}
	return q.waiting[0].Time, true
}

// Feed implements collect.Queue.
func (q *queue) Feed(in *collect.Intake, until int64) {
	states := [...]trace.ThreadState{
		sideband.SwitchIn: trace.Running, sideband.Preempted: trace.Preempted, sideband.Blocked: trace.Blocked,
	}
	for ; len(q.waiting) > 0 && q.waiting[0].Time <= until; q.waiting = q.waiting[1:] {
		switch s := q.waiting[0]; {
		case !in.HasThread(s.TID) || q.fullAt != 0:
		case in.IsFull():
			q.fullAt = s.Time
		default:
			in.Builder().AddSwitch(trace.Switch{Time: s.Time, TID: s.TID, To: states[s.Kind]})
		}
	}
}

// CloseWindow implements collect.WindowCloser. It tells the window when its switches were complete.
func (q *queue) CloseWindow(in *collect.Intake) {
	end := cmp.Or(q.fullAt, in.Watermark())
	for _, c := range q.complete {
		in.Builder().Watch(trace.Interval{From: max(c.From, in.Start()), To: min(c.To, end)})
	}
	q.complete = slices.DeleteFunc(q.complete, func(c trace.Interval) bool { return c.To < in.Watermark() })
	q.fullAt = 0
}
