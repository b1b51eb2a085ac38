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
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/target"
)

// Inventory is safe for concurrent use.
type Inventory struct {
	keeper wire.Caller
	notes  target.Notes
}

// New returns an Inventory that asks a keeper.
func New(keeper wire.Caller, notes target.Notes) Inventory { return Inventory{keeper, notes} }

// Tracepoints lists the kernel's tracepoints, as "group:event".
func (i Inventory) Tracepoints(ctx context.Context) ([]string, error) {
	return wire.Tracepoints.Call(ctx, i.keeper, wire.None{})
}

// Tracepoint finds one of them by its name.
func (i Inventory) Tracepoint(ctx context.Context, text string) (*tracepoint.Subject, error) {
	group, name, _ := strings.Cut(strings.Replace(text, "/", ":", 1), ":")
	event := tracefs.Event{Group: group, Name: name}
	format, err := wire.Format.Call(ctx, i.keeper, event)
	if len(format.Fields) > 0 || err != nil {
		return &tracepoint.Subject{Event: event, Format: format}, err
	}
	all, err := i.Tracepoints(ctx)
	if err != nil {
		return nil, err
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
	return wire.Sessions.Call(ctx, i.keeper, wire.None{})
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
	if err := wire.Discard.Send(ctx, i.keeper, id); err != nil {
		return err
	}
	return errors.Join(i.notes.RemoveNotes(ctx, id), i.notes.RemoveNotes(ctx, UnreadID(id)))
}
