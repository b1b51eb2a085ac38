// Package overhead works out how much time a probe itself takes.
//
// That depends on the machine, the engine and the probed instructions: the kernel
// emulates some, and must single-step the others. So a few kinds of probe are timed
// on functions of probesh's own that do nothing, and any plan's costs are put
// together from those.
package overhead

import (
	"slices"

	"probesh/internal/binary/symbols"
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
	kinds
)

// Table has the costs of each kind of probe, on one machine with one engine.
type Table [kinds]trace.Costs

// Of returns the costs of a plan for a file. Where calls can begin or end in
// several places, the first of each stands for all.
func (t *Table) Of(plan *probe.Plan, file *symbols.Binary) trace.Costs {
	entry := plan.Sites[0]
	trap := t[emulated].PerCall / 2
	running := t.running(entry, file)
	costs := trace.Costs{Overhead: running, PerCall: running}
	if plan.Stack == probe.WholeStack {
		costs.Overhead += max(0, t[withStack].Overhead-t[emulated].Overhead)
		costs.PerCall += max(0, t[withStack].PerCall-t[emulated].PerCall)
	}
	at := slices.IndexFunc(plan.Sites, func(site probe.Site) bool { return site.Role == probe.Return })
	if !plan.Returns || at < 0 {
		return trace.Costs{PerCall: costs.PerCall + trap}
	}
	end := plan.Sites[at]
	switch {
	case !end.KernelReturn:
		// The last instruction runs after the span has ended.
		return sum(costs, t[emulated], trace.Costs{PerCall: t.running(end, file)})
	case end.Offset == entry.Offset:
		return sum(costs, t[kernelReturn])
	}
	atJump := trap + t.running(end, file)
	return sum(costs, t[kernelReturn], trace.Costs{Overhead: atJump, PerCall: atJump})
}

// OfReadingHit returns the time of one hit that follows a few pointers. That is about as much as two plain hits.
func (t *Table) OfReadingHit() int64 { return t[emulated].PerCall }

// running returns how much longer the kernel takes over a site's instruction than
// over one that it emulates.
func (t *Table) running(site probe.Site, file *symbols.Binary) int64 {
	addr, _ := file.File.AddressOf(site.Offset)
	inst, _ := file.Code().InstAt(addr) // it was decoded when it was planned
	like := stepped
	switch {
	case inst.IsNop():
		like = onNop
	case file.Code().IsEmulated(inst):
		like = emulated
	}
	return max(0, t[like].Overhead-t[emulated].Overhead)
}

func sum(parts ...trace.Costs) (total trace.Costs) {
	for _, part := range parts {
		total.Overhead += part.Overhead
		total.PerCall += part.PerCall
	}
	return total
}
