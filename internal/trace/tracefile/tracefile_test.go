package tracefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"probesh/internal/trace"
)

// sample has something in every field. testdata/version1.trace holds it, and
// must never be made again.
func sample() *trace.Trace {
	b := trace.NewBuilder()
	paint := b.AddProbe(trace.Probe{
		Name: "paint", Labels: []string{"none", "int", "uint", "pointer", "float", "bool", "string"},
		Returns: true, HasRetval: true, Control: true, File: "/usr/lib/libui.so", BuildID: "ab12", Function: "ui::paint", Offset: 0x1200,
	})
	b.AddProbe(trace.Probe{Name: "silent"})
	b.Unlist(b.AddProbe(trace.Probe{Name: "disarmed"}))
	tick := b.AddProbe(trace.Probe{Name: "tick"})
	thread := b.Thread(trace.Thread{PID: 7, TID: 8, Comm: "a\xff\n", Task: 9})
	stack := b.Stack(trace.Stack{Truncated: true, Frames: []trace.StackEntry{
		{Function: "ui::paint", File: "/usr/lib/libui.so", Source: "ui.cc:4", Offset: 0x1200, Address: 0x7f1200}, {Address: 0x42},
	}})
	b.Append(&trace.Record{Time: 110, Probe: paint, Thread: thread, CPU: 3, Frame: math.MaxUint64 - 15, Stack: stack, Values: []trace.Value{
		{}, trace.IntValue(-5), trace.UintValue(math.MaxUint64), trace.PointerValue(0x10), trace.FloatValue(1.5), trace.BoolValue(true), trace.StringValue("é\x00"),
	}})
	b.Append(&trace.Record{Time: 150, Probe: paint, Kind: trace.Return, Thread: thread, Frame: math.MaxUint64 - 15, Values: []trace.Value{trace.IntValue(1)}})
	b.Append(&trace.Record{Time: 190, Probe: tick, Kind: trace.Hit, Thread: b.Thread(trace.Thread{PID: trace.NoPID, TID: 1}), CPU: trace.NoCPU})
	b.Lose(160, 170, 12)
	b.Lose(170, 180, 0)
	return b.Finish(trace.Window{Start: 100, End: 200, Interrupted: true, Truncated: true}, func(trace.ProbeID) trace.Verdict {
		return trace.Verdict{Code: trace.Replaced, Reason: "it was rebuilt"}
	})
}

func dump(t *trace.Trace) string {
	text := fmt.Sprintf("%+v\n%+v\n%+v\n%d spans\n", t.Window(), t.Tables(), t.Gaps(), t.Spans(trace.All()).Len())
	for _, name := range t.Names() {
		text += fmt.Sprintln(name, t.Verdict(name))
	}
	for r := range t.Records() {
		text += fmt.Sprintf("%#v\n", r)
	}
	return text
}

func saved(t testing.TB, of *trace.Trace) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(&file, of); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(data)
	_ = w.Close()
	return file.Bytes()
}

func TestVersion1Opens(t *testing.T) {
	got, _, err := Open(t.Context(), "testdata/version1.trace")
	if err != nil {
		t.Fatal(err)
	}
	if dump(got) != dump(sample()) {
		t.Errorf("got\n%swant\n%s", dump(got), dump(sample()))
	}
}

func TestWhatIsSavedComesBack(t *testing.T) {
	for _, want := range []*trace.Trace{sample(), trace.NewBuilder().Finish(trace.Window{Imported: true}, nil)} {
		for _, file := range [][]byte{saved(t, want), gzipped(saved(t, want))} {
			if got, _, err := readAny(bytes.NewReader(file)); err != nil || dump(got) != dump(want) {
				t.Errorf("error %v; want\n%s", err, dump(want))
			}
		}
	}
}

func TestEveryCutAndEveryChangedByteIsNoticed(t *testing.T) {
	file := saved(t, sample())
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 0x10
		want := "damaged"
		if i >= len(magic) && i < headerSize {
			want = "later probesh"
		}
		wantError(t, changed, want)
		wantError(t, file[:max(i, 1)], "cut short")
	}
	wantError(t, append(file, 0), "damaged")
	wantError(t, gzipped([]byte(strings.Repeat("a-1 [0] 1.000000: f:\n", 9)))[:40], "cut short")
	wantError(t, []byte("PERFILE2h\x00\x00\x00"), "perf script")
}

func wantError(t *testing.T, file []byte, want string) {
	t.Helper()
	if _, _, err := readAny(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("for %.16q… got %v, want %q", file, err, want)
	}
}

// FuzzDecode goes behind the checksum, which would stop nearly every input.
func FuzzDecode(f *testing.F) {
	var body bytes.Buffer
	e := encoder{out: bufio.NewWriter(&body)}
	e.trace(sample())
	_ = e.out.Flush()
	f.Add(body.Bytes())
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := decode(bytes.NewReader(body))
		if err != nil {
			return
		}
		for events, i := got.Events(trace.All()), 0; i < events.Len(); i++ {
			events.At(i)
		}
		dump(trace.Join([]*trace.Trace{got.Pending(), got}))
		if err := Write(io.Discard, got); err != nil {
			t.Error(err)
		}
	})
}
