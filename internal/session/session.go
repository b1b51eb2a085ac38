// Package session is the policy of one run of probesh: the rule that a launch comes
// after arming, the names of probes, the windows that reads cut, and the verdicts on
// silent probes. An engine.Engine records the probes, and a target.Target is the
// machine on which that happens.
package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/binary/machine"
	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/session/inventory"
	"probesh/internal/session/overhead"
	"probesh/internal/target"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// Options are a session's surroundings.
type Options struct {
	Console *console.Console
	Target  target.Target
	// Library reads the Target's files.
	Library *symbols.Library
	// Interactive keeps launched programs away from the terminal's input.
	Interactive bool
}

// Session is safe for concurrent use, and may be closed in the middle of a wait.
type Session struct {
	Options
	Inventory inventory.Inventory

	lock lock
	// life ends with the session. Requests that change the kernel run under it, and not
	// under their caller's context: one that was given up would leave us in doubt.
	life context.Context
	end  context.CancelCauseFunc

	engine  engine.Engine
	limits  Limits
	keptAs  string
	carried carried

	probes   []*Probe // the armed ones, in the order of arming
	byName   map[string]*Probe
	byKey    map[calls.Key]*Probe // also those that the next read will still report
	hasArmed bool
	// costs is what probes cost on this machine, if measuring has been tried and has worked.
	costs                  *overhead.Table
	costsTried, costsFresh bool
	isWatchingBudget       bool

	purse  *purse // nil unless optional probes are being watched
	pricer *trace.Pricer
	// cpuTime and traps are as of the end of the last window.
	cpuTime wire.CPUTime
	traps   float64

	processes []*Process
	naming    []namingLaunch
	// readUntil is the end of the last read, or 0 if this run has had none.
	readUntil int64
	// lastCensus is what that read knew of processes.
	lastCensus census.Snapshot
	// voided is the trace of the last read, if a silent control made that an error.
	voided *trace.Trace
	// trapDoubt is set once a program of this run has died of SIGTRAP.
	trapDoubt string
	// lookSoon is nil until return points are being looked for; see watchReturns.
	lookSoon chan struct{}
	// warnedOf has what the user has last been told of each file that was replaced.
	warnedOf map[*recorder.File]note.Code
}

// lock is a mutex that can be waited for in a select.
type lock chan struct{}

// hold takes the lock, and returns the function that releases it.
func (l lock) hold() (release func()) {
	l <- struct{}{}
	return func() { <-l }
}

// New returns a session that has touched nothing yet.
func New(e engine.Engine, options Options) *Session {
	s := &Session{Options: options, engine: e, lock: make(lock, 1)}
	s.byName, s.byKey = map[string]*Probe{}, map[calls.Key]*Probe{}
	s.warnedOf = map[*recorder.File]note.Code{}
	s.pricer = &trace.Pricer{Price: s.price}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.limits.MemoryBytes = defaultMemory()
	s.engine.SetLimit(s.limits.MemoryBytes)
	s.Inventory = inventory.New(s.engine, options.Target)
	return s
}

var errClosed = errors.New("the session has ended")

// do runs one operation. If the keeper dies under it, what it left is rescued.
func (s *Session) do(operation func() error) error {
	defer s.lock.hold()()
	if s.life.Err() != nil {
		return errClosed
	}
	err := s.engine.Err()
	if err == nil {
		err = operation()
	}
	if !errors.Is(err, client.ErrGone) {
		return err
	}
	begun := s.engine.SessionID()
	_ = s.engine.Close()
	if begun == "" {
		return fmt.Errorf("%w; try again", err)
	}
	return fmt.Errorf("%w; %s; the events so far are kept, and read_trace() returns them", err, s.rescue(begun))
}

// rescue deals with a keeper that has died: a new one takes over its session,
// hands us the events that are still in the kernel, and removes the probes. The
// session is then as if all had been disarmed. It returns what to tell the user.
func (s *Session) rescue(id string) string {
	err := s.engine.Salvage(s.life, id)
	keptAs := s.keptAs
	s.keptAs = ""
	for _, p := range s.probes {
		p.state = orphaned
	}
	s.forgetDisarmed()
	switch {
	case machine.IsUnreachable(err):
		return "the device removes the probes that are not kept, and ends the launched programs, by itself"
	case err != nil:
		cause := strings.ReplaceAll(err.Error(), "\n", "; ")
		return fmt.Sprintf("its probes could not be removed (%s): run `probesh clean`", cause)
	case keptAs != "":
		return fmt.Sprintf("its probes are still kept, for resume(%q)", keptAs)
	}
	return "its probes have been removed"
}

// StartKeeper starts the keeper now, which may ask the user for a password.
func (s *Session) StartKeeper(ctx context.Context) error {
	return s.do(func() error { return s.engine.Connect(ctx) })
}

// Close stops the launched programs that no scope owns, and removes the probes
// unless they are kept. It returns once they are gone.
func (s *Session) Close() error {
	// An operation can be stuck writing a warning to a pipe that nobody reads.
	// The keeper then cleans up as we exit.
	const patience = 10 * time.Second
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-time.After(patience):
		s.end(errClosed)
	}
	if s.life.Err() != nil {
		return nil
	}
	defer s.end(errClosed)

	var families map[int32][]int32
	if len(s.processes) > 0 {
		families, _ = s.engine.PollFamilies(s.life) // without a keeper, what is known will do
	}
	// Until the keeper is told farewell, it ends them if we are killed.
	err := stopLaunched(s.processes, families)
	s.removeNameFiles()
	if s.keptAs != "" {
		err = errors.Join(err, s.leaveKept())
	}
	begun := s.engine.SessionID()
	if died := s.engine.Close(); died != nil && begun != "" {
		err = errors.Join(err, fmt.Errorf("%w; %s", died, s.rescue(begun)))
	}
	return err
}

// State is a session at a glance.
type State struct {
	// Armed counts the probes, and Running the launched or attached processes
	// that have not exited.
	Armed, Running int
	// Kept is the name that the session is kept under, if it is.
	Kept string
}

// State describes the session without asking the kernel.
func (s *Session) State() State {
	defer s.lock.hold()()
	state := State{Armed: len(s.probes), Kept: s.keptAs}
	for _, p := range s.processes {
		if p.Running() {
			state.Running++
		}
	}
	return state
}

// Status is a session in detail.
type Status struct {
	Probes []*Probe
	// Calls has the calls that each probe has recorded since it was armed.
	Calls     []int
	Processes []*Process
	// Unread counts the events that the next read will return.
	Unread int
	Kept   string
	// Engine is the zero Choice if nothing has needed one yet.
	Engine engine.Choice
}

// Status describes the session as it is now.
func (s *Session) Status() (status Status, err error) {
	err = s.do(func() error {
		if err := s.engine.Flush(s.life); err != nil {
			return err
		}
		status = Status{Probes: slices.Clone(s.probes), Processes: slices.Clone(s.processes), Kept: s.keptAs}
		status.Engine = s.engine.InUse()
		status.Unread, _ = s.engine.Progress()
		if s.carried.trace != nil {
			status.Unread += s.carried.trace.Len()
		}
		for _, p := range s.probes {
			status.Calls = append(status.Calls, s.engine.Calls(p.Key))
		}
		return nil
	})
	return status, err
}
