package collect

import (
	"slices"
	"testing"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/kernel/sideband"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// hitQueue is a Queue of hits that need no decoding.
type hitQueue struct{ hits []testHit }

type testHit struct {
	time int64
	tid  int32
	site Site
}

func (q *hitQueue) Peek(*Intake) (int64, bool) {
	if len(q.hits) == 0 {
		return 0, false
	}
	return q.hits[0].time, true
}

func (q *hitQueue) Feed(in *Intake, until int64) {
	for ; len(q.hits) > 0 && q.hits[0].time <= until; q.hits = q.hits[1:] {
		hit := &q.hits[0]
		in.Take(&Hit{Site: &hit.site, Thread: in.Thread(hit.tid, nil), Time: hit.time})
	}
}

var point = Site{Probe: 1, Rule: calls.Rule{Role: probe.Hit}}

// hitsAt returns a hit of point by thread 5 for each time.
func hitsAt(times ...int64) (hits []testHit) {
	for _, time := range times {
		hits = append(hits, testHit{time, 5, point})
	}
	return hits
}

// newCollector has probe 1, and a queue for each series of hits.
func newCollector(info trace.Probe, series ...[]testHit) *Collector {
	c := New(nil, 1<<30, func(int64) {})
	c.AddProbe(1, info, nil, false)
	for _, hits := range series {
		c.With(func(in *Intake) { in.AddQueue(&hitQueue{hits}) })
	}
	return c
}

func readUntil(c *Collector, watermark int64) *trace.Trace {
	c.Watermark(watermark)
	closed := c.CloseWindow()
	return closed.Builder.Finish(closed.Window, nil)
}

func timesOf(t *trace.Trace) (times []int64) {
	for events, i := t.Events(trace.All()), 0; i < events.Len(); i++ {
		times = append(times, events.At(i).Time)
	}
	return times
}

func TestQueuesAreMergedInTimeOrderUpToTheWatermark(t *testing.T) {
	c := newCollector(trace.Probe{}, hitsAt(1, 2, 6, 9), hitsAt(3, 4, 7), hitsAt(5, 8))
	var taken []int64
	c.With(func(in *Intake) {
		in.SetTap(1, func(_ *Intake, hit *Hit) { taken = append(taken, hit.Time) })
	})
	first, second := timesOf(readUntil(c, 6)), timesOf(readUntil(c, 20))
	if !slices.Equal(first, []int64{1, 2, 3, 4, 5, 6}) || !slices.Equal(second, []int64{7, 8, 9}) {
		t.Errorf("the windows have %v and %v", first, second)
	}
	if !slices.Equal(taken, slices.Concat(first, second)) {
		t.Errorf("they were taken as %v", taken)
	}
}

func TestWhatAGateDoesBeforeItsExecIsLeftOut(t *testing.T) {
	c := newCollector(trace.Probe{}, hitsAt(10, 30))
	c.WithCensus(func(known *census.Census) { known.ExpectLaunch(5, 1) })
	c.intake.pending = []sideband.Record{{Kind: sideband.Exec, Time: 20, PID: 5, TID: 5, Comm: "program"}}
	got := readUntil(c, 40)
	if !slices.Equal(timesOf(got), []int64{30}) || got.Events(trace.All()).At(0).Thread.Comm != "program" {
		t.Errorf("got %v", timesOf(got))
	}
}

func TestEachThreadOfAMovingProbeChangesOverAtItsFirstNewRecord(t *testing.T) {
	kept := point
	kept.Keepable = true
	old := []testHit{{1, 5, point}, {3, 5, point}, {4, 6, point}, {6, 6, point}}
	c := newCollector(trace.Probe{}, old, []testHit{{2, 5, kept}, {5, 6, kept}, {7, 5, kept}})
	c.With(func(in *Intake) { in.SetMoving([]calls.Key{1}, true) })
	if got := timesOf(readUntil(c, 10)); !slices.Equal(got, []int64{1, 2, 4, 5, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestAFullWindowCountsWhatItDropsAndTheNextHasRoomAgain(t *testing.T) {
	c := newCollector(trace.Probe{}, hitsAt(1, 2, 3, 11))
	warnings := 0
	c.intake.onFull = func(int64) { warnings++ }
	c.SetLimit(0)
	c.Watermark(10)
	full := c.CloseWindow()
	c.SetLimit(1 << 20)
	if next := timesOf(readUntil(c, 20)); full.Dropped != 3 || !full.Window.Truncated || warnings != 1 || len(next) != 1 {
		t.Errorf("it dropped %d with %d warnings, and then had %v", full.Dropped, warnings, next)
	}
}

func TestALossIsCountedOnceButGoesOnInTheNextWindow(t *testing.T) {
	c := newCollector(trace.Probe{})
	c.With(func(in *Intake) { in.AddGap(trace.Gap{From: 5, To: 15, Lost: 3}) })
	first, second := readUntil(c, 10).Gaps(), readUntil(c, 20).Gaps()
	if want := []trace.Gap{{From: 5, To: 15, Lost: 3}, {From: 10, To: 15}}; !slices.Equal(append(first, second...), want) {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestAProbeThatOnlyCountsStoresNothingAndARemovedOneNotEvenThat(t *testing.T) {
	c := newCollector(trace.Probe{CountOnly: true}, hitsAt(1, 2, 11))
	c.With(func(in *Intake) { in.AddCalls(1, 40) })
	c.Watermark(10)
	c.RemoveProbe(1, true)
	if got := readUntil(c, 20); got.Len() != 0 || got.Count(trace.All()) != 42 || c.HasProbes() {
		t.Errorf("%d events of %d calls", got.Len(), got.Count(trace.All()))
	}
}
