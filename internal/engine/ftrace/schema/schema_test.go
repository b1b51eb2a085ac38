package schema

import (
	"slices"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/calls"
	"probesh/internal/probe"
)

func TestSitesShareEventsInTheOrderForEnabling(t *testing.T) {
	frame := probe.Frame{Base: probe.InRegister(7)}
	var layout Layout
	for key := range calls.Key(100) {
		fetch := probe.Fetch{Value: probe.InRegister(probe.Register(key % 2)), Type: probe.Type{Size: 4}}
		if key == 0 {
			fetch = probe.Fetch{Value: probe.InRegister(5).LoadAt(0), Type: probe.Type{Kind: probe.String}}
		}
		plan := &probe.Plan{Arch: elffile.AMD64, Labels: []string{"a"}, Returns: true, Sites: []probe.Site{
			{Offset: uint64(key), Frame: frame, Args: []probe.Fetch{fetch}},
			{Offset: uint64(key), Frame: frame, Role: probe.Return, KernelReturn: true},
		}}
		if err := layout.Add(&Spec{Key: key, Plan: plan}); err != nil {
			t.Fatal(err)
		}
	}
	type summary struct {
		role  probe.Role
		use   Use
		sites int
	}
	var got []summary
	for _, event := range layout.Events(1) {
		got = append(got, summary{event.Slots[0].Role, event.Slots[0].Use, len(event.Sites)})
	}
	want := []summary{{probe.Return, Whole, 100}, {probe.Entry, Spare, 1}, {probe.Entry, Whole, 99}, {probe.Entry, Preferred, 1}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
