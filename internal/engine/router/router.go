// Package router is the engine: it gives each probe to the source that takes it, and keeps
// the collector, the pinned files and the traced processes in step with all sources.
package router

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/goroutines"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/stacks"
	"probesh/internal/probe"
	"probesh/internal/target"
	"probesh/internal/ui/console"
)

// Router implements engine.Engine.
type Router struct {
	*recorder.Recorder
	library  *symbols.Library
	console  *console.Console
	sources  []engine.Source
	settings engine.Settings
	keptAs   string

	routes  map[calls.Key]*route
	lastKey calls.Key
	// informed has the keeper's session in which each source has been told of the traced processes.
	informed   map[engine.Source]string
	schedulers schedulers
}

// route is an armed probe and its source.
type route struct {
	probe  *engine.Probe
	source engine.Source
	// earlierHits are those that it had under another source.
	earlierHits uint64
}

var _ engine.Engine = (*Router)(nil)

// New returns a router that has touched nothing yet. The library reads the machine's files.
func New(machine target.Target, library *symbols.Library, out *console.Console) *Router {
	return NewWith(machine, library, out, allSources)
}

// NewWith is New with other sources than probesh's own.
func NewWith(
	machine target.Target, library *symbols.Library, out *console.Console,
	sources func(*recorder.Recorder, *console.Console) []engine.Source,
) *Router {
	r := &Router{library: library, console: out, routes: map[calls.Key]*route{}, informed: map[engine.Source]string{}}
	r.Recorder = recorder.New(machine, collect.New(stacks.New(library), math.MaxInt64, r.warnFull))
	r.sources = sources(r.Recorder, out)
	r.schedulers = schedulers{tracker: goroutines.NewTracker(), plans: map[*recorder.File][]*probe.Plan{}}
	r.With(func(in *collect.Intake) { in.AddCloser(r.schedulers.tracker) })
	return r
}

// armed lists the armed probes, in the order of arming.
func (r *Router) armed() (probes []*engine.Probe) {
	for _, key := range slices.Sorted(maps.Keys(r.routes)) {
		probes = append(probes, r.routes[key].probe)
	}
	return probes
}

// sourcesThatAre lists the sources that have a capability.
func sourcesThatAre[C any](r *Router) (able []C) {
	for _, source := range r.sources {
		if capable, ok := source.(C); ok {
			able = append(able, capable)
		}
	}
	return able
}

// Commit implements engine.Arming.
func (r *Router) Commit(ctx context.Context) error {
	for _, source := range sourcesThatAre[engine.Committer](r) {
		if err := source.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Counts implements engine.Arming.
func (r *Router) Counts(ctx context.Context) (map[calls.Key]engine.Count, error) {
	return r.counts(ctx, false)
}

func (r *Router) counts(ctx context.Context, reset bool) (map[calls.Key]engine.Count, error) {
	all := make(map[calls.Key]engine.Count, len(r.routes))
	for _, source := range sourcesThatAre[engine.Counter](r) {
		counts, err := source.Counts(ctx, reset)
		if err != nil {
			return nil, err
		}
		for key, count := range counts {
			if route := r.routes[key]; route.probe.Extends == nil && route.probe.Tap == nil {
				count.Hits += route.earlierHits
				all[key] = count
			}
		}
	}
	return all, nil
}

// Prove implements engine.Arming.
func (r *Router) Prove(ctx context.Context) (err error) {
	for _, source := range sourcesThatAre[engine.Prover](r) {
		err = errors.Join(err, source.Prove(ctx))
	}
	return err
}
