package collect

import (
	"bytes"
	"encoding/binary"
	"testing"

	"probesh/internal/probe"
	"probesh/internal/ring"
	"probesh/internal/schema"
	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/tracefs"
	"probesh/internal/wire"
)

// BenchmarkTimedCalls takes what `probesh latency` records from pages to durations.
func BenchmarkTimedCalls(b *testing.B) {
	const pageSize, recordSize, callsInPage, pagesInFrame, frames = 4096, 28, 72, 32, 400
	le := binary.LittleEndian
	fields := []tracefs.Field{{Name: "common_pid", Offset: 4, Size: 4}, {Name: schema.FrameField, Offset: 16, Size: 8}}
	page := le.AppendUint64(make([]byte, 8), 2*callsInPage*recordSize)
	for i := range 2 * callsInPage {
		page = le.AppendUint32(page, (recordSize-4)/4|1<<5)
		page = le.AppendUint32(le.AppendUint32(page, uint32(1+i%2)), 1<<23)
		page = le.AppendUint64(le.AppendUint64(page, 0x1000), 0x7000)
	}
	frame := bytes.Repeat(append(page, make([]byte, pageSize-len(page))...), pagesInFrame)

	for b.Loop() {
		c := New(nil, 1<<30, nil)
		c.SetLayout(ring.Layout{PageSize: pageSize, CommitOffset: 8, DataOffset: 16})
		c.Restart(0)
		_, err := c.AddBatch([]*schema.Event{
			{Slots: []schema.Slot{{Probe: 1}}, Format: tracefs.Format{ID: 1, Fields: fields}},
			{Slots: []schema.Slot{{Probe: 1, Role: probe.Return}}, Format: tracefs.Format{ID: 2, Fields: fields}},
		}, 0, nil)
		testrig.Must(b, err)
		c.AddProbe(1, trace.Probe{Name: "f", Returns: true})
		var now int64
		for range frames {
			for i := range pagesInFrame {
				le.PutUint64(frame[i*pageSize:], uint64(now))
				now += 2 * callsInPage
			}
			c.Pages(wire.Pages{Data: frame}, func() {})
			c.Watermark(now)
		}
		h := c.Take()
		spans, total := h.Builder.Finish(h.Window, nil).Spans(trace.All()), int64(0)
		for i := range spans.Len() {
			total += spans.Duration(i)
		}
		if total != callsInPage*pagesInFrame*frames {
			b.Fatalf("%d spans took %d ns", spans.Len(), total)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(2*callsInPage*pagesInFrame*frames), "ns/event")
}
