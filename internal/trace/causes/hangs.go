package causes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/trace"
)

// A deadlock or an endless loop outlasts the recording, and a freeze may have begun before it. Neither
// has a duration to set against others, but either is likely what the user is looking for.

// Unfinished is the code of the notes about those.
const Unfinished note.Code = "unfinished"

const leastUnfinished = int64(500 * time.Millisecond)

// UnfinishedCalls tells of a probe's calls that were still going on as the trace ended.
func UnfinishedCalls(t *trace.Trace, probe string) note.List {
	p, end := t.Profile(), t.Window().End
	var calls []Call
	seen := map[trace.Thread]bool{}
	for _, entry := range t.OpenEntries(probe) {
		if flow := entry.Thread.Flow(); !seen[flow] && isWithin(p, &entry, end) {
			seen[flow] = true
			calls = append(calls, Call{Thread: entry.Thread, Interval: trace.Interval{From: entry.Time, To: end}})
		}
	}
	return tellOf(p, calls, "began a call of "+probe+" that had not returned as the recording ended, after")
}

// UnfinishedTurns tells of the threads that were long busy at either end of a time, unless that is among the Slow.
func (e *Explanation) UnfinishedTurns(during trace.Interval) note.List {
	var turns []Call
	for _, line := range e.profile.Timelines {
		if !line.Traced {
			continue
		}
		turn := e.ledger.busyEnd(line, during)
		if !slices.ContainsFunc(e.Slow, func(c Call) bool { return c.Thread == line.Thread && c.To == turn.To }) {
			turns = append(turns, Call{Thread: line.Thread, Interval: turn})
		}
	}
	return tellOf(e.profile, turns, "was in the middle of some work as the recording began or ended, for at least")
}

// busyEnd returns the time before a thread's first wait that may be idling, or that after its last if that is longer.
func (s *sites) busyEnd(line *trace.Timeline, during trace.Interval) trace.Interval {
	stretches := line.StretchesIn(during)
	if len(stretches) == 0 {
		return trace.Interval{}
	}
	mayBeIdle := func(i int) bool {
		return stretches[i].State == trace.Blocked && !isNeverIdle(s.siteOf(line.PlaceOf(&stretches[i])))
	}
	head := trace.Interval{From: stretches[0].From, To: stretches[0].From}
	for i := 0; i < len(stretches) && !mayBeIdle(i); i++ {
		head.To = stretches[i].To
	}
	tail := trace.Interval{From: during.To, To: during.To}
	for i := len(stretches) - 1; i >= 0 && stretches[i].To >= tail.From && !mayBeIdle(i); i-- {
		tail.From = stretches[i].From
	}
	// A thread that begins during the recording is only starting up.
	if head = head.Clip(during); head.From == during.From && head.Length() > tail.Length() {
		return head
	}
	return tail.Clip(during)
}

// tellOf makes a note for each of the longest few. Its duration follows what.
func tellOf(p *trace.Profile, calls []Call, what string) (notes note.List) {
	const most = 3
	calls = slices.DeleteFunc(calls, func(c Call) bool { return c.Length() < leastUnfinished })
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(b.Length(), a.Length()) })
	for _, c := range calls[:min(most, len(calls))] {
		row := RowsOf(Of(p, c.Thread, c.Interval))[0]
		text := fmt.Sprintf("%s %s %s. For %s of that it %s",
			Who(c.Thread), what, duration(c.Length()), duration(row.Total), row.meanwhile())
		notes = append(notes, note.Note{Code: Unfinished, Text: text})
	}
	return notes
}
