// Package engine says what it takes to put probes into a kernel and get events back.
//
// A session drives an Engine. Package router is the one that there is, and gives each probe to
// a Source. All sources share a recorder.Recorder: they talk to their halves in the keeper
// through it, and feed its collector, which puts their events into one time order.
package engine

import (
	"context"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/trace"
)

// Engine is all that a session asks of the traced kernel. Apart from Call, it is not safe for
// concurrent use.
type Engine interface {
	Connection
	Arming
	Following
	Reading
	Keeping
	Budgeting
}

// Connection is the way to the keeper, which starts on first need.
type Connection interface {
	wire.Caller
	// Connect starts the keeper, unless it runs. That may ask the user for a password.
	Connect(ctx context.Context) error
	// Greeting describes the keeper and its machine. It is zero before Connect.
	Greeting() *wire.Greeting
	// Now is the traced machine's clock, as of the keeper's latest reply.
	Now() int64
	// SessionID names the keeper's session. It is empty until that has begun.
	SessionID() string
	// Gone is closed once the keeper has ended, and Err then says how. Gone is nil if there is none.
	Gone() <-chan struct{}
	Err() error
	// Close ends the keeper, which removes its session unless that is kept.
	Close() error
}

// Arming is how probes come and go.
type Arming interface {
	// Configure changes the settings, or none of them.
	Configure(ctx context.Context, settings Settings) error
	// Choose says what records probes in programs' code, and what that can do. It may start the keeper.
	Choose(ctx context.Context) (Choice, error)
	// InUse is the zero Choice until the keeper runs, and never starts that.
	InUse() Choice
	// Arm gives each probe a Key, and records it from now on. It returns those that were refused.
	// After an error, or any refusal without partial, none of them is armed.
	Arm(ctx context.Context, probes []*Probe, partial bool) ([]Refusal, error)
	// Disarm takes probes out of the kernel, by the next Commit at the latest.
	Disarm(ctx context.Context, probes []*Probe) error
	Committer
	// RemoveProbe leaves a disarmed probe out of later windows. Unless listed, it is not
	// among this window's names either, if it is silent.
	RemoveProbe(key calls.Key, listed bool)
	// Counts reads the kernel's own count of each armed probe.
	Counts(ctx context.Context) (map[calls.Key]Count, error)
	// Prove tries what records probes on probesh's own code.
	Prove(ctx context.Context) error
}

// Following is how processes come to be traced, and what is known of them.
type Following interface {
	// FollowGate traces a launch that waits at its gate, from its next exec on. FollowRunning traces
	// a process with its threads and descendants. With opensWindow, the window starts there.
	FollowGate(ctx context.Context, pid int32, endsWithShell, opensWindow bool) error
	FollowRunning(ctx context.Context, pid int32, opensWindow bool) error
	// HasFollowed says whether any process has been traced, and PollTraced whether one may be alive.
	HasFollowed() bool
	PollTraced(ctx context.Context) (bool, error)
	// PollFamilies lists the living traced processes, under the launched or attached one of each.
	PollFamilies(ctx context.Context) (map[int32][]int32, error)
	// KeepMembers returns what lists every process that a launch has had, from now on.
	KeepMembers(launch int32) func() []int32
	// Living describes the processes that are known to live, and opens the files that their stacks will need.
	Living() census.Snapshot
	// WhyNoCensus says why nothing is known of processes, if nothing is.
	WhyNoCensus() string
	// Recheck notes in each probe's File what has become of it on disk.
	Recheck(ctx context.Context) error
	// NewInspector returns the means to look into living processes.
	NewInspector(ctx context.Context) *recorder.Inspector
}

// Reading is how events come back, a window at a time.
type Reading interface {
	// Flush brings the window up to the present.
	Flush(ctx context.Context) error
	// Progress returns the window's events and losses so far, and Calls a probe's calls since it was armed.
	Progress() (events int, lost uint64)
	Calls(key calls.Key) int
	// WantedPoints returns, each only once, the return addresses at which probes need sites.
	WantedPoints() []collect.WantedPoint
	// FlushAndMeasure is Flush, and brings CPUTime up to date, as CloseWindow does too.
	FlushAndMeasure(ctx context.Context) error
	CPUTime() wire.CPUTime
	// CloseWindow ends the window now, and opens the next.
	CloseWindow(ctx context.Context) (collect.ClosedWindow, error)
	// WarnOf tells the user what a window lacks.
	WarnOf(closed *collect.ClosedWindow)
	// NewRun forgets the processes that had ended by a time, and starts each Count.Reached afresh.
	NewRun(ctx context.Context, since int64) error
	// SetLimit changes how many bytes of events a window may hold.
	SetLimit(limit int64)
	// UseOneCPU has the shell and the keeper each run on one CPU at a time, or on all again.
	UseOneCPU(ctx context.Context, on bool) error
	// Draining says whether events may have left the kernel.
	Draining() bool
}

// Keeping is how probes outlive their keeper.
type Keeping interface {
	// Keep leaves all that is armed, now or later, in the kernel under a name.
	// An empty name undoes that. Calling it again brings the notes up to date.
	Keep(ctx context.Context, name string) error
	// Resume takes over a kept session, for a keeper that has none.
	// Its events wait for the next Flush. prepare is given each probe before it is used.
	Resume(ctx context.Context, kept wire.SessionStatus, prepare func(*Probe)) (Resumed, error)
	// Salvage follows the death of the keeper of a session. It collects the events
	// that are still in the kernel, removes the probes unless they are kept, and
	// forgets them in any case.
	Salvage(ctx context.Context, id string) error
}

// Budgeting is how the probes that the user has not named keep within Settings.Budget.
type Budgeting interface {
	// Spending says what a probe has cost, and MarkDropped that it was disarmed for that.
	Spending(key calls.Key) collect.Spending
	MarkDropped(key calls.Key, during trace.Interval)
	// HasOwnProbes says whether the engine has probes of its own, be they armed at present or not.
	HasOwnProbes() bool
	// KeepBudget disarms them or arms them again, by what they have cost. It wants calling several
	// times a second. hitCost returns the time that one hit takes, and may be slow at first.
	KeepBudget(ctx context.Context, hitCost func() int64) error
}

// Resumed is a kept session that was taken over.
type Resumed struct {
	Probes   []*Probe
	Settings Settings
	// Since is when it was last read, and so where its next trace begins.
	Since int64
}
