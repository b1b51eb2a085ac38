package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
)

// keepable is the source whose probes can outlive the keeper.
type keepable interface {
	engine.Source
	engine.Keeping
}

func (r *Router) keepable() keepable { return sourcesThatAre[keepable](r)[0] }

// Keep implements engine.Keeping. The probes of the other sources first move to the keepable one.
func (r *Router) Keep(ctx context.Context, name string) error {
	if err := r.Disarm(ctx, r.extensions(func(*engine.Probe) bool { return true })); err != nil {
		return err
	}
	if err := r.leaveGoroutines(ctx); err != nil { // only a running shell can follow them
		return err
	}
	return errors.Join(r.keep(ctx, name), r.followGoroutines(ctx))
}

func (r *Router) keep(ctx context.Context, name string) error {
	to := r.keepable()
	moving := slices.DeleteFunc(r.armed(), func(p *engine.Probe) bool { return r.routes[p.Key].source == to })
	for _, p := range moving {
		takes, err := to.Takes(p, keptChoice)
		if err == nil && !takes {
			err = errors.New("it needs a running probesh; disarm() it first")
		}
		if err != nil {
			return fmt.Errorf("cannot keep %s: %w", p.Info.Name, err)
		}
	}
	if err := r.move(ctx, moving, to); err != nil {
		return err
	}
	err := to.Keep(ctx, name)
	if err == nil {
		r.keptAs = name
	}
	return err
}

// move gives all of some probes to another source, or none. No hit is missed or counted twice.
func (r *Router) move(ctx context.Context, probes []*engine.Probe, to engine.Source) error {
	if len(probes) == 0 {
		return nil
	}
	for _, source := range sourcesThatAre[engine.Summarizer](r) {
		if err := source.RecordAll(ctx); err != nil {
			return err
		}
	}
	counts, err := r.Counts(ctx)
	if err != nil {
		return err
	}
	keys := make([]calls.Key, len(probes))
	for i, p := range probes {
		keys[i] = p.Key
	}
	r.With(func(in *collect.Intake) { in.SetMoving(keys, true) })
	defer r.With(func(in *collect.Intake) { in.SetMoving(keys, false) })
	from, before := r.bySource(probes), maps.Clone(r.routes)
	if err := r.armAll(ctx, probes, to); err != nil {
		if moved := r.bySource(probes)[to]; len(moved) > 0 {
			err = errors.Join(err, to.Disarm(ctx, moved))
		}
		r.routes = before
		return err
	}
	for _, key := range keys {
		r.routes[key].earlierHits = counts[key].Hits
	}
	for source, share := range from {
		err = errors.Join(err, source.Disarm(ctx, share))
	}
	return err
}

// armAll gives a source probes of either audience.
func (r *Router) armAll(ctx context.Context, probes []*engine.Probe, source engine.Source) error {
	for _, audience := range []wire.Audience{wire.Everyone, wire.Traced} {
		share := slices.DeleteFunc(slices.Clone(probes), func(p *engine.Probe) bool { return p.Audience != audience })
		if len(share) == 0 {
			continue
		}
		refusals, err := r.armOn(ctx, source, share, false)
		if err != nil {
			return err
		}
		if len(refusals) > 0 {
			return fmt.Errorf("cannot keep %s, since %s: %w", refusals[0].Probe.Info.Name, whyKept, refusals[0].Cause)
		}
	}
	return nil
}

// Resume implements engine.Keeping.
func (r *Router) Resume(ctx context.Context, kept wire.SessionStatus, prepare func(*engine.Probe)) (
	engine.Resumed, error,
) {
	source := r.keepable()
	resumed, err := source.Resume(ctx, kept, prepare)
	if err != nil {
		return resumed, err
	}
	for _, p := range resumed.Probes {
		r.routes[p.Key], r.lastKey = &route{probe: p, source: source}, max(r.lastKey, p.Key)
	}
	r.collect(resumed.Probes)
	r.Restart(resumed.Since)
	r.keptAs, r.informed[source], r.settings = kept.Kept, kept.ID, resumed.Settings
	return resumed, r.apply(ctx, r.settings)
}

// Salvage implements engine.Keeping.
func (r *Router) Salvage(ctx context.Context, id string) error {
	err := r.keepable().Salvage(ctx, id)
	for _, source := range r.sources {
		source.Forget()
	}
	r.keptAs = ""
	clear(r.routes)
	r.forgetGoroutines()
	r.schedulers.isWanted = false
	return err
}
