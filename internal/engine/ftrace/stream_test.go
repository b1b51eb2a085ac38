package ftrace

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/testrig"
	"probesh/internal/trace"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var layout = ring.Layout{PageSize: 80, CommitOffset: 8, DataOffset: 16}

var returns = calls.Rule{Role: probe.Return}

func newReader(layout ring.Layout) (*collect.Collector, *reader) {
	c, r := collect.New(nil, 1<<30, nil), &reader{layout: layout, twins: twins{}}
	c.With(func(in *collect.Intake) { in.SetReader(wire.Ftrace, r) })
	return c, r
}

func addBatch(t rapid.TB, c *collect.Collector, r *reader, event *schema.Event, predecessor *batch) *batch {
	b, err := newBatch([]*schema.Event{event}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c.With(func(in *collect.Intake) { r.add(in, b, 0, predecessor) })
	return b
}

// newCollector has one probe, whose event 7 has an entry and a return, each with
// a 4-byte value. More than that, if it is asked for, is a string.
func newCollector(t rapid.TB, more ...schema.Value) *collect.Collector {
	c, r := newReader(layout)
	values := append([]schema.Value{{Field: "n", Type: probe.Type{Size: 4}}}, more...)
	event := &schema.Event{
		Slots: []schema.Slot{{Probe: 1, Values: values}, {Probe: 1, Rule: returns, Values: values}},
		Format: tracefs.Format{ID: 7, Fields: []tracefs.Field{
			{Name: schema.SiteField, Offset: 2, Size: 2}, {Name: "common_pid", Offset: 4, Size: 4},
			{Name: "n", Offset: 8, Size: 4}, {Name: "s", Offset: 8, Size: 4, Storage: tracefs.DataLoc},
		}},
	}
	addBatch(t, c, r, event, nil)
	c.AddProbe(1, trace.Probe{Name: "f", Labels: []string{"n"}, Returns: true, HasRetval: true}, nil, false)
	return c
}

// hit is the entry, or if number is odd the return, of call number/2.
type hit struct {
	time   int64
	number uint32
}

func page(hits []hit, followsLoss bool) []byte {
	const noSuchThread, threeWords = 1 << 23, 3
	le := binary.LittleEndian
	commit := uint64(16 * len(hits))
	if followsLoss {
		commit |= 1 << 31
	}
	data, before := le.AppendUint64(le.AppendUint64(nil, uint64(hits[0].time)), commit), hits[0].time
	for _, h := range hits {
		data = le.AppendUint32(data, threeWords|uint32(h.time-before)<<5)
		data = le.AppendUint16(le.AppendUint16(data, 7), uint16(h.number%2))
		data, before = le.AppendUint32(le.AppendUint32(data, noSuchThread), h.number), h.time
	}
	return append(data, make([]byte, layout.PageSize-len(data))...)
}

// deliver gives the collector a CPU's hits but for some pages, and returns those
// that it gave.
func deliver(t *rapid.T, c *collect.Collector, cpu uint16, hits []hit) (kept []hit) {
	pages := slices.Collect(slices.Chunk(hits, 4))
	var missing uint64
	for i, hits := range pages {
		if i < len(pages)-1 && rapid.IntRange(0, 5).Draw(t, "overwritten") == 0 {
			missing += uint64(len(hits))
			continue
		}
		c.Pages(wire.Pages{Source: wire.Ftrace, Stream: cpu, Lost: missing, Data: page(hits, missing > 0)}, func() {})
		kept, missing = append(kept, hits...), 0
	}
	return kept
}

// One thread makes calls while it moves between CPUs, whose pages are read in
// rounds, and are sometimes lost.
func TestMergingKeepsOrderAndNeverPairsAcrossALoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCollector(t)
		var now int64
		var number uint32
		var delivered []hit
		var lost uint64
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			var cpus [3][]hit
			for range rapid.IntRange(0, 40).Draw(t, "hits") {
				cpu := rapid.IntRange(0, 2).Draw(t, "cpu")
				now += rapid.Int64Range(1, 50).Draw(t, "delta")
				cpus[cpu], number = append(cpus[cpu], hit{now, number}), number+1
			}
			for cpu, hits := range cpus {
				kept := deliver(t, c, uint16(cpu), hits)
				delivered, lost = append(delivered, kept...), lost+uint64(len(hits)-len(kept))
			}
			c.Watermark(now - rapid.Int64Range(0, 100).Draw(t, "margin"))
		}
		c.Watermark(now)

		h := c.CloseWindow()
		result := h.Builder.Finish(h.Window, nil)
		slices.SortFunc(delivered, func(a, b hit) int { return int(a.time - b.time) })
		var got []hit
		for r := range result.Records() {
			got = append(got, hit{r.Time, uint32(r.Values[0].Uint())})
		}
		if n, _ := result.Lost(); !slices.Equal(got, delivered) || n != lost || h.Fault != nil {
			t.Fatalf("got %v, %d lost, %v; want %v, %d lost", got, n, h.Fault, delivered, lost)
		}
		spans := result.Spans(trace.All())
		if lost == 0 && spans.Len() != int(number/2) {
			t.Fatalf("%d spans of %d calls", spans.Len(), number/2)
		}
		for i := range spans.Len() {
			if span := spans.At(i); span.Return.Retval.Uint() != span.Entry.Args[0].Uint()+1 {
				t.Fatalf("call %v is paired with return %v", span.Entry.Args[0], span.Return.Retval)
			}
		}
	})
}

func FuzzPages(f *testing.F) {
	f.Add(page([]hit{{1, 0}, {2, 1}, {3, 4<<16 | 4}}, true))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := newCollector(t, schema.Value{Field: "s", Type: probe.Type{Kind: probe.String}})
		c.Pages(wire.Pages{Source: wire.Ftrace, Data: data}, func() {})
		c.Watermark(1 << 62)
		if events, _ := c.Progress(); events > len(data)/16 {
			t.Fatalf("%d events from %d bytes", events, len(data))
		}
	})
}
