package schema

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine/calls"
	"probesh/internal/probe"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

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
	want := []summary{{probe.Return, Whole, 100}, {probe.Entry, Whole, 1}, {probe.Entry, Whole, 99}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNoRecordCanOutgrowItsRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := &probe.Plan{Arch: elffile.AMD64, Sites: []probe.Site{{}}}
		if rapid.Bool().Draw(t, "stack") {
			plan.Stack = probe.NoStack + 1
		}
		for i := range rapid.IntRange(1, 24).Draw(t, "values") {
			pointer := probe.InRegister(5).LoadAt(int64(i))
			fetch := probe.Fetch{Value: pointer.LoadAt(0), Type: probe.Type{Kind: probe.String}, MayFault: true}
			switch rapid.IntRange(0, 4).Draw(t, "kind") {
			case 0:
				fetch.Type = probe.Type{Size: 8}
			case 1:
				fetch.Length = &probe.Fetch{Value: pointer, Type: probe.Type{Size: 8}}
			case 2:
				fetch = probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: fetch.Type}
			}
			plan.Labels = append(plan.Labels, "v"+strconv.Itoa(i))
			plan.Sites[0].Args = append(plan.Sites[0].Args, fetch)
		}
		var layout Layout
		if err := layout.Add(&Spec{Plan: plan, StringBytes: rapid.IntRange(0, 9000).Draw(t, "limit")}); err != nil {
			t.Fatal(err)
		}
		events := layout.Events(1)
		if err := events[0].CheckSize(); err != nil || len(events) != 1 {
			t.Fatalf("%d events: %v", len(events), err)
		}
	})
}
