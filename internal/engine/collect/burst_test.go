package collect

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/sideband"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/testrig"
	"probesh/internal/trace"
)

// The ids of the events that calls are recorded by.
const (
	oldEvent = 1 + iota
	newEvent // of the batch that takes over from the old one
	framelessEvent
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

func newCallCollector(t rapid.TB) *Collector {
	c := New(nil, 1<<30, nil)
	c.SetLayout(ring.Layout{PageSize: 4096, CommitOffset: 8, DataOffset: 16})
	c.Restart(0)
	c.AddProbe(1, trace.Probe{Name: "f", Returns: true})
	c.AddProbe(2, trace.Probe{Name: "g"})
	c.AddProbe(3, trace.Probe{Name: "h", Labels: []string{"n"}})
	fields := []tracefs.Field{
		{Name: schema.SiteField, Offset: 2, Size: 2}, {Name: "common_pid", Offset: 4, Size: 4},
		{Name: "n", Offset: 8, Size: 4}, {Name: schema.FrameField, Offset: 8, Size: 8},
	}
	add := func(id uint16, fields []tracefs.Field, predecessor *Batch) *Batch {
		batch, err := c.AddBatch([]*schema.Event{{Format: tracefs.Format{ID: id, Fields: fields}, Slots: []schema.Slot{
			{Probe: 1}, {Probe: 1, Role: probe.Return, FrameOffset: -8}, {Probe: 2},
			{Probe: 3, Values: []schema.Value{{Field: "n", Type: probe.Type{Size: 4}}}},
		}}}, 0, predecessor)
		if err != nil {
			t.Fatal(err)
		}
		return batch
	}
	add(newEvent, fields, add(oldEvent, fields, nil))
	add(framelessEvent, fields[:3], nil)
	return c
}

// firstTID is beyond every real thread.
const firstTID = 1 << 23

// randomCalls changes each part of a record about once in every steady records.
func randomCalls(random *rand.Rand, n, steady int) []callRecord {
	records, r := make([]callRecord, n), callRecord{event: oldEvent, tid: firstTID}
	for i := range records {
		r.site = uint16(random.IntN(3))
		switch random.IntN(steady) {
		case 0:
			r.event = uint16(oldEvent + random.IntN(4)) // one of which is nobody's
		case 1:
			r.tid = firstTID + random.Uint32N(3)
		case 2:
			r.site = 3
		case 3:
			r.frame = 8 * random.Uint64N(4)
		}
		if records[i] = r; r.site == 1 {
			records[i].frame += 8
		}
	}
	return records
}

func contents(c *Collector) (lines []string) {
	calls := []int{c.Calls(1), c.Calls(2), c.Calls(3)}
	h := c.Take()
	result := h.Builder.Finish(h.Window, nil)
	for r := range result.Records() {
		lines = append(lines, fmt.Sprint(r, result.Tables().Threads[r.Thread]))
	}
	return append(lines, fmt.Sprint(calls, h.Fired, h.Fault, result.Count(trace.Named("f")), result.Events(trace.Named("f")).Len()))
}

func TestBurstsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quick, careful := newCallCollector(t), newCallCollector(t)
		careful.wantCallers = true // so that no record is bare
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		steady := rapid.SampledFrom([]int{4, 30, 1000}).Draw(t, "steady")
		var now int64
		for range rapid.IntRange(1, 8).Draw(t, "rounds") {
			n := rapid.IntRange(1, 700).Draw(t, "records")
			// Pages may overlap those of another CPU, or of their own.
			start := max(0, now-rapid.Int64Range(0, 30).Draw(t, "overlap"))
			pages := wire.Pages{CPU: rapid.Uint16Max(1).Draw(t, "cpu"), Data: callPages(start, randomCalls(random, n, steady))}
			rename := sideband.Record{Kind: sideband.Rename, Time: now + random.Int64N(int64(n)), PID: firstTID, TID: firstTID, Comm: fmt.Sprint(now)}
			now += int64(n)
			margin := rapid.Int64Range(0, 100).Draw(t, "margin")
			disarm := random.IntN(8) == 0
			for _, c := range []*Collector{quick, careful} {
				if disarm {
					c.RemoveProbe(2, true)
				}
				c.Pages(pages, func() {})
				c.pending = append(c.pending, rename)
				c.Watermark(now - margin)
			}
		}
		got, want := contents(quick), contents(careful)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("event %d is %s, not %s", i, got[i], want[i])
			}
		}
	})
}

// BenchmarkTimedCalls takes what `probesh latency` records from pages to spans.
func BenchmarkTimedCalls(b *testing.B) {
	const calls = 1_000_000
	pages := callPages(0, slices.Repeat([]callRecord{{oldEvent, 0, firstTID, 64}, {oldEvent, 1, firstTID, 72}}, calls))
	for b.Loop() {
		c := newCallCollector(b)
		c.Pages(wire.Pages{Data: pages}, func() {})
		c.Watermark(2 * calls)
		h := c.Take()
		testrig.Must(b, h.Fault)
		if n := h.Builder.Finish(h.Window, nil).Spans(trace.Named("f")).Len(); n != calls {
			b.Fatalf("%d spans of %d calls", n, calls)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(2*calls), "ns/event")
}
