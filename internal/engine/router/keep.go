package router

import (
	"context"
	"errors"
	"fmt"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
)

// Keep implements engine.Keeping. What BPF has armed ends with the keeper, so it first
// moves to ftrace.
func (r *Router) Keep(ctx context.Context, name string) error {
	if err := r.moveToFtrace(ctx); err != nil {
		return err
	}
	err := r.ftrace.Keep(ctx, name)
	if err == nil {
		r.keptAs = name
	}
	return err
}

func (r *Router) moveToFtrace(ctx context.Context) error {
	probes := r.bpf.Probes()
	if len(probes) == 0 {
		return nil
	}
	keys := make([]calls.Key, len(probes))
	for i, p := range probes {
		keys[i] = p.Key
		if err := checkForFtrace(p, whyKept); err != nil {
			return fmt.Errorf("cannot keep %s: %w", p.Info.Name, err)
		}
	}
	counts, err := r.bpf.Counts(ctx, false)
	if err != nil {
		return err
	}
	r.bpf.Supersede()
	r.recorder.Collector.With(func(in *collect.Intake) { in.SetMoving(keys, true) })
	defer r.recorder.Collector.With(func(in *collect.Intake) { in.SetMoving(keys, false) })
	if err := r.armAllOnFtrace(ctx, probes); err != nil {
		return err
	}
	err = r.bpf.Disarm(ctx, probes)
	for _, p := range probes {
		p.DisarmedAt, r.onFtrace[p.Key] = 0, moved{p, counts[p.Key].Hits}
	}
	return err
}

// armAllOnFtrace arms all of the probes or none. Each call of an engine has one audience.
func (r *Router) armAllOnFtrace(ctx context.Context, probes []*engine.Probe) (err error) {
	byAudience := map[wire.Audience][]*engine.Probe{}
	for _, p := range probes {
		byAudience[p.Audience] = append(byAudience[p.Audience], p)
	}
	var refusals []engine.Refusal
	for _, audience := range []wire.Audience{wire.Everyone, wire.Traced} {
		if err == nil && len(refusals) == 0 {
			refusals, err = r.armOn(ctx, r.ftrace, byAudience[audience], false)
		}
	}
	if err == nil && len(refusals) == 0 {
		refusals, err = r.ftrace.Commit(ctx)
	}
	if err == nil && len(refusals) > 0 {
		err = fmt.Errorf("cannot keep %s, since %s: %w", refusals[0].Probe.Info.Name, whyKept, refusals[0].Cause)
	}
	if err == nil {
		return nil
	}
	err = errors.Join(err, r.ftrace.Disarm(ctx, probes))
	for _, p := range probes {
		p.DisarmedAt = 0
		delete(r.onFtrace, p.Key)
	}
	return err
}

// Resume implements engine.Keeping.
func (r *Router) Resume(ctx context.Context, kept wire.SessionStatus) (engine.Resumed, error) {
	resumed, err := r.ftrace.Resume(ctx, kept)
	if err != nil {
		return resumed, err
	}
	r.noteFtrace(resumed.Probes, nil, true)
	r.keptAs, r.following[r.ftrace] = kept.Kept, kept.ID
	r.settings.BufferKB = resumed.Settings.BufferKB
	resumed.Settings = r.settings
	return resumed, r.bpf.Configure(ctx, r.settings)
}

// Salvage implements engine.Keeping.
func (r *Router) Salvage(ctx context.Context, id string) error {
	r.bpf.Forget()
	r.keptAs, r.roots = "", nil
	clear(r.onFtrace)
	if !r.ftrace.HasUsed(id) {
		return nil
	}
	return r.ftrace.Salvage(ctx, id)
}
