package tracefile

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"probesh/internal/trace"
)

// profileSample has something in every field of a profile, and a restart.
func profileSample() *trace.Trace {
	frame := &trace.StackEntry{Function: "wait", File: "/bin/game", Source: "a.c:3", Address: 5}
	place := &trace.Place{
		Spot: 1 << 63, Kernel: []string{"schedule", "pipe_read"},
		Stack: &trace.Stack{Frames: []*trace.StackEntry{frame, frame}, Truncated: true},
	}
	other := &trace.Thread{PID: 9, TID: 10, Comm: "decoder", Task: 3, Goroutine: 4}
	p := &trace.Profile{Period: 1000, Lost: 7, Timelines: []*trace.Timeline{
		{Thread: trace.Thread{PID: 7, TID: 8, Comm: "game"}, Traced: true, Stretches: []trace.Stretch{
			{Interval: trace.Interval{From: 90, To: 110}, CPU: 3},
			{Interval: trace.Interval{From: 110, To: 150}, State: trace.Blocked, At: place, Culprit: other},
			{Interval: trace.Interval{From: 160, To: 170}, State: trace.Throttled, At: &trace.Place{Spot: 2}},
		}},
		{Thread: *other, Samples: []trace.Sample{{Time: 120, At: place}, {Time: 130, Halvings: 2}}},
	}}
	p.AddLapse(trace.Lapse{Kind: trace.OverQuota, Owner: 7}, trace.Interval{From: 160, To: 165})
	p.AddLapse(trace.Lapse{Kind: trace.Stolen, Owner: 3}, trace.Interval{From: 91, To: 95})
	p.AddSpeed(3, trace.Speed{Time: 100, MHz: 1800, Capacity: 400})
	b := trace.NewBuilder()
	b.SetProfile(func() *trace.Profile { return p })
	b.AddRestart(trace.Restart{Time: 160, PID: 7, Exec: true})
	return b.Finish(trace.Window{Start: 100, End: 200}, nil)
}

func dumpProfile(p *trace.Profile) string {
	if p == nil {
		return "no profile\n"
	}
	text := fmt.Sprintln(p.Period, p.Lost, p.Lapses, p.Speeds)
	for _, line := range p.Timelines {
		text += fmt.Sprintln(line.Thread, line.Traced)
		for _, s := range line.Stretches {
			text += fmt.Sprintln(s.Interval, s.State, s.CPU, s.Culprit, dumpPlace(s.At))
		}
		for _, s := range line.Samples {
			text += fmt.Sprintln(s.Time, s.Halvings, dumpPlace(s.At))
		}
	}
	return text
}

func dumpPlace(place *trace.Place) string {
	if place == nil || place.Stack == nil {
		return fmt.Sprint(place)
	}
	return fmt.Sprint(place.Spot, place.Kernel, place.Stack.Lines(), place.Stack.Truncated)
}

func TestTheSwitchesOfVersion2GiveTheSameSplits(t *testing.T) {
	b := trace.NewBuilder()
	probe, thread := b.AddProbe(trace.Probe{Name: "f", Returns: true}), b.Thread(trace.Thread{PID: 7, TID: 8})
	for i, time := range []int64{101, 105, 110, 150, 152, 160, 170, 190} {
		b.Append(&trace.Record{Time: time, Probe: probe, Thread: thread, Kind: trace.Kind(i % 2)})
	}
	var content encoder
	content.count(1)
	content.int(100)
	content.int(180)
	switches := []contextSwitch{
		{120, trace.Blocked}, {130, trace.Running}, {135, trace.Preempted}, {138, trace.Running}, {155, trace.Running},
	}
	content.count(len(switches))
	var time, tid int64
	for _, s := range switches {
		content.int(s.time - time)
		content.int(8 - tid)
		content.uint(uint64(s.to))
		time, tid = s.time, 8
	}
	var section bytes.Buffer
	writeSection(&section, "scheduling", content)
	before, after, _ := bytes.Cut(bodyOf(b.Finish(trace.Window{Start: 100, End: 200}, nil)), []byte("\x07profile"))
	got, err := decode(bytes.NewReader(slices.Concat(before, section.Bytes(), []byte("\x07profile"), after)), 2, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	// The third call has a switch that cannot follow the one before, and the last outlasts the watching.
	for i, want := range []trace.Split{{OnCPU: 4}, {OnCPU: 27, Preempted: 3, Blocked: 10}, {}, {}} {
		span := got.Spans(trace.All()).At(i)
		if split, known := span.Split(); known != (want != trace.Split{}) || known && split != want {
			t.Errorf("call %d has %+v, %v; want %+v", i, split, known, want)
		}
	}
}
