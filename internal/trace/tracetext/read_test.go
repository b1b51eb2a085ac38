package tracetext

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"probesh/internal/trace"
)

// The files in testdata are what ftrace and perf printed for a program whose
// three threads each call work(n, s) three times. It returns -n.
func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustRead(t *testing.T, text string) *trace.Trace {
	t.Helper()
	got, unread, err := Read(strings.NewReader(text), ample)
	if err != nil || unread.Count > 0 {
		t.Fatalf("error %v, unread %+v", err, unread)
	}
	return got
}

func dump(t *trace.Trace) string {
	var out strings.Builder
	events := t.Events(trace.All())
	for i := range events.Len() {
		e := events.At(i)
		fmt.Fprintf(&out, "%d %q %d/%d [%d] %s %s %v=%q %s\n",
			e.Time, e.Thread.Comm, e.Thread.PID, e.Thread.TID, e.CPU, e.Kind, e.Probe.Name, e.Probe.Labels, e.Args, e.Retval)
	}
	return out.String()
}

func TestRealOutput(t *testing.T) {
	for _, name := range []string{
		"trace", "trace-tgid", "trace-no-flags", "trace-tgid-no-flags", "trace_pipe", "trace-stacks",
		"perf", "perf-ns", "perf-fields", "perf-pid-period", "perf-stacks",
	} {
		t.Run(name, func(t *testing.T) {
			spans := mustRead(t, sample(t, name)).Spans(trace.Named("work"))
			if spans.Len() != 9 {
				t.Fatalf("%d spans, want 9", spans.Len())
			}
			for i := range 9 {
				s, n := spans.At(i), int64(i%3+1)
				comm := []string{"Web Content-2", "a-1 [003] x", "7 up"}[i/3]
				if name == "perf-fields" {
					comm = ""
				}
				hasPID := strings.Contains(name, "gid") || strings.Contains(name, "pid")
				if s.Entry.Thread.Comm != comm || (s.Entry.Thread.PID != trace.NoPID) != hasPID ||
					s.Entry.Args[0] != trace.IntValue(n) || s.Entry.Args[1].String() != []string{"plain", `a b=2 "q" c`, ""}[i%3] ||
					s.Entry.Args[2] != trace.PointerValue(uint64(n)) ||
					s.Return.Retval != trace.IntValue(-n) || s.Duration() < 200_000 {
					t.Errorf("span %d is %+v", i, s)
				}
			}
		})
	}
}

func TestPerfStacks(t *testing.T) {
	stack := mustRead(t, sample(t, "perf-stacks")).Events(trace.All()).At(0).Stack
	want := trace.StackEntry{Function: "th", File: "/tmp/demo", Offset: 0x11d5, Address: 0x11d5}
	if len(stack.Frames) != 3 || !reflect.DeepEqual(*stack.Frames[1], want) {
		t.Errorf("got %+v", stack)
	}
}

func TestLines(t *testing.T) {
	for line, want := range map[string]string{
		`<idle>-0 (-------) [001] d.h2. 1.000001: s: prev_comm=7 prev_state=S ==> next_comm=a b`: `1000001000 ` +
			`"<idle>" -1/0 [1] hit s [prev_comm prev_state next_comm]=["7" "S" "a b"] `,
		`kworker/0:1-12 [000] .... 1.000001: r: ring=0:18 elapsed=60 ns mhz=007`: `1000001000 ` +
			`"kworker/0:1" -1/12 [0] hit r [ring elapsed mhz]=["0:18" "60" "7"] `,
		`kworker/0:1 12 [000] 1.000000001: g:f_ret: (7f <- 7e) a=1 ret=18446744073709551615`: `1000000001 ` +
			`"kworker/0:1" -1/12 [0] return f [a ret]=["1" "18446744073709551615"] 18446744073709551615`,
		`#1 (x) [2] 3/4 1.000001: g:f:`:               `1000001000 "#1 (x) [2]" 3/4 [65535] hit f []=[] `,
		`:-1 -1 [000] 1.000001: 250 cycles:pp:`:       `1000001000 ":-1" -1/-1 [0] hit cycles:pp []=[] `,
		`a-1 [000] 1.000001: k: (vfs_read+0x0/0x2f0)`: `1000001000 "a" -1/1 [0] entry k []=[] `,
		`a-1 [000] 1.000001: tracing_mark_write: so: far`: `1000001000 ` +
			`"a" -1/1 [0] hit tracing_mark_write [text]=["so: far"] `,
	} {
		if got := dump(mustRead(t, line)); got != want+"\n" {
			t.Errorf("%s\n got %swant %s", line, got, want)
		}
	}
}

func TestTheWayThatTextWasCopiedChangesNothing(t *testing.T) {
	text := sample(t, "trace")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := dump(mustRead(t, text))
	for name, variant := range map[string]string{
		"crlf":        strings.ReplaceAll(text, "\n", "\r\n"),
		"cr":          strings.ReplaceAll(text, "\n", "\r"),
		"blank lines": strings.ReplaceAll(text, "\n", " \n\n"),
		"bom":         "\ufeff" + text,
		"banner":      "Welcome to the phone!\nLast login: Mon 10:15:00\n" + text,
		"no last end": strings.TrimSpace(text),
		"utf-16":      string(wide),
	} {
		if got := dump(mustRead(t, variant)); got != want {
			t.Errorf("with %s:\n%s", name, got)
		}
	}
}

func TestLosses(t *testing.T) {
	const across = "a-1 [0] 1.000000: f:\na-1 [0] 2.000000: f_ret:\na-1 [0] 3.000000: f:\n%s\na-1 [0] 4.000000: f_ret:\n"
	for _, c := range []struct{ text, want string }{
		{sample(t, "trace_pipe-lost"), "843 false 0"},
		{sample(t, "trace-overrun"), "843 false 0"},
		{sample(t, "perf-lost"), "280 false 0"},
		{fmt.Sprintf(across, "CPU:0 [LOST 7 EVENTS]"), "7 false 1"},
		{fmt.Sprintf(across, "CPU:5 [LOST EVENTS]"), "1 true 1"},
		{fmt.Sprintf(across, "") + "CPU:0 [LOST 7 EVENTS]", "7 false 2"},
		{"CPU:0 [LOST 7 EVENTS]\n" + fmt.Sprintf(across, ""), "7 false 2"},
	} {
		got := mustRead(t, c.text)
		lost, atLeast := got.Lost()
		if found := fmt.Sprint(lost, atLeast, got.Spans(trace.All()).Len()); found != c.want {
			t.Errorf("lost, at least and spans are %s, want %s, in:\n%.400s", found, c.want, c.text)
		}
	}
}

func TestUnreadLinesAreCounted(t *testing.T) {
	got, unread, err := Read(strings.NewReader("a-1 [0] 1.000000: f:\r\n\r\nnonsense\r\na-1 [0] 1.0\r\n"), ample)
	if want := (Unread{Count: 2, Line: 3, Text: "nonsense"}); err != nil || unread != want || got.Len() != 1 {
		t.Errorf("got %+v, %v", unread, err)
	}
	for text, want := range map[string]string{
		"": "empty", "# tracer: nop\n": "nothing fired", "a,b\n": `line 1 is "a,b"`,
		strings.Repeat(":", 3*maxLine): "no line",
	} {
		if _, _, err := Read(strings.NewReader(text), ample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %.20q got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"trace-tgid", "perf-stacks", "perf-lost"} {
		f.Add(sample(f, name))
	}
	f.Add("CPU:0 [LOST 7 EVENTS]\na-1 [0] 1.000000: f_ret: x=\"")
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := Read(strings.NewReader(text), ample)
		if err != nil {
			return
		}
		dump(got)
		for spans, i := got.Spans(trace.All()), 0; i < spans.Len(); i++ {
			if spans.Duration(i) < 0 {
				t.Errorf("span %d ends before it begins", i)
			}
		}
	})
}
