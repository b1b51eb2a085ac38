package ftrace

import (
	"fmt"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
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
	return []*schema.Event{{Event: event, Slots: []schema.Slot{{Probe: p.Key}}}}, nil
}

// bindTracepoint chooses the fields, now that the kernel has said what they are.
func bindTracepoint(event *schema.Event, p *armed) error {
	if len(p.Tracepoint.Fields) == 0 {
		p.Tracepoint.Fields = schema.TracepointFields(event.Format)
		p.Info.Labels = p.Tracepoint.Fields
	}
	slot, err := schema.TracepointSlot(p.Key, event.Format, p.Tracepoint.Fields)
	if err != nil {
		return &refusalError{probes: []*armed{p}, cause: err}
	}
	event.Slots[0] = slot
	return nil
}
