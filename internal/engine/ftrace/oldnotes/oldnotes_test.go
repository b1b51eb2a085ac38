package oldnotes

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// The first release wrote this file on x86-64, for a function that was armed
// with values, a result, a stack and a filter, and for a filtered tracepoint.
const released = "testdata/first-release.json"

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func upgraded(t *testing.T) (old, current []byte) {
	t.Helper()
	old, err := os.ReadFile(released)
	if err == nil {
		current, err = Upgrade(old)
	}
	if err != nil {
		t.Fatal(err)
	}
	return old, current
}

func TestEventsMeanWhatTheKernelWasTold(t *testing.T) {
	type oldEvent struct {
		Fields []struct{ Type string }
		Sites  []struct{ Fetches []string }
	}
	old, current := upgraded(t)
	before := decode[struct{ Batches [][]oldEvent }](t, old).Batches[0]
	after := decode[struct{ Batches [][]wire.Event }](t, current).Batches
	for i, event := range after[0] {
		for j, field := range event.Fields {
			want := before[i].Sites[0].Fetches[j] + ":" + before[i].Fields[j].Type
			if want == "$stack0:x64" {
				want = "+0(%sp):x64"
			}
			operand, err := ftracetext.Operand(elffile.AMD64, event.Sites[0].Fetches[j])
			if got := operand + ":" + ftracetext.Type(field.Type, field.Count); got != want || err != nil {
				t.Errorf("%s has become %s, %v", want, got, err)
			}
		}
	}
	if got := ftracetext.Filter(after[1][0].Filter); got != `comm == "k"` {
		t.Errorf("the tracepoint's filter is %s", got)
	}
}

func TestPlansAreValidAndUpgradedOnce(t *testing.T) {
	type spec struct {
		Plan   *probe.Plan
		Filter probe.Filter
	}
	_, current := upgraded(t)
	got := decode[struct{ Probes []struct{ Spec spec } }](t, current).Probes[0].Spec
	if len(got.Plan.Sites) == 0 || got.Plan.Stack != probe.WholeStack || !got.Filter.OnEntries() {
		t.Errorf("got %+v", got)
	}
	for _, site := range got.Plan.Sites {
		for _, fetch := range site.Fetches() {
			if err := fetch.Validate(got.Plan.Arch, 0); err != nil {
				t.Error(err)
			}
		}
	}
	if again, err := Upgrade(current); err != nil || !bytes.Equal(again, current) {
		t.Errorf("today's notes were changed: %v", err)
	}
	if _, err := Upgrade([]byte(`{"Version": 99}`)); err == nil {
		t.Error("notes from the future were taken")
	}
}

func FuzzUpgrade(f *testing.F) {
	f.Add(`{"Probes":[{"Spec":{"Filter":"n>1","Plan":{"Sites":[{"Args":[{"Expr":"+8(%di)"}]}]}}}],"Batches":[[null]]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if data, err := Upgrade([]byte(text)); err == nil && !json.Valid(data) {
			t.Errorf("%q became %q", text, data)
		}
	})
}
