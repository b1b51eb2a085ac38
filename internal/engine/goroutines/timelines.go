package goroutines

import (
	"slices"
	"time"
	"unsafe"

	"probesh/internal/engine/stacks"
	"probesh/internal/trace"
)

// journal is the goroutines that have had turns in this window.
type journal struct {
	active []*goroutine
	// bytes is the memory that has yet to be charged to the window.
	bytes int64
}

func (j *journal) record(g *goroutine, t turn) {
	if t.Length() <= 0 {
		return
	}
	if len(g.turns) == 0 {
		j.active = append(j.active, g)
		j.bytes += int64(unsafe.Sizeof(*g) + unsafe.Sizeof(trace.Timeline{}))
	}
	g.turns = append(g.turns, t)
	j.bytes += int64(unsafe.Sizeof(t)) + trace.StretchBytes
}

func (j *journal) takeBytes() (bytes int64) {
	bytes, j.bytes = j.bytes, 0
	return bytes
}

// history is one goroutine's turns in a window that has closed.
type history struct {
	who   trace.Thread
	turns []turn
}

// takeHistories empties the journal. A server starts goroutines without end, so it leaves
// out each that has no calls, and whose whole life was too short to hold one up.
func (j *journal) takeHistories() (histories []history) {
	const leastLife = int64(time.Millisecond)
	for _, g := range j.active {
		if g.state != ended || g.since-g.firstSeen >= leastLife || g.hasCalls {
			histories = append(histories, history{*g.who, g.turns})
		}
		g.turns = nil
	}
	j.active = nil
	return histories
}

// threadStates has what a trace calls each state in which a goroutine has no thread.
var threadStates = [...]trace.ThreadState{
	parked: trace.Blocked, halted: trace.Halted, woken: trace.Woken, yielded: trace.Preempted,
}

// addTimelines gives a profile, which has those of the threads, one for each goroutine.
func addTimelines(p *trace.Profile, histories []history) {
	lines, places := map[trace.Thread]*trace.Timeline{}, places{}
	var added []*trace.Timeline
	for _, h := range histories {
		line := lines[h.who.Flow()] // which there is if the tracker has started afresh in this window
		if line == nil {
			line = &trace.Timeline{}
			lines[h.who.Flow()], added = line, append(added, line)
		}
		line.Thread = h.who
		for _, t := range h.turns {
			if t.state == onThread {
				copyFromThread(line, p.TimelineOf(trace.Thread{PID: h.who.PID, TID: t.tid}), t.Interval, places.of(t.stack))
				continue
			}
			line.Stretches = append(line.Stretches, trace.Stretch{
				Interval: t.Interval, State: threadStates[t.state], At: places.of(t.stack), Culprit: t.culprit, CPU: trace.NoCPU,
			})
		}
	}
	p.AddTimelines(added)
}

// copyFromThread gives a goroutine its thread's history for a time, in which it went on from a place.
func copyFromThread(to, thread *trace.Timeline, during trace.Interval, resumed *trace.Place) {
	for _, s := range thread.StretchesIn(during) {
		s.At, s.Interval = thread.PlaceOf(&s), s.Clip(during)
		if resumed != nil && isResuming(s.At) {
			s.At = &trace.Place{Stack: resumed.Stack, Kernel: s.At.Kernel}
		}
		to.Stretches = append(to.Stretches, s)
	}
	to.Samples = append(to.Samples, thread.SamplesIn(during)...)
}

// isResuming says whether a thread is still in the scheduler, on the way to its goroutine's stack.
func isResuming(at *trace.Place) bool {
	const depth = 2 // as it may be in the call that is probed
	if at == nil || at.Stack == nil {
		return false
	}
	innermost := at.Stack.Frames[:min(depth, len(at.Stack.Frames))]
	return slices.ContainsFunc(innermost, func(frame *trace.StackEntry) bool { return frame.Function == resume })
}

// places names each stack once.
type places map[*stacks.Chain]*trace.Place

func (p places) of(chain *stacks.Chain) *trace.Place {
	if chain == nil || p[chain] != nil {
		return p[chain]
	}
	stack := chain.Named()
	if len(stack.Frames) > 1 && stack.Frames[0].Source == "" { // the runtime's mark for work on its own stack
		stack.Frames = stack.Frames[1:]
	}
	p[chain] = &trace.Place{Stack: &stack}
	return p[chain]
}
