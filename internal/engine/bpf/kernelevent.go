package bpf

import (
	"context"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// KernelEvent is a probe whose one site is on a tracepoint.
type KernelEvent struct {
	Probe *engine.Probe
	recipe.Recipe
	Refine Refine
}

// Refine may change a hit's values before the collector takes it, and says whether it should.
type Refine func(in *collect.Intake, hit *collect.Hit) bool

// ArmKernelEvents is Arm for tracepoints.
func (e *Source) ArmKernelEvents(ctx context.Context, events []KernelEvent, partial bool) ([]engine.Refusal, error) {
	probes := make([]*engine.Probe, len(events))
	for i, event := range events {
		probes[i], e.kernelEvents[event.Probe.Key] = event.Probe, event
	}
	return e.Arm(ctx, probes, partial)
}

// steps always records. Only the collector can leave out the hits of a launch at its gate.
func (k KernelEvent) steps() []step {
	s := step{Recipe: k.Recipe, site: &probe.Site{Role: probe.Hit}, refine: k.Refine}
	s.Counts = true
	s.meaning = collect.Site{Probe: k.Probe.Key, Rule: calls.Rule{Role: probe.Hit}}
	s.finish(k.Probe)
	return []step{s}
}
