// Package fakesource is a source of events that needs no kernel, and an engine and a session
// that stand on such sources.
package fakesource

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/router"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
	"probesh/internal/session"
	"probesh/internal/testrig"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// Source takes the tracepoints of one group, and refuses those whose names begin with "bad".
type Source struct {
	// Group is empty for a source that takes every tracepoint.
	Group string
	// Armed has its probes, and Hits is the count that it gives for each.
	Armed    map[calls.Key]bool
	Hits     uint64
	Settings engine.Settings
	// ConfigureErr is its answer to any settings but the zero ones.
	ConfigureErr error

	recorder *recorder.Recorder
	keepable bool
}

// Takes implements engine.Source.
func (s *Source) Takes(p *engine.Probe, _ engine.Choice) (bool, error) {
	return tracepoint.Of(p) != nil && strings.HasPrefix(tracepoint.Of(p).Group, s.Group), nil
}

// Arm implements engine.Source.
func (s *Source) Arm(ctx context.Context, probes []*engine.Probe, partial bool) (refused []engine.Refusal, _ error) {
	accepted := map[calls.Key]bool{}
	for _, p := range probes {
		if strings.HasPrefix(tracepoint.Of(p).Name, "bad") {
			refused = append(refused, engine.Refusal{Probe: p, Cause: errors.New("it is bad")})
		} else {
			accepted[p.Key] = true
		}
	}
	if partial || len(refused) == 0 {
		maps.Copy(s.Armed, accepted)
	}
	return refused, wire.Flush.Send(ctx, s.recorder, wire.None{})
}

// Disarm implements engine.Source.
func (s *Source) Disarm(_ context.Context, probes []*engine.Probe) error {
	for _, p := range probes {
		delete(s.Armed, p.Key)
	}
	return nil
}

// Configure implements engine.Source.
func (s *Source) Configure(_ context.Context, settings engine.Settings) error {
	if s.ConfigureErr != nil && settings != (engine.Settings{}) {
		return s.ConfigureErr
	}
	s.Settings = settings
	return nil
}

// Forget implements engine.Source.
func (s *Source) Forget() { clear(s.Armed) }

// Counts implements engine.Counter.
func (s *Source) Counts(context.Context, bool) (map[calls.Key]engine.Count, error) {
	counts := map[calls.Key]engine.Count{}
	for key := range s.Armed {
		counts[key] = engine.Count{Hits: s.Hits}
	}
	return counts, nil
}

// Hit records one event of a probe.
func (s *Source) Hit(p *engine.Probe) {
	site := &collect.Site{Probe: p.Key, Rule: calls.Rule{Role: probe.Hit}, Keepable: s.keepable}
	s.recorder.With(func(in *collect.Intake) {
		in.Take(&collect.Hit{Site: site, Thread: in.Thread(20, nil), Time: s.recorder.Now(), Values: []trace.Value{{}}})
	})
}

// Keepable is a Source that can be kept.
type Keepable struct {
	Source
	// KeptAs and Salvaged are what Keep and Salvage were last given.
	KeptAs, Salvaged string
}

// Keep implements engine.Keeping.
func (k *Keepable) Keep(_ context.Context, name string) error {
	k.KeptAs = name
	return nil
}

// Resume implements engine.Keeping.
func (*Keepable) Resume(context.Context, wire.SessionStatus, func(*engine.Probe)) (engine.Resumed, error) {
	return engine.Resumed{}, errors.ErrUnsupported
}

// Salvage implements engine.Keeping.
func (k *Keepable) Salvage(_ context.Context, id string) error {
	k.Salvaged = id
	return nil
}

// Stage is a session in which nothing is real but the decisions.
type Stage struct {
	Session *session.Session
	Router  *router.Router
	Machine *Machine
	// First takes the tracepoints of the group "first", and Rest takes all others.
	First *Source
	Rest  *Keepable
	// Output is the path of the file that has all that the session has said.
	Output string
}

// NewStage returns a stage whose session ends with the test.
func NewStage(t *testing.T) *Stage {
	s := &Stage{Machine: NewMachine(), Output: filepath.Join(t.TempDir(), "output")}
	file, err := os.Create(s.Output)
	testrig.Must(t, err)
	out, library := console.New(file, file), symbols.NewLibrary(symbols.Options{})
	s.Router = router.NewWith(s.Machine, library, out, func(r *recorder.Recorder, _ *console.Console) []engine.Source {
		s.First = &Source{Group: "first", Armed: map[calls.Key]bool{}, recorder: r}
		s.Rest = &Keepable{Source: Source{Armed: map[calls.Key]bool{}, recorder: r, keepable: true}}
		return []engine.Source{s.First, s.Rest}
	})
	s.Session = session.New(s.Router, session.Options{Console: out, Target: s.Machine, Library: library})
	t.Cleanup(func() { testrig.Must(t, errors.Join(s.Session.Close(), file.Close())) })
	return s
}

// Tracepoint makes a subject of "group:name".
func Tracepoint(text string) *tracepoint.Subject {
	group, name, _ := strings.Cut(text, ":")
	format := tracefs.Format{Fields: []tracefs.Field{{Name: "n", Size: 4}}}
	return &tracepoint.Subject{Event: tracefs.Event{Group: group, Name: name}, Format: format}
}

// Arm arms tracepoints through the session.
func (s *Stage) Arm(options session.ArmOptions, names ...string) ([]*session.Probe, error) {
	var subjects []session.Subject
	for _, name := range names {
		subjects = append(subjects, session.Subject{Other: Tracepoint(name)})
	}
	return s.Session.Arm(context.Background(), subjects, options)
}
