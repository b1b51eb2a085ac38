package ftrace

import (
	"fmt"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

func (e *Engine) layOutTracepoint(p *armed) ([]*schema.Event, error) {
	for _, b := range e.batches {
		other := b.probes[0]
		if other.Tracepoint != nil && *other.Tracepoint == *p.Tracepoint && other.Audience == p.Audience {
			return nil, &refusalError{probes: []*armed{p}, cause: fmt.Errorf(
				"that tracepoint is already armed as %q, and the kernel records it once; disarm(%[1]q) first",
				other.Info.Name)}
		}
	}
	event := wire.Event{
		ID: e.lastEvent + 1, Audience: p.Audience, Tracepoint: p.Tracepoint, Filter: p.Filter.Root.OnFields(p.Fields),
	}
	return []*schema.Event{{Event: event, Slots: []schema.Slot{{Probe: p.Key}}}}, nil
}

// bindTracepoint chooses the fields, now that the kernel has said what they are.
func bindTracepoint(event *schema.Event, p *armed) error {
	if len(p.Fields) == 0 {
		p.Fields = schema.TracepointFields(event.Format)
		p.Info.Labels = p.Fields
	}
	slot, err := schema.TracepointSlot(p.Key, event.Format, p.Fields)
	if err != nil {
		return &refusalError{probes: []*armed{p}, cause: err}
	}
	event.Slots[0] = slot
	return nil
}
