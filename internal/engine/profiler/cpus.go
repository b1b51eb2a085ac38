package profiler

import (
	"slices"
	"time"

	"probesh/internal/trace"
)

// cpu is who has had one CPU of late.
type cpu struct{ turns []turn }

// turn lasts until the next one.
type turn struct {
	from int64
	// thread is nil if the CPU was idle, or ran a thread that has no id here.
	thread *thread
	isIdle bool
}

// mostTurns is how many are looked at to find who had a CPU.
const mostTurns = 256

func (t *tracker) cpu(number uint16) *cpu {
	for len(t.cpus) <= int(number) {
		t.cpus = append(t.cpus, cpu{})
	}
	return &t.cpus[number]
}

func (c *cpu) current() *thread {
	if len(c.turns) == 0 {
		return nil
	}
	return c.turns[len(c.turns)-1].thread
}

func (c *cpu) giveTo(th *thread, isIdle bool, now int64) {
	if len(c.turns) == 4*mostTurns {
		c.turns = slices.Delete(c.turns, 0, 3*mostTurns)
	}
	c.turns = append(c.turns, turn{now, th, isIdle})
}

// occupant returns the thread that had the CPU for the most of a time that ends now. If the
// CPU was mostly idle, it returns none, and says so.
func (c *cpu) occupant(during trace.Interval) (worst *thread, wasIdle bool) {
	first := len(c.turns)
	for first > max(0, len(c.turns)-mostTurns) && (first == len(c.turns) || c.turns[first].from > during.From) {
		first--
	}
	turns, end := c.turns[first:], during.To
	var idle int64
	for _, each := range slices.Backward(turns) {
		ns := end - max(each.from, during.From)
		end = each.from
		switch {
		case each.isIdle:
			idle += ns
		case each.thread != nil:
			each.thread.hadCPU += ns
			if worst == nil || each.thread.hadCPU > worst.hadCPU {
				worst = each.thread
			}
		}
	}
	for _, each := range turns {
		if each.thread != nil {
			each.thread.hadCPU = 0
		}
	}
	if 2*idle > during.Length() {
		return nil, true
	}
	return worst, false
}

// blameOccupant works out who had the CPU that a thread waited for. next is the one that it gets.
func (t *tracker) blameOccupant(s *stretch, next uint16) {
	// It takes a moment to move a thread, or to wake an idle CPU.
	const leastThrottling = int64(2 * time.Millisecond)
	during := trace.Interval{From: s.From, To: t.now}
	switch s.state {
	case trace.Woken:
		s.cpu = next
		s.culprit, _ = t.cpu(next).occupant(during)
	case trace.Preempted:
		var wasIdle bool
		s.culprit, wasIdle = t.cpu(s.cpu).occupant(during)
		if wasIdle && next != s.cpu {
			s.culprit, _ = t.cpu(next).occupant(during)
		} else if wasIdle && during.Length() >= leastThrottling {
			s.state = trace.Throttled
		}
	}
}
