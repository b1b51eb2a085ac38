package collect

import (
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
