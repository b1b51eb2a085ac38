package ftrace

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/testrig"
	"probesh/internal/trace"
)

// The ids of the events that calls are recorded by.
const (
	oldEvent = 1 + iota
	newEvent // of the batch that takes over from the old one
)

// callRecord is from site 0 or 1, a probe's entry and return; from site 2, a
// second probe's entry; or from site 3, a third one's, with a value.
type callRecord struct {
	event, site uint16
	tid         uint32
	frame       uint64
}

const recordsInPage = 200

// callPages lays out records that are a nanosecond apart.
func callPages(start int64, records []callRecord) (data []byte) {
	const words, pageSize = 4, 4096
	le := binary.LittleEndian
	for page := range slices.Chunk(records, recordsInPage) {
		data = le.AppendUint64(le.AppendUint64(data, uint64(start)), uint64(len(page)*(4+4*words)))
		for _, r := range page {
			data = le.AppendUint16(le.AppendUint16(le.AppendUint32(data, words|1<<5), r.event), r.site)
			data = le.AppendUint64(le.AppendUint32(data, r.tid), r.frame)
		}
		data, start = append(data, make([]byte, pageSize-len(data)%pageSize)...), start+recordsInPage
	}
	return data
}

// newCallCollector decodes oldEvent and, if changing, newEvent as its successor.
func newCallCollector(t rapid.TB, changing bool) *collect.Collector {
	c, r := newReader(ring.Layout{PageSize: 4096, CommitOffset: 8, DataOffset: 16})
	c.AddProbe(1, trace.Probe{Name: "f", Returns: true}, nil, false)
	c.AddProbe(2, trace.Probe{Name: "g"}, nil, false)
	c.AddProbe(3, trace.Probe{Name: "h", Labels: []string{"n"}}, nil, false)
	fields := []tracefs.Field{
		{Name: schema.SiteField, Offset: 2, Size: 2}, {Name: "common_pid", Offset: 4, Size: 4},
		{Name: "n", Offset: 8, Size: 4}, {Name: schema.FrameField, Offset: 8, Size: 8},
	}
	event := func(id uint16) *schema.Event {
		return &schema.Event{Format: tracefs.Format{ID: id, Fields: fields}, Slots: []schema.Slot{
			{Probe: 1}, {Probe: 1, Rule: returns, FrameOffset: -8}, {Probe: 2},
			{Probe: 3, Values: []schema.Value{{Field: "n", Type: probe.Type{Size: 4}}}},
		}}
	}
	old := addBatch(t, c, r, event(oldEvent), nil)
	if changing {
		addBatch(t, c, r, event(newEvent), old)
	}
	return c
}

// firstTID is beyond every real thread.
const firstTID = 1 << 23

// Threads make calls while a successor is enabled, and then its predecessor disabled.
// In between, the kernel records each hit twice.
func TestEachHitIsStoredOnceWhileBatchesChangeOver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		steady := rapid.SampledFrom([]int{2, 30, 1000}).Draw(t, "steady")
		hits := rapid.IntRange(1, 900).Draw(t, "hits")
		enabled := rapid.IntRange(0, hits).Draw(t, "enabled")
		disabled := rapid.IntRange(enabled, hits).Draw(t, "disabled")

		var want, records []callRecord
		hit := callRecord{tid: firstTID}
		for i := range hits {
			hit.site, hit.frame = uint16(random.IntN(3)), 16+8*random.Uint64N(4)
			if random.IntN(steady) == 0 {
				hit.site, hit.tid = 3, firstTID+random.Uint32N(3)
			}
			want = append(want, hit)
			if i >= enabled {
				records = append(records, callRecord{newEvent, hit.site, hit.tid, hit.frame})
			}
			if i < disabled {
				records = append(records, callRecord{oldEvent, hit.site, hit.tid, hit.frame})
			}
		}
		c := newCallCollector(t, true)
		c.Pages(wire.Pages{Source: wire.Ftrace, Data: callPages(0, records)}, func() {})
		c.Watermark(rapid.Int64Range(0, int64(hits)).Draw(t, "watermark"))
		c.Watermark(int64(len(records)))
		if got := storedHits(c); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func storedHits(c *collect.Collector) (hits []callRecord) {
	h := c.CloseWindow()
	result := h.Builder.Finish(h.Window, nil)
	for r := range result.Records() {
		hit := callRecord{tid: uint32(result.Tables().Threads[r.Thread].TID), frame: r.Frame}
		if r.Kind == trace.Return {
			hit.site, hit.frame = 1, r.Frame+8
		} else if r.Probe > 0 {
			hit.site = uint16(r.Probe) + 1
		}
		hits = append(hits, hit)
	}
	return hits
}

// BenchmarkTimedCalls takes what `probesh latency` records from pages to spans.
func BenchmarkTimedCalls(b *testing.B) {
	const calls = 1_000_000
	call := []callRecord{{oldEvent, 0, firstTID, 64}, {oldEvent, 1, firstTID, 72}}
	pages := callPages(0, slices.Repeat(call, calls))
	for b.Loop() {
		c := newCallCollector(b, false)
		c.Pages(wire.Pages{Source: wire.Ftrace, Data: pages}, func() {})
		c.Watermark(2 * calls)
		h := c.CloseWindow()
		testrig.Must(b, h.Fault)
		if n := h.Builder.Finish(h.Window, nil).Spans(trace.Named("f")).Len(); n != calls {
			b.Fatalf("%d spans of %d calls", n, calls)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(2*calls), "ns/event")
}
