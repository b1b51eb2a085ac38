package trace

import (
	"math"
	"slices"
	"time"
)

// OpenEntries lists, in order, the entries of a probe's calls that may still return.
func (t *Trace) OpenEntries(name string) (entries []Event) {
	open := t.openCalls()
	for _, row := range slices.Sorted(slices.Values(slices.Concat(open.active, open.parked))) {
		if t.store.groupAt(row).name == name {
			entries = append(entries, t.store.event(int(row)))
		}
	}
	return entries
}

// Excerpt returns a small trace of one call and of what led up to it. windows are the latest of a
// Follower, oldest first. It has their spans that end in that time, the calls that are still
// open, and where the threads' time went.
func Excerpt(windows []*Trace, call Interval) *Trace {
	latest := windows[len(windows)-1]
	during := Interval{call.From - leadUp(latest.Profile(), call.From), call.To}
	j := newJoiner()
	for _, window := range windows {
		var rows []uint32
		for _, p := range window.Spans(All()).pairs {
			if end := window.store.rows.time(int(p.end)); during.From <= end && end <= during.To {
				rows, during.From = append(rows, p.entry, p.end), min(during.From, window.store.rows.time(int(p.entry)))
			}
		}
		if window == latest && call.To == latest.window.End {
			rows = append(rows, latest.store.seam.open...)
		}
		slices.Sort(rows)
		j.copyEvents(window, Events{store: window.store, rows: rows, n: len(rows)})
	}
	// A stall is known by the waits on both sides of it.
	profile := latest.Profile().During(Interval{during.From - 1, during.To + 1})
	j.SetProfile(func() *Profile { return profile })
	return j.Finish(Window{Start: during.From, End: during.To, Origin: latest.window.Origin}, nil)
}

// leadUp chooses how much time before a call to keep: a second, or less if that was busy.
func leadUp(p *Profile, before int64) int64 {
	const mostItems = 5000
	lead := int64(time.Second)
	for lead > 0 && p.During(Interval{before - lead, before}).sizeWith(math.MaxInt) > mostItems {
		lead /= 2
	}
	return lead
}
