package schema

import (
	"slices"
	"strings"
	"testing"

	"probesh/internal/probe"
)

func TestRespell(t *testing.T) {
	labels, fields := []string{"p", "p->size", "+8(arg2):s32"}, []string{"A", "B", "C"}
	for text, want := range map[string]string{
		"p->size > 4 and p != 0":     "B > 4 && A != 0",
		"+8(arg2):s32<0 or pid == 1": "C<0 || pid == 1",
		`p == "p or p" `:             `A == "p or p"`,
		"not (p == True)":            "! (A == 1)",
		"top == 0xp":                 "top == 0xp",
	} {
		if got := Respell(text, labels, fields); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func FuzzRespell(f *testing.F) {
	f.Add(`p->size > 4 && name == "x`, "p->size")
	f.Fuzz(func(t *testing.T, text, label string) {
		once := Respell(text, []string{label}, []string{label})
		if strings.Count(once, `"`) != strings.Count(text, `"`) {
			t.Fatalf("%q became %q", text, once)
		}
	})
}

func TestSitesShareEventsInTheOrderForEnabling(t *testing.T) {
	frame := probe.Frame{Base: "%sp"}
	var layout Layout
	for key := range Key(100) {
		fetch := probe.Fetch{Expr: []string{"%di", "%si"}[key%2], Type: probe.Type{Size: 4}}
		if key == 0 {
			fetch = probe.Fetch{Expr: "+0(%di)", Type: probe.Type{Kind: probe.String}}
		}
		plan := &probe.Plan{Labels: []string{"a"}, Returns: true, Sites: []probe.Site{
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
