package tracepoint

import (
	"context"

	"probesh/internal/engine"
	"probesh/internal/engine/bpf"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
)

// Source implements engine.Source. It makes a plan of each tracepoint, and has the source of BPF
// programs arm that. So its records share a buffer, and an order, with those of the probes.
type Source struct {
	recorder *recorder.Recorder
	programs *bpf.Source
}

// New returns a source that has touched nothing yet.
func New(r *recorder.Recorder, programs *bpf.Source) *Source { return &Source{r, programs} }

// Takes implements engine.Source.
func (*Source) Takes(p *engine.Probe, chosen engine.Choice) (bool, error) {
	if Of(p) == nil || chosen.Name != engine.BPF || p.Filter.NeedsFtrace() {
		return false, nil
	}
	return newReading(Of(p), p.Filter).isPossible, nil
}

// Arm implements engine.Source.
func (s *Source) Arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	events := make([]bpf.KernelEvent, len(probes))
	for i, p := range probes {
		subject := Of(p)
		r := newReading(subject, p.Filter)
		events[i] = bpf.KernelEvent{Probe: p, Refine: r.joinLists, Recipe: recipe.Recipe{
			Tracepoint: &subject.Event, Values: r.values, Filter: r.filter, Everyone: p.Everywhere(),
		}}
		if subject.Stack {
			events[i].Stack = probe.WholeStack
		}
		if field := otherThreadFields[subject.String()]; field != "" && !events[i].Everyone && !subject.Stack {
			s.includeOtherThread(&events[i], r, field)
		}
	}
	return s.programs.ArmKernelEvents(ctx, events, partial)
}

// otherThreadFields names the field of each tracepoint at which one thread acts on another.
var otherThreadFields = map[string]string{
	"sched:sched_switch": "next_pid", "sched:sched_waking": "pid", "sched:sched_wakeup": "pid",
	"sched:sched_wakeup_new": "pid",
}

// includeOtherThread records a hit if either of its threads is traced, as ftrace does. A program
// cannot tell that of a thread that is not running, so it sends all hits, for the census to judge.
func (s *Source) includeOtherThread(event *bpf.KernelEvent, r *reading, name string) {
	if !s.recorder.Greeting().Has(wire.HostPIDs) || s.recorder.WhyNoCensus() != "" {
		return
	}
	field, _ := r.subject.Format.Field(name)
	other := r.add(field)
	event.Values, event.Everyone = r.values, true
	event.Refine = func(in *collect.Intake, hit *collect.Hit) bool {
		concernsTraced := hit.Thread.Image.Traced() || in.IsTraced(int32(hit.Values[other].Int()))
		return concernsTraced && r.joinLists(in, hit)
	}
}

// Disarm implements engine.Source.
func (s *Source) Disarm(ctx context.Context, probes []*engine.Probe) error {
	return s.programs.Disarm(ctx, probes)
}

// Configure implements engine.Source. The settings are the programs' to apply.
func (*Source) Configure(context.Context, engine.Settings) error { return nil }

// Forget implements engine.Source. The probes are the programs' to forget.
func (*Source) Forget() {}
