// Package overhead works out how much time a probe itself takes.
//
// That depends on the machine, the engine and the probed instructions: the kernel
// emulates some, and must single-step the others. So a few kinds of probe are timed
// on functions of probesh's own that do nothing, and any plan's costs are put
// together from those.
package overhead

import (
	"slices"

	"probesh/internal/engine/collect"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// kind is a kind of probe that is timed. Unless it says otherwise, both of its
// sites are on instructions that the kernel emulates.
type kind int

const (
	emulated     kind = iota
	stepped           // its entry is single-stepped
	onNop             // its entry is a nop, as a marker is, which only some kernels emulate
	kernelReturn      // it ends by a kernel return probe
	withStack         // it copies the stack
	together          // its sites share an instruction
	kinds
)

// Table has the costs of each kind of probe, on one machine with one engine.
type Table [kinds]trace.Costs

// Price returns the time that a load takes.
func (t *Table) Price(load trace.Load) int64 {
	trap := float64(t[emulated].PerCall) / 2
	more := func(k kind) float64 { return float64(max(0, t[k].PerCall-t[emulated].PerCall)) }
	// A sample is an interrupt that copies the stack, and a record needs no trap of its own.
	sample, record := trap+more(stepped)+more(withStack), trap/4
	return int64(load.Traps*trap + load.Steps*more(stepped) + load.Nops*more(onNop) + load.Stacks*more(withStack) +
		load.KernelReturns*max(0, float64(t[kernelReturn].PerCall)-trap) + load.Samples*sample + load.Records*record)
}

// OfReadingHit returns the time of one hit that follows a few pointers. That is about as much as two plain hits.
func (t *Table) OfReadingHit() int64 { return t[emulated].PerCall }

// Of returns the costs of a plan.
func (t *Table) Of(plan *probe.Plan) trace.Costs {
	costs := trace.Costs{PerCall: t.Price(LoadOfCall(plan))}
	entry, end := plan.Sites[0], firstEnd(plan)
	if end == nil {
		return costs
	}
	// A span holds what follows the entry's record, up to the return's. A stack is copied before that.
	within := collect.LoadOf(entry.Run)
	within.Traps--
	switch {
	case end.KernelReturn && end.Offset != entry.Offset:
		within.Add(collect.LoadOf(probe.Stepped), 1)
		fallthrough
	case end.KernelReturn:
		costs.Overhead = t[kernelReturn].Overhead + t.Price(within)
	case end.Offset == entry.Offset:
		costs.Overhead = t[together].Overhead
	default:
		costs.Overhead = t[emulated].Overhead + t.Price(within)
	}
	if plan.Stack == probe.WholeStack {
		costs.Overhead += max(0, t[withStack].Overhead-t[emulated].Overhead)
	}
	costs.Overhead = max(1, min(costs.Overhead, costs.PerCall-1))
	return costs
}

// LoadOfCall returns what one call makes its thread do. Where calls can begin or end in several
// places, the first of each stands for all.
func LoadOfCall(plan *probe.Plan) trace.Load {
	entry := plan.Sites[0]
	load := collect.LoadOf(entry.Run)
	if plan.Stack == probe.WholeStack {
		load.Stacks++
	}
	if end := firstEnd(plan); end != nil {
		load.Add(collect.LoadOf(end.Run), 1)
	}
	return load
}

func firstEnd(plan *probe.Plan) *probe.Site {
	at := slices.IndexFunc(plan.Sites, func(site probe.Site) bool { return site.Role == probe.Return })
	if !plan.Returns || at < 0 {
		return nil
	}
	return &plan.Sites[at]
}
