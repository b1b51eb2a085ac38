package collect

import (
	"probesh/internal/engine/calls"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// LoadOf returns what one hit of a site makes its thread do.
func LoadOf(run probe.Run) trace.Load {
	switch run {
	case probe.Stepped:
		return trace.Load{Traps: 1, Steps: 1}
	case probe.OnNop:
		return trace.Load{Traps: 1, Nops: 1}
	case probe.Trampolined:
		return trace.Load{KernelReturns: 1}
	case probe.InSameTrap:
		return trace.Load{Records: 1}
	}
	return trace.Load{Traps: 1}
}

// Charge counts work that a traced thread has done for a source.
func (in *Intake) Charge(load trace.Load) { in.load.Add(load, 1) }

// charge counts the work of a hit, be it an event or not. p is nil for a probe that is in no window.
func (in *Intake) charge(hit *Hit, p *probeState) {
	load := LoadOf(hit.Site.Run)
	switch {
	case p == nil && !hit.Thread.Image.Traced():
		return
	case p != nil && !p.inCode:
		load = trace.Load{Records: 1}
	}
	if hit.Sample != nil && len(hit.Sample.Stack) > 0 {
		load.Stacks++
	}
	in.Charge(load)
	if p != nil {
		p.load.Add(load, 1)
		if hit.Site.Role.Counts() {
			p.charged++
		}
	}
}

// Spending is what a probe has cost since it was armed, and how long its calls have taken.
type Spending struct {
	// Load is that of its recorded hits.
	Load trace.Load
	// InCalls adds up the time in its calls, those that are open too. A call that never returns stays open.
	InCalls int64
	// Returned says that one of its calls has ended.
	Returned bool
}

// callClock adds up the time in calls without pairing them: that is the sum of the
// times of all returns, less that of all entries.
type callClock struct {
	sum, open int64
	returned  bool
}

func (c *callClock) note(role probe.Role, time int64) {
	switch {
	case role == probe.Entry:
		c.sum, c.open = c.sum-time, c.open+1
	case role == probe.Return && c.open > 0:
		c.sum, c.open, c.returned = c.sum+time, c.open-1, true
	}
}

// Spending is as of the watermark.
func (c *Collector) Spending(key calls.Key) (spending Spending) {
	c.With(func(in *Intake) {
		if p := in.probes.Get(key); p != nil {
			spending = Spending{p.load, p.clock.sum + p.clock.open*in.watermark, p.clock.returned}
		}
	})
	return spending
}

// MarkDropped notes in the window that a probe was disarmed to keep within the budget.
func (c *Collector) MarkDropped(key calls.Key, during trace.Interval) {
	c.With(func(in *Intake) { in.builder.MarkDropped(in.probes[key].id, during) })
}
