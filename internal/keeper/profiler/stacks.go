package profiler

import (
	"os"
	"slices"
	"time"

	"probesh/internal/keeper/profiler/record"
	"probesh/internal/kernel/clock"
	"probesh/internal/kernel/perf"
)

// stackCopy is where a thread was. Its slices may lie in a ring.
type stackCopy struct {
	tid       int32
	registers record.Registers
	memory    []byte
	// returns is where the chain of frame pointers leads, a word each.
	returns []byte
	// A kernel stack comes as addresses from perf, and as names from /proc.
	callchain []byte
	functions []string
	// takenAt is a time by which it had been copied.
	takenAt int64
}

var pageSize = uint64(os.Getpagesize())

func (r *recording) copyOf(s *perf.Sample) *stackCopy {
	c := &stackCopy{tid: s.TID, memory: s.Stack, callchain: s.Callchain, returns: s.Returns, takenAt: s.Time}
	r.allRegisters.read(&c.registers, s.Registers)
	// Copies that end at the same address have the most in common; see package delta.
	if end := c.registers.General[stackPointer] + uint64(len(c.memory)); s.IsCut && len(c.memory) > 4*int(pageSize) {
		c.memory = c.memory[:uint64(len(c.memory))-end%pageSize]
	}
	return c
}

func (r *recording) send(message *record.Record, c *stackCopy) {
	message.TID, message.Other = c.tid, r.numberOf(c, message.Time, &r.out)
	if c.registers.Known != 0 {
		r.body = record.AppendStack(r.body[:0], &c.registers, c.returns, c.memory)
		message.Body = r.body
	}
	r.out.add(message)
}

// bystanderShare is how many of a bystander's samples there are for each that is sent.
const bystanderShare = 4

// takeTick takes a sample of the thread that is running.
func (r *recording) takeTick(number uint16, s *perf.Sample) {
	cpu := &r.cpus[number]
	// The clock ticks as soon as it can. If that is long after it was due, the CPU was not the thread's.
	const slack = int64(200 * time.Microsecond)
	if due := cpu.aliveAt + r.period; cpu.aliveAt > cpu.unsampledUntil && cpu.current > 0 && s.Time > due+r.period+slack {
		r.out.add(&record.Record{Kind: record.Stolen, CPU: number, Time: s.Time, Value: uint64(due)})
	}
	cpu.aliveAt, cpu.sampledAt = s.Time, s.Time
	if s.TID <= 0 {
		return
	}
	cpu.current = s.TID
	t := r.thread(s.PID, s.TID)
	t.hasHadProgram = t.hasHadProgram || s.HasProgram
	r.endPause(t, s.Time)
	if t.samples++; r.isTraced(t) || t.samples%bystanderShare == 1 {
		began := clock.Now()
		r.send(&record.Record{Kind: record.Sample, CPU: number, Time: s.Time, Value: uint64(r.halvings)}, r.copyOf(s))
		r.noteEffort(clock.Now() - began)
	}
}

// takePauseStack takes the stack of a thread as it leaves a CPU. That may come just before the switch, or just after.
func (r *recording) takePauseStack(cpu *cpu, s *perf.Sample) {
	if t := r.byID[s.TID]; t != nil && t.pausedAt != 0 && cpu.current != s.TID {
		r.attach(t, r.copyOf(s), s.Time)
	} else {
		cpu.leaving = r.copyOf(s)
	}
}

// beginPause follows a thread's leaving a CPU.
func (r *recording) beginPause(t *thread, now int64, cpu *cpu) {
	stack := cpu.leaving
	cpu.leaving, t.stack, t.pausedAt = nil, nil, now
	if r.period == 0 || t.endedAt != 0 {
		return
	}
	if r.isTraced(t) {
		r.stackless[t] = true
	}
	if stack != nil && stack.tid == t.tid {
		r.attach(t, stack, now)
	}
}

// attach gives a thread the stack of its pause. A bystander's is sent only if the pause lasts.
func (r *recording) attach(t *thread, stack *stackCopy, now int64) {
	switch {
	case spotOf(&stack.registers) != spotOf(&t.registers):
	case r.isTraced(t):
		delete(r.stackless, t)
		r.sendPause(t, stack, now)
	default:
		t.stack, r.held = stack, append(r.held, t)
	}
}

func (r *recording) sendPause(t *thread, stack *stackCopy, now int64) {
	t.top = t.top[:0]
	r.send(&record.Record{Kind: record.Pause, Time: now, Value: spotOf(&stack.registers)}, stack)
}

// leastWait is how long a wait must last for its stack to be worth an effort.
const leastWait = int64(2 * time.Millisecond)

// endPause comes before the record of a thread's waking, or of its running.
func (r *recording) endPause(t *thread, now int64) {
	// A stack that was read from the thread's memory is good only if the wait outlasted the reading.
	if t.stack != nil && now > t.stack.takenAt && (r.isTraced(t) || now-t.stack.takenAt >= leastWait) {
		r.sendPause(t, t.stack, now)
	}
	if len(t.top) > 0 && t.pausedAt != 0 && now-t.pausedAt >= leastWait/2 && r.isTraced(t) {
		r.sendPause(t, &stackCopy{tid: t.tid, registers: t.registers, memory: t.top}, now)
	}
	t.stack, t.pausedAt = nil, 0
	if len(r.stackless) > 0 {
		delete(r.stackless, t)
	}
}

// sendHeld sends the stacks of the pauses that outlast a round, before the rings take their room back.
func (r *recording) sendHeld(now int64) {
	for _, t := range r.held {
		if t.stack != nil && t.stack.takenAt <= now {
			r.sendPause(t, t.stack, now)
			t.stack = nil
		}
	}
	// What is left was read from a thread's memory after the round's end, and waits for the next.
	r.held = slices.DeleteFunc(r.held, func(t *thread) bool { return t.stack == nil })
	for i := range r.cpus {
		r.cpus[i].leaving = nil
	}
}
