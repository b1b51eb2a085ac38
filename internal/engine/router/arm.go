package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/binary/elffile"
	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/client"
)

// Arm implements engine.Arming.
func (r *Router) Arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	for _, p := range probes {
		r.lastKey++
		p.Key = r.lastKey
	}
	refusals, err := r.arm(ctx, probes, partial)
	switch {
	case errors.Is(err, client.ErrGone):
		return nil, err
	case err != nil, len(refusals) > 0 && !partial:
		return refusals, errors.Join(err, r.Disarm(ctx, probes))
	}
	r.collect(slices.DeleteFunc(slices.Clone(probes), func(p *engine.Probe) bool { return r.routes[p.Key] == nil }))
	return refusals, r.afterChange(ctx, probes)
}

func (r *Router) arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	choice, err := r.Choose(ctx)
	if err == nil {
		err = r.pin(ctx, probes)
	}
	if err == nil && probes[0].Everywhere() && probes[0].Tap == nil && probes[0].Extends == nil {
		err = r.SurveyEveryone(ctx)
	}
	if err != nil {
		return nil, err
	}
	var refusals []engine.Refusal
	shares := map[engine.Source][]*engine.Probe{}
	for _, p := range probes {
		if source, err := r.sourceFor(p, choice); err == nil {
			shares[source] = append(shares[source], p)
		} else {
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: err})
		}
	}
	for _, source := range r.sources {
		if len(shares[source]) > 0 && (partial || len(refusals) == 0) {
			more, err := r.armOn(ctx, source, shares[source], partial)
			if err != nil {
				return nil, err
			}
			refusals = append(refusals, more...)
		}
	}
	return refusals, nil
}

func (r *Router) sourceFor(p *engine.Probe, choice engine.Choice) (engine.Source, error) {
	for _, source := range r.sources {
		if takes, err := source.Takes(p, choice); takes || err != nil {
			return source, err
		}
	}
	return nil, fmt.Errorf("the %s engine cannot record it", choice.Name)
}

// armOn gives probes to one source, and then tells that of the traced processes if it is new.
func (r *Router) armOn(ctx context.Context, source engine.Source, probes []*engine.Probe, partial bool) (
	[]engine.Refusal, error,
) {
	refusals, err := source.Arm(ctx, probes, partial)
	if err != nil || len(refusals) == len(probes) || len(refusals) > 0 && !partial {
		return refusals, err
	}
	for _, p := range probes {
		p.ArmedAt, r.routes[p.Key] = cmp.Or(p.ArmedAt, r.Now()), &route{probe: p, source: source}
	}
	for _, refusal := range refusals {
		delete(r.routes, refusal.Probe.Key)
	}
	if r.informed[source] == r.SessionID() {
		return refusals, nil
	}
	r.informed[source] = r.SessionID()
	return refusals, r.FollowAgain(ctx, r.settings.Alone)
}

func (r *Router) pin(ctx context.Context, probes []*engine.Probe) error {
	inCode := slices.DeleteFunc(slices.Clone(probes), func(p *engine.Probe) bool { return p.Binary == nil })
	files := make([]*elffile.File, len(inCode))
	for i, p := range inCode {
		files[i] = p.Binary.File
	}
	pinned, err := r.Pin(ctx, files)
	for i, file := range pinned {
		inCode[i].File = file
	}
	return err
}

func (r *Router) unpinUnused(ctx context.Context) error {
	inUse := map[*recorder.File]bool{}
	for _, route := range r.routes {
		inUse[route.probe.File] = true
	}
	return r.Unpin(ctx, inUse)
}

// collect has the collector take the hits of probes that have been armed.
func (r *Router) collect(probes []*engine.Probe) {
	if len(probes) > 0 && !r.HasProbes() {
		r.Restart(r.Now())
	}
	r.ExpectProbes(len(probes))
	for _, p := range probes {
		if p.Tap != nil {
			r.With(func(in *collect.Intake) { in.SetTap(p.Key, p.Tap) })
			continue
		}
		if p.Extends != nil {
			r.collectExtension(p)
			continue
		}
		r.AddProbe(p.Key, p.Info, p.Plan, p.Everywhere())
		if p.Plan != nil && p.Plan.OpenEnd != nil {
			r.WatchPoints(p.Key, p.File.Inodes(), p.Plan.ReturnPoints(), 0)
		}
		if p.Binary != nil {
			r.Prefer(stacks.Preferred{Binary: p.Binary, Path: p.File.Path, Inodes: p.File.Inodes()})
		}
	}
}

// Disarm implements engine.Arming. It passes over the probes that are not armed.
func (r *Router) Disarm(ctx context.Context, probes []*engine.Probe) error {
	shares := r.bySource(r.withExtensions(probes))
	for _, source := range r.sources {
		if len(shares[source]) == 0 {
			continue
		}
		err := source.Disarm(ctx, shares[source])
		for _, p := range shares[source] {
			p.DisarmedAt = r.Now()
			r.With(func(in *collect.Intake) { in.SetTap(p.Key, nil) })
			delete(r.routes, p.Key)
			if p.Extends != nil {
				r.forgetExtension(p)
			}
		}
		if err != nil {
			return err
		}
	}
	return r.afterChange(ctx, probes)
}

func (r *Router) bySource(probes []*engine.Probe) map[engine.Source][]*engine.Probe {
	shares := map[engine.Source][]*engine.Probe{}
	for _, p := range probes {
		if route := r.routes[p.Key]; route != nil {
			shares[route.source] = append(shares[route.source], p)
		}
	}
	return shares
}
