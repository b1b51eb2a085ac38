package profiler

import (
	"time"

	"probesh/internal/engine/census"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/trace"
)

// thread is what is known of one, as of the record at hand.
type thread struct {
	tid int32
	// census and identity change when it is renamed, or begins another program.
	census   *census.Thread
	identity *trace.Thread
	isTraced bool

	// current is the stretch that it is in. Its From is 0 if that is not known.
	current stretch
	// wokenEarly is when it was woken while it still had its CPU, on its way to a wait.
	wokenEarly int64
	// bornAt is 0 once it has run, or if it began before the recording.
	bornAt, diedAt int64

	history
	keeping
	// hadCPU is for adding up who had a CPU.
	hadCPU int64
}

// stretch is a trace.Stretch whose place may have yet to be unwound.
type stretch struct {
	trace.Interval
	at      *place
	culprit *thread
	cpu     uint16
	state   trace.ThreadState
}

// thread finds a thread, and brings its name and its process up to date.
func (t *tracker) thread(tid int32) *thread {
	th := t.threads[tid]
	if th == nil {
		th = &thread{tid: tid}
		t.threads[tid] = th
	}
	known, isTraced := t.in.Identify(tid)
	if known != th.census && (th.census == nil || known.Comm != "" || known.Image.PID != tid) {
		th.census = known
		name := trace.Thread{PID: known.Image.PID, TID: tid, Comm: known.Comm}
		if th.identity == nil || *th.identity != name {
			th.identity = &name
		}
	}
	th.isTraced = isTraced || t.everywhere && (!t.isForCalls || t.in.HasThread(tid))
	return th
}

// assume gives a thread whose state is not known the one that it must have had since all was last lost.
func (t *tracker) assume(th *thread, state trace.ThreadState, cpu uint16) {
	if th.current.From == 0 {
		th.current = stretch{Interval: trace.Interval{From: max(t.knownSince, th.knownUntil, 1)}, state: state, cpu: cpu}
	}
}

// begin ends a thread's stretch, and begins its next.
func (t *tracker) begin(th *thread, state trace.ThreadState, cpu uint16, at *place) {
	t.endStretch(th)
	th.current = stretch{Interval: trace.Interval{From: t.now}, state: state, cpu: cpu, at: at}
}

func (t *tracker) endStretch(th *thread) {
	ended := th.current
	th.current, ended.To = stretch{}, t.now
	if ended.at != nil {
		t.mayEvict(ended.at)
	}
	if ended.From != 0 && ended.Length() > 0 && !th.isGoneIn(&ended) {
		th.knownUntil = t.now
		if th.isTraced && ended.state == trace.Running {
			t.ran += ended.Length()
		}
		t.addStretch(th, &ended)
	}
}

// isGoneIn reports whether a stretch is what follows the thread's last moment on a CPU.
func (th *thread) isGoneIn(s *stretch) bool {
	return th.diedAt != 0 && s.state == trace.Blocked && s.culprit == nil
}

func (t *tracker) takeSwitch(r *record.Record) {
	cpu := t.cpu(r.CPU)
	var leaving, next *thread
	if r.TID > 0 {
		leaving = t.thread(r.TID)
		t.leave(leaving, r)
		t.charge(leaving, switchLoad)
	}
	// The thread that had the CPU has lost its id, by an exec or by its end.
	if last := cpu.current(); last != nil && last != leaving && last.isRunningOn(r.CPU) {
		t.endStretch(last)
		last.diedAt = t.now
	}
	if r.Other > 0 {
		next = t.thread(r.Other)
		t.arrive(next, r.CPU)
	}
	cpu.giveTo(next, r.Other == record.Nobody, t.now)
}

func (th *thread) isRunningOn(cpu uint16) bool {
	return th.current.From != 0 && th.current.state == trace.Running && th.current.cpu == cpu
}

func (t *tracker) leave(th *thread, r *record.Record) {
	const longestRace = int64(time.Millisecond)
	t.assume(th, trace.Running, r.CPU)
	if th.current.state != trace.Running { // its getting the CPU went unseen
		th.current = stretch{}
	}
	state := trace.Blocked
	if r.Flags&record.Preempted != 0 {
		state = trace.Preempted
	}
	t.begin(th, state, r.CPU, t.placeAtSpot(r.Value))
	if t.now-th.wokenEarly > longestRace {
		th.wokenEarly = 0
	}
}

func (t *tracker) arrive(th *thread, cpu uint16) {
	if th.current.From == 0 && th.bornAt >= t.knownSince { // a new thread waits for its first CPU
		th.current = stretch{Interval: trace.Interval{From: th.bornAt}, state: trace.Woken, cpu: cpu}
	}
	th.bornAt = 0
	if th.current.state == trace.Blocked && th.wokenEarly != 0 {
		th.current.state = trace.Woken
	}
	if th.current.From != 0 {
		t.blameOccupant(&th.current, cpu)
	}
	th.wokenEarly = 0
	t.begin(th, trace.Running, cpu, nil)
}

func (t *tracker) takeWake(r *record.Record) {
	th := t.thread(r.TID)
	t.assume(th, trace.Blocked, r.CPU)
	if th.current.state != trace.Blocked {
		th.wokenEarly = t.now
		return
	}
	if r.Other > 0 {
		th.current.culprit = t.thread(r.Other)
		t.assume(th.current.culprit, trace.Running, r.CPU)
	}
	th.wokenEarly = 0
	t.begin(th, trace.Woken, th.current.cpu, th.current.at)
}

func (t *tracker) takeSample(r *record.Record) {
	th := t.thread(r.TID)
	t.assume(th, trace.Running, r.CPU)
	if cpu := t.cpu(r.CPU); len(cpu.turns) == 0 {
		cpu.giveTo(th, false, t.knownSince)
	}
	t.charge(th, trace.Load{Samples: 1})
	at := t.placeOf(th, r, 0)
	t.mayEvict(at)
	t.addSample(th, sample{t.now, at, uint8(min(r.Value, record.MostHalvings))})
}

func (t *tracker) takePause(r *record.Record) {
	th := t.thread(r.TID)
	t.assume(th, trace.Blocked, trace.NoCPU)
	if th.current.state != trace.Running {
		th.current.at = t.placeOf(th, r, r.Value)
	}
}

// takeDeath takes the beginning of a thread's end. It may yet wake another, as it closes its files.
func (t *tracker) takeDeath(r *record.Record) {
	th := t.thread(r.TID)
	if t.now >= t.knownSince {
		t.assume(th, trace.Running, r.CPU)
	}
	th.diedAt = t.now
}

func (t *tracker) forget(th *thread) {
	if th == nil {
		return
	}
	if t.threads[th.tid] == th {
		delete(t.threads, th.tid)
	}
	th.current, th.history = stretch{}, history{}
}

// switchLoad is the records of a thread's leaving its CPU, waking and coming back, and its stack there.
var switchLoad = trace.Load{Records: 3, Stacks: 0.5}

func (t *tracker) charge(th *thread, load trace.Load) {
	if th.isTraced {
		t.in.Charge(load)
	}
}
