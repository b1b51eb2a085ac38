// Package inventory lists what the traced kernel has apart from our own session: its
// tracepoints, and the sessions of any probesh.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

// Inventory is safe for concurrent use. A context ends only the wait for a password.
type Inventory struct{ recorder *recorder.Recorder }

// New returns an Inventory that asks a recorder's keeper.
func New(r *recorder.Recorder) Inventory { return Inventory{r} }

func (i Inventory) ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	if err := i.recorder.Connect(ctx); err != nil {
		return wire.Reply{}, err
	}
	return i.recorder.Ask(context.WithoutCancel(ctx), request)
}

// Tracepoints lists the kernel's tracepoints, as "group:event".
func (i Inventory) Tracepoints(ctx context.Context) ([]string, error) {
	reply, err := i.ask(ctx, wire.Request{Tracepoints: &wire.None{}})
	return reply.Tracepoints, err
}

// Tracepoint finds one of them by its name.
func (i Inventory) Tracepoint(ctx context.Context, text string) (*tracefs.Event, error) {
	all, err := i.Tracepoints(ctx)
	if err != nil {
		return nil, err
	}
	if full := strings.Replace(text, "/", ":", 1); slices.Contains(all, full) {
		group, name, _ := strings.Cut(full, ":")
		return &tracefs.Event{Group: group, Name: name}, nil
	}
	if near := suggest.Nearest(text, slices.Values(all), 3); len(near) > 0 {
		return nil, fmt.Errorf("this kernel has no tracepoint %s; did you mean %s?", text, strings.Join(near, " or "))
	}
	return nil, fmt.Errorf("this kernel has no tracepoint %s; "+
		`names are "group:event", and tracepoints() lists them`, text)
}

// Sessions are the sessions in a kernel.
type Sessions []wire.SessionStatus

// Sessions lists the sessions that any probesh has in the kernel.
func (i Inventory) Sessions(ctx context.Context) (Sessions, error) {
	reply, err := i.ask(ctx, wire.Request{Sessions: &wire.None{}})
	return reply.Sessions, err
}

// KeptAs finds the session that is kept under a name.
func (all Sessions) KeptAs(name string) (wire.SessionStatus, bool) {
	for _, status := range all {
		if status.Kept == name {
			return status, true
		}
	}
	return wire.SessionStatus{}, false
}

// KeptNames lists the names of those that are kept.
func (all Sessions) KeptNames() (names []string) {
	for _, status := range all {
		if status.Kept != "" {
			names = append(names, status.Kept)
		}
	}
	return names
}

// UnreadID is the id of the notes that hold a kept session's unread events.
func UnreadID(session string) string { return session + ".unread" }

// Discard removes a session that no probesh is using, kept or not.
func (i Inventory) Discard(ctx context.Context, id string) error {
	if _, err := i.ask(ctx, wire.Request{Discard: id}); err != nil {
		return err
	}
	notes := i.recorder.Target
	return errors.Join(notes.RemoveNotes(ctx, id), notes.RemoveNotes(ctx, UnreadID(id)))
}
