// Package switches is the source of context switches. A setting asks for it, and it has no probes.
package switches

import (
	"context"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/switches"
)

// Source implements engine.Source.
type Source struct {
	recorder  *recorder.Recorder
	recording bool
}

// New returns a source that records nothing yet.
func New(r *recorder.Recorder) *Source {
	r.With(func(in *collect.Intake) {
		q := &queue{}
		in.SetReader(switches.Name, q)
		in.AddQueue(q)
	})
	return &Source{recorder: r}
}

// Configure implements engine.Source.
func (s *Source) Configure(ctx context.Context, settings engine.Settings) error {
	if settings.Scheduling == s.recording {
		return nil
	}
	err := s.recorder.Set(ctx, switches.Record.Request(settings.Scheduling))
	if err == nil {
		s.recording = settings.Scheduling
	}
	return err
}

// Takes implements engine.Source.
func (*Source) Takes(*engine.Probe, engine.Choice) (bool, error) { return false, nil }

// Arm implements engine.Source.
func (*Source) Arm(context.Context, []*engine.Probe, bool) ([]engine.Refusal, error) { return nil, nil }

// Disarm implements engine.Source.
func (*Source) Disarm(context.Context, []*engine.Probe) error { return nil }

// Forget implements engine.Source.
func (*Source) Forget() {}
