package profiler

import (
	"slices"
	"sort"
	"time"

	"probesh/internal/trace"
)

// history is what a thread has done of late that the window may come to need.
type history struct {
	stretches []stretch
	samples   []sample
	// knownUntil is the end of its last stretch.
	knownUntil int64
}

type sample struct {
	time     int64
	at       *place
	halvings uint8
}

// histories bounds the memory of all threads' histories together.
type histories struct {
	// added counts the stretches and samples since the last sweep.
	added   int
	sweptAt int64
}

const mostHistory = 1 << 17

func (h *history) stretchesIn(during trace.Interval) []stretch {
	all := h.stretches[sort.Search(len(h.stretches), func(i int) bool { return h.stretches[i].To > during.From }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].From >= during.To })]
}

func (h *history) samplesIn(during trace.Interval) []sample {
	all := h.samples[sort.Search(len(h.samples), func(i int) bool { return h.samples[i].time >= during.From }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].time > during.To })]
}

// sweep forgets, now and then, the threads that have ended, and the oldest part of the longest histories.
func (t *tracker) sweep() {
	const grace = int64(time.Second)
	if t.added < mostHistory/2 && t.now-t.sweptAt < grace {
		return
	}
	t.added, t.sweptAt = 0, t.now
	for _, th := range t.threads {
		if th.diedAt != 0 && t.now-th.diedAt > grace {
			t.forget(th)
		}
	}
	share := mostHistory
	for share > 1 && t.historySize(share) > mostHistory {
		share = share * 3 / 4
	}
	for _, th := range t.threads {
		th.stretches, th.samples = shorten(th.stretches, share), shorten(th.samples, share)
	}
}

// historySize counts the stretches and samples, if no list is longer than share.
func (t *tracker) historySize(share int) (size int) {
	for _, th := range t.threads {
		size += min(share, len(th.stretches)) + min(share, len(th.samples))
	}
	return size
}

// shorten keeps the last n items. It keeps the room of the others too, unless that is far too much.
func shorten[T any](items []T, n int) []T {
	items = slices.Delete(items, 0, max(0, len(items)-n))
	if cap(items) > 4*n {
		return slices.Clone(items)
	}
	return items
}
