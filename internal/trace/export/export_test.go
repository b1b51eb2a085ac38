package export

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"probesh/internal/trace"
)

const awkward = "=SUM(1;\"a\",2)\n\x1b"

// sample has a call of outer that lasts 100 ns. Within it are a call of inner
// that lasts 30, and a hit with a stack.
func sample() *trace.Trace {
	b := trace.NewBuilder()
	outer := b.AddProbe(trace.Probe{Name: "outer", Labels: []string{"s", "n", "f"}})
	inner, hit := b.AddProbe(trace.Probe{Name: "inner"}), b.AddProbe(trace.Probe{Name: "hit"})
	thread := b.Thread(trace.Thread{PID: 4, TID: 5, Comm: awkward})
	frames := []*trace.StackEntry{{Function: awkward, Source: "a.c:7"}, {File: "/lib/b.so", Offset: 16}}
	stack := b.Stack(trace.Stack{Truncated: true, Frames: frames})
	values := []trace.Value{trace.StringValue(awkward), trace.IntValue(-3), trace.FloatValue(math.Inf(-1))}
	for _, r := range []trace.Record{
		{Time: 1000, Probe: outer, Values: values},
		{Time: 1010, Probe: inner},
		{Time: 1040, Probe: inner, Kind: trace.Return},
		{Time: 1050, Probe: hit, Kind: trace.Hit, Stack: stack},
		{Time: 1100, Probe: outer, Kind: trace.Return, Values: []trace.Value{trace.PointerValue(255)}},
	} {
		r.Thread = thread
		b.Append(&r)
	}
	return b.Finish(trace.Window{Start: 1000, End: 1100}, nil)
}

func exported(t *testing.T, name, path string) string {
	t.Helper()
	format, err := Choose(name, path)
	check(t, err, nil)
	var out strings.Builder
	check(t, format.Write(&out, sample()), nil)
	return out.String()
}

func check[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
}

func TestChrome(t *testing.T) {
	var file struct{ TraceEvents []chromeEvent }
	check(t, json.Unmarshal([]byte(exported(t, "", "a.JSON")), &file), nil)
	check(t, fmt.Sprint(file.TraceEvents), "["+
		"{outer X  1.000 0.100 4 5 map[f:-Inf n:-3 retval:0xff s:"+awkward+"]} "+
		"{inner X  1.010 0.030 4 5 map[]} "+
		"{hit i t 1.050  4 5 map[stack:["+awkward+" b.so+0x10 [truncated]]]} "+
		"{thread_name M  0  4 5 map[name:"+awkward+"]}]")
}

func TestJSONLines(t *testing.T) {
	var events []jsonEvent
	for line := range strings.Lines(exported(t, "", "a.jsonl")) {
		var e jsonEvent
		check(t, json.Unmarshal([]byte(line), &e), nil)
		events = append(events, e)
	}
	check(t, len(events), 5)
	check(t, events[0].Args["s"], any(awkward))
	check(t, *events[0].Duration, 100)
	check(t, events[3].StackTruncated, true)
	check(t, events[4].Retval, any(255.0))
}

func TestCSV(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(exported(t, "csv", "a.txt"))).ReadAll()
	check(t, err, nil)
	check(t, len(rows), 6)
	check(t, strings.Join(rows[0], "|"), "time|name|kind|pid|tid|comm|cpu|duration|retval|stack|args.s|args.n|args.f")
	spelled := strings.ReplaceAll(awkward, "\x1b", `\x1b`)
	check(t, strings.Join(rows[1], "|"), "1000|outer|entry|4|5|'"+spelled+"|0|100|||'"+spelled+"|-3|'-Inf")
	for _, formula := range []string{"+1", "-1", "@a", "\t1", " =1", "\n=1"} {
		check(t, csvText(formula), `"'`+formula+`"`)
	}
}

func TestFolded(t *testing.T) {
	check(t, exported(t, "", "a.folded"), `[truncated];b.so+0x10;=SUM(1:"a",2)\n\x1b 1`+"\nouter 1\nouter;inner 1\n")
	check(t, exported(t, "folded-time", ""), "outer 70\nouter;inner 30\n")
}

func TestPprof(t *testing.T) {
	p, err := profile.Parse(strings.NewReader(exported(t, "", "a.pb.gz")))
	check(t, err, nil)
	var samples []string
	for _, s := range p.Sample {
		leaf := s.Location[0].Line[0]
		samples = append(samples, fmt.Sprintf("%.5s %s:%d %d %v",
			leaf.Function.Name, leaf.Function.Filename, leaf.Line, len(s.Location), s.Value))
	}
	if want := []string{"outer :0 1 [1 70]", "inner :0 2 [1 30]", "=SUM( a.c:7 3 [1 0]"}; !slices.Equal(samples, want) {
		t.Errorf("got %q, want %q", samples, want)
	}
}
