// Package causes says where the time of calls went, from a trace's profile, and what
// slow calls spend that typical ones do not.
//
// The context switches give exactly how long a thread ran and waited. The samples only
// share the running time out among the places in its code.
package causes

import (
	"cmp"
	"slices"

	"probesh/internal/trace"
)

// State is whether a thread had a CPU, and if not, whether it wanted one.
type State string

// The states.
const (
	Running  State = "running"
	Runnable State = "runnable"
	Blocked  State = "blocked"
	// Unknown is time whose records were lost, or never made.
	Unknown State = "unknown"
)

// Reason is why a thread was in its State.
type Reason string

// The reasons for running. A thread may also be blocked by a PageFault.
const (
	Code      Reason = "code"
	Syscall   Reason = "syscall"
	PageFault Reason = "page_fault"
	Interrupt Reason = "interrupt"
)

// The reasons for being runnable.
const (
	Preempted Reason = "preempted"
	Woken     Reason = "woken"
	Throttled Reason = "throttled"
)

// The reasons for being blocked.
const (
	Futex  Reason = "futex"
	Pipe   Reason = "pipe"
	Socket Reason = "socket"
	Poll   Reason = "poll"
	Disk   Reason = "disk"
	Sleep  Reason = "sleep"
	GPU    Reason = "gpu"
	Other  Reason = "other"
)

// Unrecorded is the reason of Unknown time.
const Unrecorded Reason = "unknown"

// Cause is time in one state, for one reason, in one chain of functions.
type Cause struct {
	State  State
	Reason Reason
	NS     int64
	// Excess is how much of NS typical calls do not spend here. It means nothing unless IsCompared.
	Excess     int64
	IsCompared bool
	// Lines is the stack that has the heaviest line of the user's own, innermost first. Once it is
	// compared, that is the line with the most excess.
	Lines []trace.Line
	// Truncated says that its outer functions are missing.
	Truncated bool
	// Kernel is the heaviest kernel stack, innermost first.
	Kernel  []string
	Samples int
	Culprit *Culprit

	key key
	// byLine splits it by the user's own line, heaviest first. It is nil if there is only one.
	byLine []Cause
}

// key tells causes apart, also in different traces.
type key struct {
	state  State
	reason Reason
	chain  string // the functions' names
	// line is the user's own, for the part of a cause that is there. It is empty for the whole.
	line string
}

// lineKey is the key of the part that is at the cause's own line.
func (c *Cause) lineKey() key {
	k := c.key
	k.line = "at " + c.Own().Source
	return k
}

// parts returns its part at each line.
func (c *Cause) parts() []Cause {
	if c.byLine == nil {
		return []Cause{*c}
	}
	return c.byLine
}

// showHeaviestLine gives it the stacks of its heaviest line. Each line's wait is for something else, so
// that goes for a wait's culprit too.
func (c *Cause) showHeaviestLine() {
	rank(c.byLine)
	first := &c.byLine[0]
	c.Lines, c.Truncated, c.Kernel = first.Lines, first.Truncated, first.Kernel
	if c.State == Blocked {
		c.Culprit = first.Culprit
	}
}

// Weight is what causes are ranked by.
func (c *Cause) Weight() int64 {
	if c.IsCompared {
		return c.Excess
	}
	return c.NS
}

// Functions names the Lines.
func (c *Cause) Functions() []string {
	names := make([]string, len(c.Lines))
	for i, line := range c.Lines {
		names[i] = line.Function
	}
	return names
}

// Own returns the innermost line of the user's own code. It is zero without a stack.
func (c *Cause) Own() trace.Line { return trace.OwnLineOf(c.Lines) }

func rank(list []Cause) {
	slices.SortStableFunc(list, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), cmp.Compare(b.NS, a.NS),
			cmp.Compare(a.State, b.State), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.key.chain, b.key.chain))
	})
}

// Culprit is the thread that ended a wait, or that had the CPU.
type Culprit struct {
	Thread trace.Thread
	// NS is how much of the Cause is this thread's doing.
	NS int64
	// IsOneOfMany says that other threads have a good share of it.
	IsOneOfMany bool

	during []trace.Interval
	// alike are the other goroutines to blame, if this is one. A server starts one for each job, so
	// NS and Causes take them in.
	alike  []*Culprit
	of     *ledger // that of the thread that was held up
	causes []Cause
	// usuals is what the culprits of the same wait do in typical calls.
	usuals []func() baseline
}

// longestChain bounds how many threads are followed, each waiting for the next.
const longestChain = 8

// Causes says what the thread did meanwhile. They add up to NS.
func (c *Culprit) Causes() []Cause {
	if c.causes == nil {
		l := c.of.newLedger()
		l.waiters = append(slices.Clip(c.of.waiters), c.Thread)
		// Where a wait's share of the first one is slight, its own culprit is of no interest.
		const slight = 100
		l.leastBlamed = max(c.of.leastBlamed, c.NS/slight)
		for _, each := range append([]*Culprit{c}, c.alike...) {
			for _, during := range each.during {
				l.add(each.Thread, during)
			}
		}
		c.causes = l.causes()
		c.compare()
	}
	return c.causes
}
