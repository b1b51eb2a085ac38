package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// refusal is the kernel's objection to some of the probes of a batch.
type refusal struct {
	probes []*Probe
	cause  error
	// unsure says that only some of the probes are at fault.
	unsure bool
}

func (r *refusal) Error() string { return r.cause.Error() }

// blame narrows a refusal down by halves: one bad site fails its whole event,
// and the kernel does not say which.
func (s *Session) blame(r *refusal) []*Probe {
	if !r.unsure || len(r.probes) == 1 {
		return r.probes
	}
	var guilty []*Probe
	for half := range slices.Chunk(r.probes, (len(r.probes)+1)/2) {
		events, err := s.enable(half, false)
		if err == nil {
			_ = s.removeEvents(events) // a keeper that has failed will fail the next request too
		} else if inner, ok := errors.AsType[*refusal](err); ok {
			guilty = append(guilty, s.blame(inner)...)
		}
	}
	if len(guilty) == 0 {
		return r.probes
	}
	return guilty
}

// explain turns the keeper's error into a refusal in the user's terms.
func explain(err error, events []*schema.Event, probes []*Probe) error {
	failure, ok := errors.AsType[*wire.Error](err)
	at := slices.IndexFunc(events, func(e *schema.Event) bool { return ok && e.ID == failure.Event })
	if at < 0 {
		return err
	}
	event, inEvent := events[at], map[schema.Key]bool{}
	for i, slot := range event.Slots {
		inEvent[slot.Probe] = inEvent[slot.Probe] || failure.Cause != wire.BadDefinition || i == failure.Site
	}
	r := &refusal{probes: slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool { return !inEvent[p.Spec.Key] })}
	switch p := r.probes[0]; failure.Cause {
	case wire.BadDefinition:
		r.cause = fmt.Errorf("the kernel refused a fetch: %s%s; see help(arm) for what args can be", failure.Message, pointAt(failure.Word))
	case wire.BadFilter:
		r.cause = filterRefusal(p, failure.Message)
	case wire.BadInstruction:
		r.unsure = true
		r.cause = errors.New("the kernel cannot probe an instruction of this kind, such as an atomic one; " +
			"arm a caller, or a later instruction with at()")
	default:
		return err
	}
	return r
}

func pointAt(word string) string {
	if word == "" {
		return ""
	}
	return fmt.Sprintf(", at %q", word)
}

func filterRefusal(p *Probe, why string) error {
	return fmt.Errorf("the kernel refused the filter %q: %s; %s", p.Spec.Filter.Text, why, filterAdvice(p))
}

func filterAdvice(p *Probe) string {
	if p.Tracepoint != nil {
		return "a filter compares one of the tracepoint's fields with a constant"
	}
	if len(p.Info.Labels) == 0 {
		return "a filter tests fetched values, so name them in args="
	}
	return fmt.Sprintf("a filter compares a fetched value (%s) with a constant", strings.Join(p.Info.Labels, ", "))
}
