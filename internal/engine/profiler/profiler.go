// Package profiler is the shell's half of the source that says where threads' time goes. It
// turns the keeper's records into a trace.Profile.
//
// The records tell of every thread of the machine. The window keeps all the time of the traced
// threads. Of any other, a bystander, there is only a short history, and the window gets a
// part of that when the bystander turns out to have held a traced thread up.
package profiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/profiler/record"
	"probesh/internal/probe/plan"
	"probesh/internal/ui/console"
)

// DefaultHz is a prime, so that the samples do not keep step with a program's timers.
const DefaultHz = 997

// Subject is the profiler as something to arm.
type Subject struct {
	Hz int
	// Debug is a debug file, a package or a folder of those, for the files that stacks pass through.
	Debug string
	// Within, if set, are the probes whose calls it is to explain. It then keeps no more than that takes.
	Within []*engine.Probe
	// IsForCalls says that it is to explain calls: those of Within, or else of any probe.
	IsForCalls bool
}

// Names implements engine.Subject.
func (*Subject) Names() []string { return []string{"profiler"} }

// Literal implements engine.Subject.
func (*Subject) Literal() string { return "profiler()" }

// Prepare implements engine.Subject. The probe has no events, so no trace lists it.
func (s *Subject) Prepare(p *engine.Probe, options plan.Options) error {
	if options.Return || options.Stack || len(options.Args) > 0 || p.Info.CountOnly || p.Info.Control {
		return errors.New("the profiler has no events of its own; arm it with only within=, everywhere= or late=")
	}
	for _, probe := range s.Within {
		if !probe.Info.Returns {
			return fmt.Errorf("within=: %s has no spans to explain; arm it with ret=True", probe.Info.Name)
		}
	}
	p.Subject, p.Info.Function, p.Info.Unlisted, p.TakesStacks = s, s.Literal(), true, true
	return nil
}

// Source implements engine.Source. Settings.Scheduling has it record without stacks, and with no probe.
type Source struct {
	recorder *recorder.Recorder
	console  *console.Console
	tracker  *tracker
	settings engine.Settings
	armed    *engine.Probe
}

// New returns a source that records nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Source {
	s := &Source{recorder: r, console: out, tracker: newTracker(out)}
	r.With(func(in *collect.Intake) {
		in.SetReader(record.Source, s.tracker)
		in.AddQueue(s.tracker)
	})
	return s
}

// Takes implements engine.Source.
func (*Source) Takes(p *engine.Probe, _ engine.Choice) (bool, error) {
	_, isProfiler := p.Subject.(*Subject)
	return isProfiler, nil
}

// Arm implements engine.Source.
func (s *Source) Arm(ctx context.Context, probes []*engine.Probe, _ bool) ([]engine.Refusal, error) {
	if s.armed != nil || len(probes) > 1 {
		return nil, errors.New("there can be only one profiler; disarm() the other first")
	}
	// A bystander's stacks need its mappings, and its name is needed in any case.
	if err := s.recorder.SurveyEveryone(ctx); err != nil {
		return nil, err
	}
	abilities, err := record.Configure.Call(ctx, s.recorder, wishFor(probes[0], s.settings))
	if err != nil {
		return nil, err
	}
	s.armed = probes[0]
	s.recorder.AddDebugPlace(s.armed.Subject.(*Subject).Debug)
	s.recorder.With(func(in *collect.Intake) { s.tracker.keepFor(in, s.armed, abilities.Period) })
	s.warnOf(abilities)
	return nil, nil
}

func wishFor(armed *engine.Probe, settings engine.Settings) record.Settings {
	wish := record.Settings{Switches: true, BufferKB: settings.BufferKB}
	switch {
	case armed != nil:
		wish.Hz, wish.StackKB = cmp.Or(armed.Subject.(*Subject).Hz, DefaultHz), settings.Limits().StackKB
		wish.Everywhere = armed.Everywhere()
	case !settings.Scheduling:
		return record.Settings{}
	}
	return wish
}

func (s *Source) warnOf(abilities record.Abilities) {
	if why := abilities.NoWakes; why != "" {
		s.console.Warn("no_wakes", "no wait has a culprit, and the wait for a CPU after a wake counts as blocked, "+
			"since the scheduler's tracepoints cannot be had: %s", why)
	}
	if why := abilities.NoKernelNames; why != "" {
		s.console.Warn("no_kernel_names", "system calls, page faults and the kinds of wait cannot be told apart: %s", why)
	}
}

// Disarm implements engine.Source.
func (s *Source) Disarm(ctx context.Context, _ []*engine.Probe) error {
	err := record.Configure.Send(ctx, s.recorder, wishFor(nil, s.settings))
	if err == nil {
		err = s.recorder.Flush(ctx)
	}
	s.armed = nil
	s.recorder.With(func(in *collect.Intake) { s.tracker.keepFor(in, nil, 0) })
	return err
}

// Configure implements engine.Source. The profiler keeps the settings that it was armed with.
func (s *Source) Configure(ctx context.Context, settings engine.Settings) error {
	if wish := wishFor(nil, settings); s.armed == nil && wish != wishFor(nil, s.settings) {
		if err := s.recorder.Set(ctx, record.Configure.Request(wish)); err != nil {
			return err
		}
	}
	s.settings = settings
	return nil
}

// CPUTime returns how long the traced threads have run while it recorded.
func (s *Source) CPUTime() (ran int64) {
	s.recorder.With(func(*collect.Intake) { ran = s.tracker.ran })
	return ran
}

// Forget implements engine.Source.
func (s *Source) Forget() {
	s.armed = nil
	s.recorder.With(func(in *collect.Intake) {
		s.tracker.keepFor(in, nil, 0)
		s.tracker.restart(in)
	})
}

// followsGoroutines reports whether any of the probes' calls may move from thread to thread.
func followsGoroutines(probes []*engine.Probe) bool {
	return slices.ContainsFunc(probes, func(p *engine.Probe) bool { return p.Plan != nil && p.Plan.Finish.Goroutines })
}
