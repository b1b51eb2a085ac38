package page_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/export"
)

const µs, ms = 1000, 1_000_000

// recorder makes a trace whose every figure the test chooses.
type recorder struct{ *trace.Builder }

func newRecorder() recorder { return recorder{trace.NewBuilder()} }

func (r recorder) timedProbe(name string, labels ...string) trace.ProbeID {
	return r.AddProbe(trace.Probe{Name: name, Labels: labels, Returns: true, File: "/srv/app", BuildID: "b1d"})
}

func (r recorder) thread(tid int32, name string) trace.ThreadID {
	return r.Thread(trace.Thread{PID: 100, TID: tid, Comm: name})
}

func (r recorder) stack(functions ...string) trace.StackID {
	var stack trace.Stack
	for _, function := range functions {
		stack.Frames = append(stack.Frames, &trace.StackEntry{Function: function, Source: "app.c:7"})
	}
	return r.Stack(stack)
}

// call adds an entry, and its return.
func (r recorder) call(entry trace.Record, duration int64, results ...trace.Value) {
	r.Append(&entry)
	r.Append(&trace.Record{
		Time: entry.Time + duration, Probe: entry.Probe, Kind: trace.Return, Thread: entry.Thread, Values: results,
	})
}

func (r recorder) finish(end int64) *trace.Trace { return r.Finish(trace.Window{End: end}, nil) }

func texts(values ...string) []trace.Value {
	var list []trace.Value
	for _, v := range values {
		list = append(list, trace.StringValue(v))
	}
	return list
}

// server lasts 100 ms. On one thread, handle takes from 10 to 20 ms, and from 40 to 80 ms.
// In the second call it parses for 4 ms, and is blocked for 30. Another thread flushes once.
func server() *trace.Trace {
	r := newRecorder()
	handle, parse, flush := r.timedProbe("handle", "path"), r.timedProbe("parse"), r.timedProbe("flush")
	worker, writer := r.thread(101, "worker"), r.thread(102, "writer")
	r.call(trace.Record{
		Time: 10 * ms, Probe: handle, Thread: worker, Values: texts("/index"), Stack: r.stack("handle", "warm", "main"),
	}, 10*ms, trace.IntValue(200))
	r.call(trace.Record{
		Time: 40 * ms, Probe: handle, Thread: worker, Values: texts("/search"), Stack: r.stack("handle", "serve", "main"),
	}, 40*ms, trace.IntValue(503))
	r.call(trace.Record{
		Time: 41 * ms, Probe: parse, Thread: worker, Stack: r.stack("parse", "handle", "serve", "main"),
	}, 4*ms)
	r.call(trace.Record{Time: 90 * ms, Probe: flush, Thread: writer, Stack: r.stack("flush", "main")}, 5*ms)
	r.SetProfile(func() *trace.Profile {
		thread := trace.Thread{PID: 100, TID: 101}
		return &trace.Profile{Timelines: []*trace.Timeline{{Thread: thread, Stretches: []trace.Stretch{
			{Interval: trace.Interval{To: 46 * ms}},
			{Interval: trace.Interval{From: 46 * ms, To: 76 * ms}, State: trace.Blocked},
			{Interval: trace.Interval{From: 76 * ms, To: 100 * ms}},
		}}}}
	})
	return r.finish(100 * ms)
}

// busy has so many calls, on four threads, each with a value that will not compress.
// Call 12,345 takes 7.77 ms, and no other more than 0.3.
func busy(calls, valueBytes int) *trace.Trace {
	r, random := newRecorder(), rand.New(rand.NewPCG(1, 1))
	probes := []trace.ProbeID{r.timedProbe("get", "key"), r.timedProbe("put", "key")}
	var now int64
	value := make([]byte, valueBytes)
	for i := range calls {
		for j := range value {
			value[j] = byte('a' + random.IntN(26))
		}
		duration := 2*µs + min(int64(random.ExpFloat64()*9*µs), 290*µs)
		if i == 12_345 {
			duration = 7770 * µs
		}
		thread := r.thread(int32(101+i%4), "worker")
		r.call(trace.Record{Time: now, Probe: probes[i%5/4], Thread: thread, Values: texts(string(value))}, duration)
		now += duration + random.Int64N(5*µs)
	}
	return r.finish(now)
}

// pageOf writes a trace's page, and returns its path.
func pageOf(t testing.TB, recording *trace.Trace, parts ...answer.Part) string {
	t.Helper()
	return pageOfAnswer(t, answer.Answer{Trace: recording, Notes: answer.NotesOf(recording, nil), Parts: parts})
}

func pageOfAnswer(t testing.TB, a answer.Answer) string {
	t.Helper()
	var html bytes.Buffer
	testrig.Must(t, export.Page(a).Write(&html, a.Trace))
	return fileOf(t, "page.html", html.Bytes())
}

func fileOf(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(testrig.Dir(t), name)
	testrig.Must(t, os.WriteFile(path, content, 0o644))
	return path
}
