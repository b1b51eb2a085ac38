package profiler

import (
	"math"
	"slices"
	"strings"

	"probesh/internal/engine/collect"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/keeper/wire"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// tracker follows the machine's threads through the keeper's records. It is a collect.Reader
// and a collect.Queue, and the collector's lock guards it.
type tracker struct {
	runs   []run
	stream record.Stream
	record record.Record // reused

	in *collect.Intake
	// now is the time of the record at hand. Every switch since knownSince has been seen.
	now, knownSince int64
	threads         map[int32]*thread
	cpus            []cpu
	kernelStacks    map[int32][]string
	speeds          map[uint16]trace.Speed
	// ran is the CPU time of the traced threads, up to when each last left a CPU.
	ran int64

	policy
	histories
	places
	window
}

// run is records that are yet to be taken.
type run struct {
	data    []byte
	release func()
}

const never = math.MaxInt64

func newTracker(out *console.Console) *tracker {
	t := &tracker{knownSince: never, threads: map[int32]*thread{}, speeds: map[uint16]trace.Speed{}}
	t.kernelStacks, t.console = map[int32][]string{}, out
	t.forgetPlaces()
	return t
}

// restart follows the death of the keeper.
func (t *tracker) restart(in *collect.Intake) {
	t.in = in
	for _, r := range t.runs {
		r.release()
	}
	t.runs, t.stream = nil, record.Stream{}
	t.lose(never)
}

// Receive implements collect.Reader.
func (t *tracker) Receive(_ *collect.Intake, pages wire.Pages, release func()) {
	t.runs = append(t.runs, run{pages.Data, release})
}

// Peek implements collect.Queue.
func (t *tracker) Peek(in *collect.Intake) (time int64, ok bool) {
	if len(t.entered) > 0 { // a tap cannot unwind their stacks, but Feed can
		return 0, true
	}
	for len(t.runs) > 0 {
		time, size := record.First(t.runs[0].data)
		if size > 0 {
			return time, true
		}
		if left := len(t.runs[0].data); left > 0 {
			in.Faultf("the keeper sent %d bytes that are not whole records", left)
		}
		t.runs[0].release()
		t.runs = slices.Delete(t.runs, 0, 1)
	}
	return 0, false
}

// Feed implements collect.Queue.
func (t *tracker) Feed(in *collect.Intake, until int64) {
	t.in = in
	t.settle()
	for time, ok := t.Peek(in); ok && time <= until; time, ok = t.Peek(in) {
		data := t.runs[0].data
		_, size := record.First(data)
		t.runs[0].data = data[size:]
		if !t.stream.Read(&t.record, data[:size]) {
			in.Faultf("the keeper sent a damaged copy of a stack")
			continue
		}
		t.now = max(t.now, time)
		t.take(&t.record)
		t.settle()
	}
}

func (t *tracker) take(r *record.Record) {
	switch r.Kind {
	case record.Kernel:
		t.kernelStacks[r.Other%record.MostKernelStacks] = strings.Split(strings.TrimSuffix(string(r.Body), "\x00"), "\x00")
	case record.Lost:
		t.profile().Lost += uint64(max(0, r.Other))
		t.lose(max(t.now, int64(r.Value)))
	case record.Stop:
		t.lose(never)
	case record.Stolen:
		t.addLapse(trace.Stolen, int32(r.CPU), r)
	case record.Unsampled:
		t.profile().Lost += uint64(max(0, r.Other))
		t.addLapse(trace.Unsampled, int32(r.CPU), r)
	case record.OverQuota:
		t.addLapse(trace.OverQuota, r.TID, r)
	case record.Speed:
		t.speeds[r.CPU] = trace.Speed{Time: t.now, MHz: int32(r.Value), Capacity: r.Other}
		t.profile().AddSpeed(r.CPU, t.speeds[r.CPU])
	case record.Birth:
		t.forget(t.threads[r.TID])
		t.threads[r.TID] = &thread{tid: r.TID, bornAt: t.now}
	case record.Death:
		t.takeDeath(r)
	default:
		if t.now >= t.knownSince {
			t.takeOfThread(r)
		}
	}
}

func (t *tracker) takeOfThread(r *record.Record) {
	switch {
	case r.Kind == record.Switch:
		t.takeSwitch(r)
	case r.TID <= 0:
	case r.Kind == record.Wake:
		t.takeWake(r)
	case r.Kind == record.Sample:
		t.takeSample(r)
	case r.Kind == record.Pause:
		t.takePause(r)
	}
}

func (t *tracker) addLapse(kind trace.LapseKind, owner int32, r *record.Record) {
	other := int64(r.Value)
	during := trace.Interval{From: max(0, min(r.Time, other)), To: max(r.Time, other)}
	t.profile().AddLapse(trace.Lapse{Kind: kind, Owner: owner}, during)
}

// lose ends what every thread is doing, since nothing is known until a time.
func (t *tracker) lose(until int64) {
	for _, th := range t.threads {
		t.endStretch(th)
	}
	t.cpus = nil
	if t.knownSince == never {
		t.knownSince = 0
	}
	t.knownSince = max(t.knownSince, until)
}

// settle does what needs the collector's lock let go, at a point where nothing is half done.
func (t *tracker) settle() {
	for _, call := range t.entered {
		t.unwindHistory(call.thread, call.Interval, 0)
	}
	for len(t.toUnwind) > 0 {
		next := t.toUnwind[len(t.toUnwind)-1]
		t.toUnwind = t.toUnwind[:len(t.toUnwind)-1]
		t.unwind(next)
	}
	t.keepCulprits()
	if t.isFull {
		t.in.NoteFull(t.now)
		t.isFull = false
	}
	t.sweep()
}
