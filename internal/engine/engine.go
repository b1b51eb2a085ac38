// Package engine says what it takes to put plans into a kernel and get events back.
//
// An engine is built on a recorder.Recorder, which all engines share. It talks to
// its own half of the keeper through that, and feeds the recorder's collector, which
// gives the events of all engines in one time order, with their losses.
package engine

import (
	"context"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Engine records probes, and can keep them. It is not safe for concurrent use.
type Engine interface {
	Recording
	Keeping
}

// Router is an Engine that gives each probe to one of several.
type Router interface {
	Engine
	// Choose says which records probes in programs' code. It may start the keeper.
	Choose(ctx context.Context) (Choice, error)
	// Prove tries that engine on probesh's own code. Its error names the other.
	Prove(ctx context.Context) error
}

// Recording is what every engine does.
type Recording interface {
	// Arm gives probes to the kernel, and returns those that it refused. While nothing
	// could hit them, it may have them checked now and hold them back until Commit.
	// After an error, or any refusal without partial, none of them is armed.
	Arm(ctx context.Context, probes []*Probe, partial bool) ([]Refusal, error)
	// Disarm removes probes, once their events have reached the collector. Their
	// breakpoints may stay until Commit. It passes over those that it does not have.
	Disarm(ctx context.Context, probes []*Probe) error
	// Commit finishes what Arm and Disarm put off. Refused probes are disarmed.
	Commit(ctx context.Context) ([]Refusal, error)
	// Follow adds a process to those that are traced, and returns the time from which it is.
	Follow(ctx context.Context, process wire.Follow) (int64, error)
	// Counts reads the kernel's own count of each armed probe. With reset, Reached
	// then starts afresh.
	Counts(ctx context.Context, reset bool) (map[calls.Key]Count, error)
	// Configure changes the settings, or none of them.
	Configure(ctx context.Context, settings Settings) error
}

// Keeping is how an engine's probes outlive their keeper.
type Keeping interface {
	// Keep leaves all that is armed, now or later, in the kernel under a name.
	// An empty name undoes that. Calling it again brings the notes up to date.
	Keep(ctx context.Context, name string) error
	// Resume takes over a kept session, for a recorder that has none.
	// Its events wait for the recorder's next Flush.
	Resume(ctx context.Context, kept wire.SessionStatus) (Resumed, error)
	// Salvage follows the death of the keeper of a session. It collects the events
	// that are still in the kernel, removes the probes unless they are kept, and
	// forgets them in any case.
	Salvage(ctx context.Context, id string) error
}

// Probe is a plan or a tracepoint, with all that an engine needs to arm it.
type Probe struct {
	Key calls.Key
	// Info describes its events. An engine fills in a tracepoint's labels.
	Info     trace.Probe
	Audience wire.Audience
	Filter   probe.Filter

	// A probe in a program's code has a Plan and a File.
	Plan *probe.Plan
	File *recorder.File
	// Any other has a Tracepoint, and the Fields to record; none stands for all.
	Tracepoint *tracefs.Event
	Fields     []string

	// ArmedAt and DisarmedAt bound its time in the kernel. The engine sets them.
	ArmedAt, DisarmedAt int64
}

// Count is the kernel's account of one probe.
type Count struct {
	// Hits counts its calls by any process, before any filter. It never goes down.
	Hits uint64
	// Reached says whether its audience hit it, even if the filter dropped the record.
	// It is nil if the engine cannot tell.
	Reached *bool
}

// Resumed is a kept session that was taken over.
type Resumed struct {
	Probes   []*Probe
	Settings Settings
	// Since is when it was last read, and so where its next trace begins.
	Since int64
}
