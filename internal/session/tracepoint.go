package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe/plan"
)

// Tracepoint is one of the kernel's own events.
type Tracepoint tracefs.Event

func (t *Tracepoint) String() string { return t.Group + ":" + t.Name }

// Tracepoint finds one of the kernel's tracepoints, named "group:event".
func (s *Session) Tracepoint(ctx context.Context, text string) (*Tracepoint, error) {
	all, err := s.Tracepoints(ctx)
	if err != nil {
		return nil, err
	}
	if full := strings.Replace(text, "/", ":", 1); slices.Contains(all, full) {
		group, name, _ := strings.Cut(full, ":")
		return &Tracepoint{Group: group, Name: name}, nil
	}
	if near := suggest.Nearest(text, slices.Values(all), 3); len(near) > 0 {
		return nil, fmt.Errorf("this kernel has no tracepoint %s; did you mean %s?", text, strings.Join(near, " or "))
	}
	return nil, fmt.Errorf(`this kernel has no tracepoint %s; names are "group:event", and tracepoints() lists them`, text)
}

// Tracepoints lists the kernel's tracepoints, as "group:event".
func (s *Session) Tracepoints(ctx context.Context) ([]string, error) {
	reply, err := s.ask(ctx, wire.Request{Tracepoints: &wire.None{}})
	return reply.Tracepoints, err
}

func prepareTracepoint(p *Probe, options plan.Options) error {
	switch {
	case options.Return || options.Retval:
		return errors.New("a tracepoint is a point in time, with no return; arm it without ret= and retval=")
	case options.Stack:
		return errors.New("stacks are recorded only at probes in a program's code; arm the tracepoint without stack=")
	}
	p.Info.Function = p.Tracepoint.String()
	for _, arg := range options.Args {
		p.Info.Labels, p.Spec.Fields = append(p.Info.Labels, arg.Label), append(p.Spec.Fields, arg.Expr)
	}
	return nil
}

func (s *Session) layOutTracepoint(p *Probe) ([]*schema.Event, error) {
	for _, b := range s.batches {
		if other := b.probes[0]; other.Tracepoint != nil && *other.Tracepoint == *p.Tracepoint && other.Spec.Audience == p.Spec.Audience {
			return nil, &refusal{probes: []*Probe{p}, cause: fmt.Errorf(
				"that tracepoint is already armed as %q, and the kernel records it once; disarm(%[1]q) first", other.Info.Name)}
		}
	}
	event := wire.Event{
		ID: s.next.Event + 1, Audience: p.Spec.Audience, Tracepoint: (*tracefs.Event)(p.Tracepoint),
		Filter: p.Spec.Filter.Root.OnFields(p.Spec.Fields),
	}
	return []*schema.Event{{Event: event, Slots: []schema.Slot{{Probe: p.Spec.Key}}}}, nil
}

// bindTracepoint chooses the fields, now that the kernel has said what they are.
func bindTracepoint(event *schema.Event, p *Probe) (err error) {
	if len(p.Spec.Fields) == 0 {
		p.Spec.Fields = schema.TracepointFields(event.Format)
		p.Info.Labels = p.Spec.Fields
	}
	if event.Slots[0], err = schema.TracepointSlot(p.Spec.Key, event.Format, p.Spec.Fields); err != nil {
		return &refusal{probes: []*Probe{p}, cause: err}
	}
	return nil
}
