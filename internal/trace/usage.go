package trace

import "cmp"

// Load is work that tracing makes threads do, in the units that have a price on a machine.
type Load struct {
	// Traps counts breakpoints that were hit. Steps and Nops count those among them on an
	// instruction that the kernel must single-step, and on a nop.
	Traps, Steps, Nops float64
	// KernelReturns counts returns through the kernel's return probe, and Stacks copies of a stack.
	KernelReturns, Stacks float64
	// Samples counts the profiler's interruptions, and Records what the kernel noted in passing:
	// tracepoints and context switches.
	Samples, Records float64
}

// Add adds another load so many times.
func (l *Load) Add(other Load, times float64) {
	l.Traps += times * other.Traps
	l.Steps += times * other.Steps
	l.Nops += times * other.Nops
	l.KernelReturns += times * other.KernelReturns
	l.Stacks += times * other.Stacks
	l.Samples += times * other.Samples
	l.Records += times * other.Records
}

// Pricer knows what a Load takes on the traced machine.
type Pricer struct {
	// Price gives nanoseconds, or 0 if that cannot be measured. Its first call may be slow.
	Price func(Load) int64
}

// Usage is the CPU time of a window's traced threads, and tracing's part in it.
type Usage struct {
	// CPU is 0 if it is not known.
	CPU int64
	// Traced is what the probes had those threads do, and Others what they had other processes do.
	Traced, Others Load
	Pricer         *Pricer
	// InProbes and OthersInProbes are the prices of those loads, in a trace that was saved.
	InProbes, OthersInProbes int64
	// Hits counts the traps and records in them there.
	Hits int64
}

func (u *Usage) add(later Usage) {
	u.CPU += later.CPU
	u.Traced.Add(later.Traced, 1)
	u.Others.Add(later.Others, 1)
	u.Pricer = cmp.Or(later.Pricer, u.Pricer)
	u.Hits += later.Hits
	u.InProbes += later.InProbes
	u.OthersInProbes += later.OthersInProbes
}

// Priced returns the usage as it is saved, with times in place of loads. Its CPU is 0 if they are not known.
func (u Usage) Priced() Usage {
	priced := Usage{CPU: u.CPU, InProbes: u.InProbes, OthersInProbes: u.OthersInProbes, Hits: u.allHits()}
	if u.Traced == (Load{}) && u.Others.Traps < manyTraps {
		return priced
	}
	if u.Pricer == nil || u.Pricer.Price(Load{Traps: 1}) == 0 {
		return Usage{}
	}
	priced.InProbes += u.Pricer.Price(u.Traced)
	priced.OthersInProbes += u.Pricer.Price(u.Others)
	return priced
}

// manyTraps take 10 ms or more on any machine.
const manyTraps = 20_000

// MayMatter reports, without measuring anything, whether the probes may have taken noticeable time.
func (u Usage) MayMatter() bool { return u.allHits() >= manyTraps }

func (u Usage) allHits() int64 { return u.Hits + int64(u.Traced.Traps+u.Traced.Records+u.Others.Traps) }

// MostCost is the highest Cost. Beyond it the program's own time is lost in the error of the probes'.
const MostCost = 20

// Cost returns the CPU time that tracing added to the traced threads, over what they would have
// used without it.
func (u Usage) Cost() (cost float64, known bool) {
	// Prices come from a tight loop, where hits find the caches warmer than they do in a program.
	const coldness = 1.1
	// A program that gains privileges loses its counter, and so seems to run for less than its probes.
	const impossible = 3
	u = u.Priced()
	if u.CPU == 0 || u.InProbes > impossible*u.CPU {
		return 0, false
	}
	added := coldness * float64(u.InProbes)
	return min(MostCost, added/max(1, float64(u.CPU)-added)), true
}
