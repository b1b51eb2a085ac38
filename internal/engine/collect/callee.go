package collect

import "probesh/internal/trace"

// calleeKey is an address in processes that have the same mappings.
type calleeKey struct {
	layout  any
	address uint64
}

// maxCallees bounds the names that are remembered for one call site, since
// processes may come and go without end.
const maxCallees = 1 << 12

// nameCallee returns the name of the function that a call through a pointer goes
// to, or None. It may let go of the lock, since naming reads files.
func (in *Intake) nameCallee(hit *Hit, p *probeState) trace.Value {
	address := calleeAddress(hit.Values[len(hit.Values)-p.finish.CalleeHelpers:])
	if address.Kind() == trace.None {
		return address
	}
	process := in.space.enter(hit.Thread)
	key := calleeKey{process.Layout, address.Uint()}
	if name, known := p.callees[key]; known {
		return name
	}
	in.tellPreferred()
	var name trace.Value
	in.Unlocked(hit.Time, func() { name = trace.StringValue(in.unwinder.NameOfCode(key.address, process)) })
	in.lookUp(hit.Thread)
	if p.callees == nil || len(p.callees) == maxCallees {
		p.callees = map[calleeKey]trace.Value{}
	}
	p.callees[key] = name
	return name
}

// calleeAddress reads the helpers that probe.Finish.CalleeHelpers describes.
func calleeAddress(helpers []trace.Value) trace.Value {
	if len(helpers) == 1 {
		return helpers[0]
	}
	index, table := helpers[0].Uint(), helpers[1:]
	if index >= uint64(len(table)) {
		return trace.Value{}
	}
	return table[index]
}
