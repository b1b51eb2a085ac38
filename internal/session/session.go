// Package session is one run of probesh: its probes, the processes that it
// traces, and the rule that a launch comes after arming. It does its privileged
// work through a keeper, which it starts on first need.
package session

import (
	"errors"
	"slices"
	"sync"
	"time"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// Options are a session's surroundings.
type Options struct {
	Console *console.Console
	Library *symbols.Library
	// Interactive keeps launched programs away from the terminal's input.
	Interactive bool
}

// Session is safe for concurrent use, and may be closed in the middle of a wait.
type Session struct {
	Options

	mu     sync.Mutex
	closed bool
	limits Limits

	keeper *client.Client
	// kernel describes the keeper's session; it is nil until that has begun.
	kernel    *wire.Session
	collector *collect.Collector
	keptAs    string
	bufferKB  int // as last set

	probes  []*Probe // the armed ones, in the order of arming
	byName  map[string]*Probe
	byKey   map[schema.Key]*Probe // also those that the next read will still report
	batches []*batch
	// waiting are armed probes that will go to the kernel together; see canWait.
	waiting []*Probe
	files   []*file
	next    counters

	processes []*Process
	// following says that the kernel has been told of a process to trace.
	following bool
	evidence
	// voided is the trace of the last read, if a silent control made that an error.
	voided *trace.Trace
}

// counters hold the last number given out of each kind.
type counters struct {
	Key   schema.Key
	Event wire.EventID
	File  wire.FileID
}

// New returns a session that has touched nothing yet.
func New(options Options) *Session {
	s := &Session{Options: options, byName: map[string]*Probe{}, byKey: map[schema.Key]*Probe{}}
	s.placements = map[placeKey]wire.Placement{}
	s.limits.MemoryBytes = defaultMemory()
	s.collector = collect.New(stacks.New(options.Library), s.limits.MemoryBytes, s.warnFull)
	return s
}

var errClosed = errors.New("the session has ended")

// do runs one operation. If the keeper dies under it, what it left is rescued.
func (s *Session) do(operation func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	var err error
	if s.keeper != nil {
		err = s.keeper.Err()
	}
	if err == nil {
		err = operation()
	}
	if errors.Is(err, client.ErrGone) {
		return s.rescue(err)
	}
	return err
}

// Close stops the launched programs that no scope owns, and removes the probes
// unless they are kept. It returns once they are gone.
func (s *Session) Close() error {
	// An operation can be stuck writing a warning to a pipe that nobody reads.
	// The keeper then cleans up as we exit.
	const patience = 10 * time.Second
	for began := time.Now(); !s.mu.TryLock(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			return nil
		}
	}
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	stopped := s.stopLaunched()
	var err error
	if s.keptAs != "" {
		err = s.saveNotes()
	}
	if closeErr := s.closeKeeper(); errors.Is(closeErr, client.ErrGone) {
		err = errors.Join(err, s.rescue(closeErr))
	}
	return errors.Join(err, <-stopped)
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
	s.mu.Lock()
	defer s.mu.Unlock()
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
}

// Status describes the session as it is now.
func (s *Session) Status() (status Status, err error) {
	err = s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		status = Status{Probes: slices.Clone(s.probes), Processes: slices.Clone(s.processes), Kept: s.keptAs}
		status.Unread, _ = s.collector.Progress()
		for _, p := range s.probes {
			status.Calls = append(status.Calls, s.collector.Calls(p.Spec.Key))
		}
		return nil
	})
	return status, err
}
