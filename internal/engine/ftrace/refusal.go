package ftrace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// refusalError is the kernel's objection to some of the probes of a batch.
type refusalError struct {
	probes []*armed
	cause  error
	// unsure says that only some of the probes are at fault.
	unsure bool
}

func (r *refusalError) Error() string { return r.cause.Error() }

// blame narrows a refusal down by halves: one bad site fails its whole event,
// and the kernel does not say which.
func (e *Source) blame(ctx context.Context, r *refusalError) []*armed {
	if !r.unsure || len(r.probes) == 1 {
		return r.probes
	}
	var guilty []*armed
	for half := range slices.Chunk(r.probes, (len(r.probes)+1)/2) {
		events, err := e.enable(ctx, half)
		if err == nil {
			_ = e.removeEvents(ctx, events) // a keeper that has failed will fail the next request too
		} else if inner, ok := errors.AsType[*refusalError](err); ok {
			guilty = append(guilty, e.blame(ctx, inner)...)
		}
	}
	if len(guilty) == 0 {
		return r.probes
	}
	return guilty
}

// explain turns the keeper's error into a refusal in the user's terms.
func explain(err error, events []*schema.Event, probes []*armed) error {
	failure, ok := errors.AsType[*wire.Error](err)
	if !ok {
		return err
	}
	r := &refusalError{probes: suspects(failure, events, probes)}
	if len(r.probes) == 0 {
		return err
	}
	switch failure.Cause {
	case wire.BadDefinition:
		r.cause = fmt.Errorf("the kernel refused a fetch: %s%s; see help(arm) for what args can be",
			failure.Message, pointAt(failure.Word))
	case wire.BadFilter:
		r.cause = r.probes[0].FilterRefusal(failure.Message)
	case wire.BadInstruction:
		r.cause, r.unsure = engine.ErrBadInstruction, true
	default:
		return err
	}
	return r
}

// suspects lists the probes that a failure may be about.
func suspects(failure *wire.Error, events []*schema.Event, probes []*armed) []*armed {
	suspected := map[calls.Key]bool{}
	for _, event := range events {
		for i, slot := range event.Slots {
			namesOtherSite := failure.Cause == wire.BadDefinition && i != failure.Site
			if event.ID == failure.Event && !namesOtherSite {
				suspected[slot.Probe] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(probes), func(p *armed) bool { return !suspected[p.Key] })
}

func pointAt(word string) string {
	if word == "" {
		return ""
	}
	return fmt.Sprintf(", at %q", word)
}
