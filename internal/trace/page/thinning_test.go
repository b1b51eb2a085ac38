package page

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/trace"
)

// anyCalls makes threads whose calls nest at random, with hits among them.
func anyCalls(t *rapid.T) *callList {
	b := trace.NewBuilder()
	timed := []trace.ProbeID{b.AddProbe(trace.Probe{Name: "f"}), b.AddProbe(trace.Probe{Name: "g"})}
	hit := b.AddProbe(trace.Probe{Name: "hit"})
	open := map[int32][]trace.ProbeID{}
	var now int64
	for range rapid.IntRange(1, 600).Draw(t, "events") {
		tid := rapid.Int32Range(1, 3).Draw(t, "tid")
		now += rapid.Int64Range(0, 1000).Draw(t, "wait")
		event := trace.Record{Time: now, Thread: b.Thread(trace.Thread{TID: tid}), Probe: hit, Kind: trace.Hit}
		switch action, depth := rapid.IntRange(0, 5).Draw(t, "action"), len(open[tid]); {
		case action < 2:
			event.Probe, event.Kind = timed[action], trace.Entry
			open[tid] = append(open[tid], event.Probe)
		case action < 5 && depth > 0:
			event.Probe, event.Kind = open[tid][depth-1], trace.Return
			open[tid] = open[tid][:depth-1]
		}
		b.Append(&event)
	}
	recording := b.Finish(trace.Window{End: now}, nil)
	return gatherCalls(recording, listFunctions(recording))
}

func TestThinningKeepsTheSlowestWithinItsRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls, room := anyCalls(t), rapid.IntRange(slowestShown, 400).Draw(t, "room")
		if len(calls.all) != calls.trace.Count(trace.All()) {
			t.Fatalf("%d calls were gathered, of %d", len(calls.all), calls.trace.Count(trace.All()))
		}
		shown := newTimeline(calls, room).shown
		if len(shown) > room || len(calls.all) <= room && len(shown) < len(calls.all) {
			t.Fatalf("%d of %d calls are shown, with room for %d", len(shown), len(calls.all), room)
		}
		for _, i := range calls.slowestFirst[:min(calls.timed, slowestShown)] {
			if !slices.Contains(shown, i) {
				t.Fatalf("call %d is among the slowest, and is left out", i)
			}
		}
	})
}

// The script finds calls by binary search within a row.
func TestCallsOfOneRowNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		busyUntil := map[[2]int32]int64{}
		for _, c := range anyCalls(t).all {
			row := [2]int32{c.lane, c.depth}
			if c.start < busyUntil[row] {
				t.Fatalf("%+v begins before %d", c, busyUntil[row])
			}
			busyUntil[row] = c.start + c.duration
		}
	})
}
