package bpf

import (
	"encoding/binary"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/uprobes"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// numberAndText is the recipe of the one site that these tests have.
var numberAndText = recipe.Recipe{Values: []probe.Fetch{
	{Type: probe.Type{Kind: probe.Signed, Size: 8}}, {Type: probe.Type{Kind: probe.String}},
}}

func newCollector() *collect.Collector {
	c := collect.New(nil, 1<<30, nil)
	c.AddProbe(1, trace.Probe{Name: "f", Labels: []string{"n", "s"}}, nil, false)
	c.With(func(in *collect.Intake) {
		only := &site{Site: collect.Site{Probe: 1}, format: newFormat(in, &numberAndText, elffile.AMD64), values: 2}
		in.SetReader(uprobes.Name, &reader{sites: []*site{only}, streams: map[uint16]*stream{}})
	})
	return c
}

// recordOf returns a record as it lies in the ring. Its string is absent.
func recordOf(time, n int64) []byte {
	le, layout := binary.LittleEndian, numberAndText.Layout(elffile.AMD64)
	data := make([]byte, recipe.RingHeaderSize+layout.Size)
	le.PutUint32(data, uint32(layout.Size))
	record := data[recipe.RingHeaderSize:]
	le.PutUint64(record[recipe.TimeAt:], uint64(time))
	le.PutUint64(record[layout.Values:], uint64(n))
	record[layout.States], record[layout.States+1] = byte(recipe.Whole), byte(recipe.Absent)
	return data
}

func give(c *collect.Collector, parts ...[]byte) collect.ClosedWindow {
	for _, data := range parts {
		c.Pages(wire.Pages{Source: uprobes.Name, Data: data}, func() {})
	}
	c.Watermark(1 << 62)
	return c.CloseWindow()
}

func TestARecordMayArriveInParts(t *testing.T) {
	first, second := recordOf(10, -7), recordOf(20, 9)
	for cut := 1; cut < len(second); cut++ {
		h := give(newCollector(), first, second[:cut], second[cut:])
		events := h.Builder.Finish(h.Window, nil).Events(trace.All())
		if h.Fault != nil || events.Len() != 2 {
			t.Fatalf("cut at %d: %d events, %v", cut, events.Len(), h.Fault)
		}
		if e := events.At(1); e.Time != 20 || e.Args[0].Int() != 9 || e.Args[1].Kind() != trace.None {
			t.Errorf("cut at %d: got %+v", cut, e)
		}
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(append(recordOf(10, 1), recordOf(5, 2)...), recordOf(20, 3)[:12])
	f.Fuzz(func(t *testing.T, first, second []byte) {
		h := give(newCollector(), first, second)
		if size := len(first) + len(second); h.Builder.Len() > size/recipe.RingHeaderSize {
			t.Fatalf("%d events from %d bytes", h.Builder.Len(), size)
		}
	})
}
