package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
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
	return nil, fmt.Errorf("this kernel has no tracepoint %s; "+
		`names are "group:event", and tracepoints() lists them`, text)
}

// Tracepoints lists the kernel's tracepoints, as "group:event".
func (s *Session) Tracepoints(ctx context.Context) ([]string, error) {
	reply, err := s.ask(ctx, wire.Request{Tracepoints: &wire.None{}})
	return reply.Tracepoints, err
}
