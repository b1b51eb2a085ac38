package profiler

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"probesh/internal/engine"
	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/procfs"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

const ms = 1_000_000

// The threads of a machine, each a process. Only the first is traced.
const traced, holder, rival, stranger = 10, 20, 30, 40

type machine struct {
	*collect.Collector
	tracker *tracker
	stream  record.Stream
}

func newMachine() *machine {
	m := &machine{Collector: collect.New(nil, 1<<30, func(int64) {})}
	m.tracker = newTracker(console.New(io.Discard, io.Discard))
	var processes []procfs.Description
	for _, pid := range []int32{traced, holder, rival, stranger} {
		status := procfs.Status{PID: pid, Comm: "p"}
		processes = append(processes, procfs.Description{Status: status, Threads: []procfs.Thread{{TID: pid, Comm: "p"}}})
	}
	m.WithCensus(func(c *census.Census) {
		c.Seed(processes, nil, func(pid int32) int32 { return map[int32]int32{traced: traced}[pid] })
	})
	m.With(func(in *collect.Intake) {
		in.SetReader(record.Source, m.tracker)
		in.AddQueue(m.tracker)
		m.tracker.keepFor(in, &engine.Probe{Subject: &Subject{}}, ms)
	})
	m.send(record.Record{Kind: record.Lost, Time: 1, Value: ms})
	return m
}

// send takes times in milliseconds.
func (m *machine) send(records ...record.Record) {
	var data []byte
	for _, r := range records {
		r.Time *= ms
		data = m.stream.Append(data, &r)
	}
	m.Pages(wire.Pages{Source: record.Source, Data: data}, func() {})
}

func (m *machine) read(until int64) *trace.Trace {
	m.Watermark(until * ms)
	closed := m.CloseWindow()
	return closed.Builder.Finish(closed.Window, nil)
}

func blocks(time int64, cpu uint16, from, to int32) record.Record {
	return record.Record{Kind: record.Switch, Time: time, CPU: cpu, TID: from, Other: to}
}

func preempts(time int64, from, to int32) record.Record {
	return record.Record{Kind: record.Switch, Time: time, TID: from, Other: to, Flags: record.Preempted}
}

func wakes(time int64, by, whom int32) record.Record {
	return record.Record{Kind: record.Wake, Time: time, CPU: 1, TID: whom, Other: by}
}

func expect(t *testing.T, read *trace.Trace, tid int32, want string) {
	t.Helper()
	var got []string
	for _, s := range read.Profile().TimelineOf(trace.Thread{PID: tid, TID: tid}).Stretches {
		text := fmt.Sprintf("%d-%d %s", s.From/ms, s.To/ms, strings.Fields("ran preempted blocked woken throttled")[s.State])
		if s.Culprit != nil {
			text += fmt.Sprint(" by ", s.Culprit.TID)
		}
		got = append(got, text)
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("thread %d has\n%s; want\n%s", tid, strings.Join(got, ", "), want)
	}
}

func TestABystanderIsKeptOnlyWhereItHeldATracedThreadUp(t *testing.T) {
	m := newMachine()
	m.send(blocks(2, 1, stranger, holder), blocks(3, 1, holder, stranger), wakes(4, record.Nobody, holder),
		blocks(5, 1, stranger, holder), blocks(10, 0, traced, rival), wakes(20, holder, traced), preempts(25, rival, traced),
		blocks(26, 1, holder, stranger), wakes(27, record.Nobody, holder), blocks(28, 1, stranger, holder))
	read := m.read(30)
	expect(t, read, traced, "1-10 ran, 10-20 blocked by 20, 20-25 woken by 30, 25-30 ran")
	expect(t, read, holder, "5-26 ran")
	expect(t, read, rival, "10-25 ran")
	expect(t, read, stranger, "")
}

func TestExplainingCallsEverywhereKeepsOnlyTheThreadsThatHitAProbe(t *testing.T) {
	m := newMachine()
	m.With(func(in *collect.Intake) {
		m.tracker.everywhere, m.tracker.isForCalls = true, true
		in.Thread(holder, nil)
	})
	m.send(blocks(2, 1, stranger, holder), blocks(3, 1, holder, stranger))
	read := m.read(5)
	expect(t, read, holder, "2-3 ran, 3-5 blocked")
	expect(t, read, stranger, "")
}

func TestAWaitThatCrossesAReadComesAgainWhole(t *testing.T) {
	m := newMachine()
	m.send(blocks(10, 0, traced, record.Nobody))
	first := m.read(15)
	expect(t, first, traced, "1-10 ran, 10-15 blocked")
	m.send(wakes(20, holder, traced), blocks(21, 0, record.Nobody, traced))
	joined := trace.Join([]*trace.Trace{first, m.read(30)})
	expect(t, joined, traced, "1-10 ran, 10-20 blocked by 20, 20-21 woken, 21-30 ran")
}

func TestAThreadThatIsWokenOnItsWayToAWaitNeverBlocks(t *testing.T) {
	m := newMachine()
	m.send(blocks(2, 0, record.Nobody, traced), wakes(10, holder, traced), blocks(10, 0, traced, rival),
		preempts(15, rival, traced))
	expect(t, m.read(20), traced, "2-10 ran, 10-15 woken by 30, 15-20 ran")
}

func TestAThreadThatCouldRunOnAnIdleCPUIsThrottled(t *testing.T) {
	m := newMachine()
	m.send(preempts(10, traced, record.Nobody), blocks(40, 0, record.Nobody, traced))
	expect(t, m.read(50), traced, "1-10 ran, 10-40 throttled, 40-50 ran")
}

func TestNothingIsKnownWhileRecordsAreLost(t *testing.T) {
	m := newMachine()
	m.send(blocks(10, 0, traced, rival), record.Record{Kind: record.Lost, Time: 12, Value: 20 * ms, Other: 7},
		blocks(15, 1, holder, traced), wakes(30, record.Nobody, traced), blocks(31, 0, record.Nobody, traced))
	read := m.read(40)
	expect(t, read, traced, "1-10 ran, 10-12 blocked, 20-30 blocked, 30-31 woken, 31-40 ran")
	if read.Profile().Lost != 7 {
		t.Errorf("%d were lost", read.Profile().Lost)
	}
}

func TestAThreadThatHasEndedDoesNotGoOnWaiting(t *testing.T) {
	m := newMachine()
	m.send(record.Record{Kind: record.Death, Time: 9, TID: traced}, blocks(10, 0, traced, record.Nobody))
	expect(t, m.read(40), traced, "1-10 ran")
}

func TestANewThreadWaitsForItsFirstCPU(t *testing.T) {
	m := newMachine()
	m.send(blocks(2, 0, record.Nobody, rival), record.Record{Kind: record.Birth, Time: 5, TID: traced},
		preempts(9, rival, traced))
	expect(t, m.read(20), traced, "5-9 woken by 30, 9-20 ran")
}

func FuzzTracker(f *testing.F) {
	var stream record.Stream
	var seed []byte
	for _, r := range []record.Record{
		blocks(2*ms, 0, traced, rival), wakes(5*ms, holder, traced), preempts(9*ms, rival, traced),
	} {
		seed = stream.Append(seed, &r)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > 250 { // which leaves no room for a stack, and so needs no files
			return
		}
		m := newMachine()
		m.Pages(wire.Pages{Source: record.Source, Data: data}, func() {})
		for _, line := range m.read(1 << 40).Profile().Timelines {
			for i := 1; i < len(line.Stretches); i++ {
				if line.Stretches[i].From < line.Stretches[i-1].To {
					t.Fatalf("%+v overlap", line.Stretches)
				}
			}
		}
	})
}
