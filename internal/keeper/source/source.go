// Package source says what the keeper asks of a source of events, and what it lends one.
package source

import (
	"probesh/internal/keeper/bpf"
	"probesh/internal/keeper/drain"
	"probesh/internal/keeper/pinned"
	"probesh/internal/keeper/sessions"
	"probesh/internal/keeper/wire"
)

// Source is the keeper's half of a source of events. The keeper opens it at the first request
// that bears its name, and calls one method at a time.
type Source interface {
	// Serve adds the keeper's side of the source's methods.
	Serve(wire.Handlers)
	// Close removes all that it has made in the kernel. The drainer has stopped by then.
	Close() error
}

// Follower is a Source that picks out the traced processes by itself, without Host.Tracer.
type Follower interface {
	// Follow traces a process, and returns a time before which nothing of it was recorded.
	Follow(wire.Process) (since int64, err error)
}

// Prober is a Source that has breakpoints in pinned files.
type Prober interface {
	// ListBreakpoints adds them to those of the other sources.
	ListBreakpoints(pinned.Breakpoints)
}

// Host is what the sources of a session share.
type Host struct {
	ID      sessions.ID
	Drainer *drain.Drainer
	Files   pinned.Files
	// Tracer returns the session's BPF maps, which know the traced processes. It needs no uprobe_multi.
	Tracer func() (*bpf.Tracer, error)
	// Kept says that the session is to outlive the keeper.
	Kept bool
}
