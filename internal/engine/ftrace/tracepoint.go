package ftrace

import (
	"fmt"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

func (e *Source) layOutTracepoint(p *armed) ([]*schema.Event, error) {
	for _, b := range e.batches {
		other := b.probes[0]
		if other.Tracepoint != nil && other.Tracepoint.Event == p.Tracepoint.Event && other.Audience == p.Audience {
			return nil, &refusalError{probes: []*armed{p}, cause: fmt.Errorf(
				"that tracepoint is already armed as %q, and the kernel records it once; disarm(%[1]q) first",
				other.Info.Name)}
		}
	}
	event := wire.Event{
		ID: e.lastEvent + 1, Audience: p.Audience, Tracepoint: &p.Tracepoint.Event,
		Filter: p.Filter.Root.OnFields(p.Tracepoint.Fields),
	}
	slot := schema.Slot{Probe: p.Key, Rule: calls.Rule{Role: probe.Hit}}
	for _, name := range p.Tracepoint.Fields {
		field, _ := p.Tracepoint.Format.Field(name)
		slot.Values = append(slot.Values, schema.Value{Field: name, Type: probe.Type{Kind: tracepoint.TypeOf(field).Kind}})
	}
	return []*schema.Event{{Event: event, Slots: []schema.Slot{slot}}}, nil
}
