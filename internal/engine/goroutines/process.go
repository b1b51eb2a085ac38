package goroutines

import (
	"iter"
	"slices"
	"time"

	"probesh/internal/engine/stacks"
	"probesh/internal/trace"
)

// change is one hit of a site.
type change struct {
	step     step
	from, to status
	time     int64
	// on is the thread that made the change.
	on trace.Thread
	// goroutine is the one whose status changes, and waker the one that the thread runs, or 0.
	goroutine, waker uint64
	// stack is where the goroutine last left its own stack, or nil.
	stack *stacks.Chain
}

// state is what a goroutine is known to be doing.
type state uint8

const (
	unknown  state = iota
	onThread       // it runs, or is in a system call
	parked
	halted // the collector has stopped it, or has put it to work
	woken
	yielded
	ended
)

// goroutine is one that has been seen.
type goroutine struct {
	// who has the thread that it was last on. Traces share it, so it is replaced and not changed.
	who   *trace.Thread
	state state
	// since is when its state began, and firstSeen when its first did.
	since, firstSeen int64
	// stack is where it last waited.
	stack *stacks.Chain
	// hasCalls says that it has hit a timed function.
	hasCalls bool
	// openCalls counts its calls of those that have not been seen to return.
	openCalls int
	// turns is its history in this window.
	turns []turn
}

// turn is a time that a goroutine spent in one state.
type turn struct {
	trace.Interval
	// stack is where it waited. In the state onThread, that was before this turn.
	stack   *stacks.Chain
	culprit *trace.Thread
	tid     int32 // in the state onThread
	state   state
}

// hold is a time in which a goroutine kept others from running.
type hold struct {
	trace.Interval
	by *trace.Thread
}

// thread is one of a process's threads that has made a change.
type thread struct {
	current *goroutine
	// holds is the latest of its long turns.
	holds []hold
}

// process is the scheduler of one run of a Go program.
type process struct {
	// since is the time from which no change has been missed.
	since      int64
	goroutines map[uint64]*goroutine
	threads    map[int32]*thread
	// stops is the latest times for which the world was stopped. stopper is stopping it now, or nil.
	stops   []hold
	stopper *goroutine
	*journal
}

func newProcess(since int64, j *journal) *process {
	return &process{since: since, journal: j, goroutines: map[uint64]*goroutine{}, threads: map[int32]*thread{}}
}

// apply takes the next change.
func (p *process) apply(c *change) {
	if c.waker != 0 && c.waker != c.goroutine {
		p.seeOnThread(p.goroutine(c.waker, c), c)
	}
	g := p.goroutine(c.goroutine, c)
	switch {
	case c.step == stoppingWorld:
		p.stopWorld(g, c)
	case c.step == startingWorld:
		p.startWorld(g, c)
	case g == p.stopper: // all of that time is the collector's
	case c.from == running || c.from == inSyscall:
		p.leaveThread(g, c)
	case c.from == waiting:
		p.endWait(g, c)
	case c.to == running:
		p.endQueueing(g, c.time, p.threads[c.on.TID])
		p.takeThread(g, c)
	}
}

// goroutine finds or adds one.
func (p *process) goroutine(id uint64, c *change) *goroutine {
	g := p.goroutines[id]
	if g != nil {
		return g
	}
	g = &goroutine{who: goroutineOn(c.on, id), since: p.since, firstSeen: c.time}
	p.goroutines[id] = g
	// One that has had no change since tracing began has been in its state all that time.
	switch {
	case id == c.goroutine && c.from == waiting:
		g.state, g.firstSeen = parked, p.since
	case p.threads[c.on.TID] == nil && (id != c.goroutine || c.from != runnable):
		g.state, g.firstSeen = onThread, p.since
		p.threads[c.on.TID] = &thread{current: g}
	}
	return g
}

// noteCall is for a goroutine that has hit a timed function. That may be all that is seen of it.
func (p *process) noteCall(id uint64, on trace.Thread) {
	if p.goroutines[id] != nil || p.threads[on.TID] == nil {
		p.goroutine(id, &change{on: on}).hasCalls = true
	}
}

// countOpen adds to a goroutine's open calls.
func (p *process) countOpen(id uint64, more int) {
	if g := p.goroutines[id]; g != nil {
		g.openCalls = max(0, g.openCalls+more)
	}
}

func goroutineOn(t trace.Thread, id uint64) *trace.Thread {
	t.Task, t.Goroutine = id, id
	return &t
}

func (p *process) isOnThread(g *goroutine, c *change) bool {
	return g.state == onThread && g.who.TID == c.on.TID
}

// seeOnThread notes that a goroutine is running, which is usually known.
func (p *process) seeOnThread(g *goroutine, c *change) {
	if !p.isOnThread(g, c) && g.state != halted && g.state != parked {
		p.takeThread(g, c)
	}
}

func (p *process) takeThread(g *goroutine, c *change) {
	if left := p.threads[g.who.TID]; left != nil && left.current == g {
		left.current = nil
	}
	t := p.threads[c.on.TID]
	if t == nil {
		t = &thread{}
		p.threads[c.on.TID] = t
	}
	// An iterator's coroutine takes over a thread with no change of status. Nothing tells when.
	if t.current != nil {
		t.current.state = unknown
	}
	t.current = g
	g.state, g.since = onThread, c.time
	if g.who.TID != c.on.TID {
		g.who = goroutineOn(c.on, g.who.Goroutine)
	}
}

func (p *process) leaveThread(g *goroutine, c *change) {
	if !p.isOnThread(g, c) {
		p.takeThread(g, c)
	}
	during, t := trace.Interval{From: g.since, To: c.time}, p.threads[c.on.TID]
	p.record(g, turn{Interval: during, state: onThread, tid: c.on.TID, stack: g.stack})
	t.current = nil
	if during.Length() >= leastHold {
		t.holds = withLatest(t.holds, hold{during, g.who})
	}
	g.state, g.since, g.stack = stateAfter(c), c.time, c.stack
	if g.state == ended {
		delete(p.goroutines, c.goroutine)
	}
}

// stateAfter returns that of a goroutine that leaves its thread.
func stateAfter(c *change) state {
	switch {
	case c.step == yielding:
		return yielded
	case c.step != ordinary:
		return halted
	case c.to == runnable: // it is back from a system call, and its processor is gone
		return woken
	case c.to == waiting:
		return parked
	}
	return ended
}

func (p *process) endWait(g *goroutine, c *change) {
	if c.to == running && p.isOnThread(g, c) { // it has started the world
		return
	}
	if g.state == parked || g.state == halted {
		wait := turn{Interval: trace.Interval{From: g.since, To: c.time}, state: g.state, stack: c.stack}
		if c.to == running { // it never left its thread, and did the collector's work there
			wait.state = halted
		} else if waker := p.goroutines[c.waker]; waker != nil && waker != g {
			wait.culprit = waker.who
		}
		p.record(g, wait)
	}
	g.stack = c.stack
	if c.to == running {
		p.takeThread(g, c)
		return
	}
	if t := p.threads[g.who.TID]; t != nil && t.current == g { // its parking was missed
		t.current = nil
	}
	g.state, g.since = woken, c.time
}

func (p *process) stopWorld(g *goroutine, c *change) {
	if g.state != parked { // as some releases make it first
		p.leaveThread(g, c)
	}
	p.stopper, g.state = g, halted
	p.stops = withLatest(p.stops, hold{trace.Interval{From: c.time, To: c.time}, g.who})
}

func (p *process) startWorld(g *goroutine, c *change) {
	if p.stopper != nil {
		p.stops[len(p.stops)-1].To, p.stopper = c.time, nil
	}
	p.endWait(g, c)
}

// endQueueing records a goroutine's wait for a processor, which it gets on a thread that may be nil.
// The blame goes to whoever had stopped the world, or else to whoever had that thread.
func (p *process) endQueueing(g *goroutine, now int64, on *thread) {
	if g.state != woken && g.state != yielded {
		return
	}
	wait := trace.Interval{From: g.since, To: now}
	var holds []hold
	if on != nil && wait.Length() >= leastHold {
		holds = on.holds
	}
	for part, stopper := range cut(wait, p.stops) {
		if stopper != nil {
			p.record(g, turn{Interval: part, state: halted, stack: g.stack, culprit: stopper})
			continue
		}
		for piece, holder := range cut(part, holds) {
			p.record(g, turn{Interval: piece, state: g.state, stack: g.stack, culprit: holder})
		}
	}
}

// cutOff records the turns of the goroutines that are on threads or wait in calls, as far as they
// have come. A wait goes into a later window whole.
func (p *process) cutOff(now int64) {
	for _, g := range p.goroutines {
		if g.state == parked && g.openCalls > 0 {
			p.record(g, turn{Interval: trace.Interval{From: g.since, To: now}, state: parked, stack: g.stack})
		}
	}
	for tid, t := range p.threads {
		if g := t.current; g != nil && g.since < now {
			p.record(g, turn{Interval: trace.Interval{From: g.since, To: now}, state: onThread, tid: tid, stack: g.stack})
			g.since = now
		}
	}
}

// leastHold is the shortest turn that is blamed for others' waits.
const leastHold = int64(500 * time.Microsecond)

// withLatest adds a hold to a list, and forgets the oldest if it has grown long.
func withLatest(holds []hold, latest hold) []hold {
	const kept = 64
	if len(holds) == 2*kept {
		holds = slices.Delete(holds, 0, kept)
	}
	return append(holds, latest)
}

// cut yields the parts of a time in order, each with the goroutine whose hold it lies in, or nil.
func cut(whole trace.Interval, holds []hold) iter.Seq2[trace.Interval, *trace.Thread] {
	return func(yield func(trace.Interval, *trace.Thread) bool) {
		first := len(holds)
		for first > 0 && holds[first-1].To > whole.From {
			first--
		}
		for _, h := range holds[first:] {
			held := h.Clip(whole)
			if held.Length() == 0 {
				continue
			}
			if !yield(trace.Interval{From: whole.From, To: held.From}, nil) || !yield(held, h.by) {
				return
			}
			whole.From = held.To
		}
		yield(whole, nil)
	}
}
