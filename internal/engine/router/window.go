package router

import (
	"context"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/stacks"
	"probesh/internal/trace"
)

// CloseWindow implements engine.Reading.
func (r *Router) CloseWindow(ctx context.Context) (collect.ClosedWindow, error) {
	if err := r.FlushAndMeasure(ctx); err != nil {
		return collect.ClosedWindow{}, err
	}
	closed := r.Collector.CloseWindow()
	machine := r.Greeting()
	closed.Window.Origin = trace.Origin{
		Host: machine.Host, Kernel: machine.Kernel, Arch: machine.Arch, Epoch: machine.Epoch, Engine: string(r.InUse().Name),
	}
	return closed, nil
}

// WarnOf implements engine.Reading.
func (r *Router) WarnOf(closed *collect.ClosedWindow) {
	warnOfLosses(r.console, closed)
	warnOfDoubts(r.console, closed.Doubts)
	warnOfNotices(r.console, closed.Notices, r.InUse(), r.settings.Limits().StackKB)
}

// NewRun implements engine.Reading.
func (r *Router) NewRun(ctx context.Context, since int64) error {
	r.WithCensus(func(c *census.Census) { c.Forget(since) })
	_, err := r.counts(ctx, true)
	return err
}

// Living implements engine.Following.
func (r *Router) Living() (living census.Snapshot) {
	r.WithCensus(func(c *census.Census) { living = c.Living() })
	if slices.ContainsFunc(r.armed(), (*engine.Probe).HasStacks) {
		r.preferForeign(living)
	}
	return living
}

// preferForeign opens, for the stacks to come, the files that only living processes lead to.
func (r *Router) preferForeign(living census.Snapshot) {
	seen := map[stacks.Mapping]bool{}
	for _, image := range living.Images {
		var code []stacks.Mapping
		for _, m := range image.Mappings {
			file := stacks.Mapping{Path: m.Path, Inode: m.File.Inode}
			if m.Executable && !seen[file] {
				seen[file] = true
				code = append(code, file)
			}
		}
		for _, foreign := range stacks.OpenForeign(r.library, image.PID, code) {
			r.Prefer(foreign)
		}
	}
}
