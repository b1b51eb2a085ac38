package tracefile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"probesh/internal/base/note"
	"probesh/internal/trace"
)

// sample has something in every field of version 1. testdata/version1.trace
// holds it, and must never be made again.
func sample() *trace.Trace {
	b := trace.NewBuilder()
	paint := b.AddProbe(trace.Probe{
		Name: "paint", Labels: []string{"none", "int", "uint", "pointer", "float", "bool", "string"},
		Returns: true, HasRetval: true, Control: true,
		File: "/usr/lib/libui.so", BuildID: "ab12", Function: "ui::paint", Offset: 0x1200,
	})
	b.AddProbe(trace.Probe{Name: "silent"})
	b.Unlist(b.AddProbe(trace.Probe{Name: "disarmed"}))
	tick := b.AddProbe(trace.Probe{Name: "tick"})
	thread := b.Thread(trace.Thread{PID: 7, TID: 8, Comm: "a\xff\n", Task: 9})
	stack := b.Stack(trace.Stack{Truncated: true, Frames: []*trace.StackEntry{
		{Function: "ui::paint", File: "/usr/lib/libui.so", Source: "ui.cc:4", Offset: 0x1200, Address: 0x7f1200},
		{Address: 0x42},
	}})
	values := []trace.Value{
		{}, trace.IntValue(-5), trace.UintValue(math.MaxUint64), trace.PointerValue(0x10),
		trace.FloatValue(1.5), trace.BoolValue(true), trace.StringValue("é\x00"),
	}
	const frame = math.MaxUint64 - 15
	b.Append(&trace.Record{Time: 110, Probe: paint, Thread: thread, CPU: 3, Frame: frame, Stack: stack, Values: values})
	values = []trace.Value{trace.IntValue(1)}
	b.Append(&trace.Record{Time: 150, Probe: paint, Kind: trace.Return, Thread: thread, Frame: frame, Values: values})
	thread = b.Thread(trace.Thread{PID: trace.NoPID, TID: 1})
	b.Append(&trace.Record{Time: 190, Probe: tick, Kind: trace.Hit, Thread: thread, CPU: trace.NoCPU})
	b.Lose(160, 170, 12)
	b.Lose(170, 180, 0)
	window := trace.Window{Start: 100, End: 200, Interrupted: true, Truncated: true}
	return b.Finish(window, func(trace.ProbeID) trace.Verdict {
		return trace.Verdict{Code: trace.Replaced, Reason: "it was rebuilt"}
	})
}

// laterSample has something in every field that version 2 added.
// testdata/version2.trace holds it, and must never be made again.
func laterSample() *trace.Trace {
	b := trace.NewBuilder()
	site := b.AddProbe(trace.Probe{
		Name: "site", Labels: []string{"mode"}, RetLabels: []string{"*out"}, Returns: true, Overhead: 1500,
		Callee: "draw", Source: "ui.cc:9", Indirect: true,
		Enums: map[string]trace.Enum{"mode": {-1: "Off", 2: "On"}, trace.RetvalLabel: {0: "OK"}},
	})
	b.AddCount(b.AddProbe(trace.Probe{Name: "counted", CountOnly: true}), 1<<40)
	thread := b.Thread(trace.Thread{PID: 7, TID: 8, Task: 9, Goroutine: 17})
	b.Stack(trace.Stack{Frames: []*trace.StackEntry{{Function: "a"}, {Function: "b"}}})
	inlined := []trace.Inlined{{Function: "inner"}, {Function: "outer"}}
	stack := b.Stack(trace.Stack{Frames: []*trace.StackEntry{{Function: "a"}, {Function: "b", Inlined: inlined}}})
	values := []trace.Value{trace.IntValue(2), trace.StringValue("Circle::draw")}
	b.Append(&trace.Record{Time: 110, Probe: site, Thread: thread, Stack: stack, Values: values})
	values = []trace.Value{{}, trace.IntValue(5)}
	b.Append(&trace.Record{Time: 150, Probe: site, Kind: trace.Return, Thread: thread, Values: values})
	b.SetProfile(func() *trace.Profile { return &trace.Profile{} }) // a goroutine's switches are of no use
	origin := trace.Origin{
		Host: "phone", Kernel: "7.2.2", Arch: "arm64", Engine: "bpf", Command: "ls /", Epoch: 1_700_000_000e9,
	}
	return b.Finish(trace.Window{Start: 100, End: 200, Origin: origin}, nil)
}

// longSample needs several sections for its events.
func longSample() *trace.Trace {
	b := trace.NewBuilder()
	probe := b.AddProbe(trace.Probe{Name: "f", Labels: []string{"s"}, Ends: []uint64{7, 1 << 40}})
	thread := b.Thread(trace.Thread{TID: 1})
	values := []trace.Value{trace.StringValue(strings.Repeat("x", eventSectionSize/4))}
	for i := range 10 {
		b.Append(&trace.Record{Time: int64(i), Probe: probe, Thread: thread, Frame: uint64(100 - i), Values: values})
	}
	return b.Finish(trace.Window{End: 10}, nil)
}

func dump(t *trace.Trace) string {
	tables := t.Tables()
	text := fmt.Sprintf("%+v\n%+v\n%+v\n%+v\n", t.Window(), tables.Probes, tables.Threads, t.Gaps())
	text += fmt.Sprintln(t.Spans(trace.All()).Len(), "spans")
	for _, stack := range tables.Stacks {
		for _, frame := range stack.Frames {
			text += fmt.Sprintf("%+v\n", *frame)
		}
		text += fmt.Sprintln("truncated:", stack.Truncated)
	}
	text += fmt.Sprintln(t.Notes(), t.Restarts()) + dumpProfile(t.Profile())
	for _, name := range t.Names() {
		text += fmt.Sprintln(name, t.Count(trace.Named(name)), t.Verdict(name))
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

func TestEveryVersionOpens(t *testing.T) {
	for path, want := range map[string]*trace.Trace{"version1.trace": sample(), "version2.trace": laterSample()} {
		got, _, err := Open(t.Context(), "testdata/"+path, 1<<30)
		if err != nil {
			t.Fatal(err)
		}
		if dump(got) != dump(want) {
			t.Errorf("%s has\n%swant\n%s", path, dump(got), dump(want))
		}
	}
}

func bodyOf(t *trace.Trace) []byte {
	var body bytes.Buffer
	encode(&body, t)
	return body.Bytes()
}

func TestUnknownSectionsAreSkipped(t *testing.T) {
	unknown := []byte("\x06future\x03abc")
	got, err := decode(bytes.NewReader(slices.Concat(unknown, bodyOf(laterSample()), unknown)), version, 1<<30)
	if err != nil || dump(got) != dump(laterSample()) {
		t.Errorf("error %v; want\n%s", err, dump(laterSample()))
	}
}

func TestMalformedSectionsAreRefused(t *testing.T) {
	whole := bodyOf(laterSample())
	for name, body := range map[string][]byte{
		"nothing":                  nil,
		"a section cut short":      append(slices.Clone(whole), "\x06future\x03ab"...),
		"a table after the events": append(slices.Clone(whole), "\x07threads\x01\x00"...),
		"a probe that is not":      append([]byte("\x08overhead\x03\x01\x05\x02"), whole...),
	} {
		if _, err := decode(bytes.NewReader(body), version, 1<<30); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestWhatIsSavedComesBack(t *testing.T) {
	empty := trace.NewBuilder().Finish(trace.Window{Imported: true}, nil)
	noted := sample().WithNotes(note.List{{Code: note.Overhead, Text: "two\nlines"}, {Code: "a script's own"}})
	usage := trace.Usage{CPU: 9, InProbes: 3, OthersInProbes: 7, Hits: 2}
	costly := trace.NewBuilder().Finish(trace.Window{Usage: usage}, nil)
	samples := []*trace.Trace{sample(), laterSample(), longSample(), profileSample(), empty, noted, costly}
	for _, want := range samples {
		for _, file := range [][]byte{saved(t, want), gzipped(saved(t, want))} {
			if got, _, err := readAny(bytes.NewReader(file), 1<<30); err != nil || dump(got) != dump(want) {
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
	if _, _, err := readAny(bytes.NewReader(file), 1<<30); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("for %.16q… got %v, want %q", file, err, want)
	}
}

// FuzzDecode goes behind the checksum, which would stop nearly every input.
func FuzzDecode(f *testing.F) {
	released, err := os.ReadFile("testdata/version1.trace")
	if err != nil {
		f.Fatal(err)
	}
	first, err := zstd.DecodeTo(nil, released[headerSize:len(released)-checksumSize])
	if err != nil {
		f.Fatal(err)
	}
	f.Add(first, uint32(1))
	f.Add(bodyOf(sample()), uint32(version))
	f.Add(bodyOf(laterSample()), uint32(version))
	f.Add(bodyOf(profileSample()), uint32(version))
	f.Fuzz(func(t *testing.T, body []byte, version uint32) {
		got, err := decode(bytes.NewReader(body), version, 1<<30)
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

func TestAFramesLinesAndStartComeBack(t *testing.T) {
	b := trace.NewBuilder()
	inlined := []trace.Inlined{{Function: "inner", Source: "a.h:1"}, {Function: "outer", Source: "a.h:2"}}
	b.Stack(trace.Stack{Frames: []*trace.StackEntry{
		{File: "/lib/b.so", Offset: 24, Start: 16}, {Function: "main", Source: "a.c:3", Inlined: inlined},
	}})
	want := b.Finish(trace.Window{}, nil)
	if got, err := Read(saved(t, want), 1<<30); err != nil || dump(got) != dump(want) {
		t.Errorf("error %v; want\n%s", err, dump(want))
	}
}
