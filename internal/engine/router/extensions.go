package router

import (
	"context"
	"errors"
	"math"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/keeper/wire"
)

// collectExtension has the hits of a probe that Extends another count as that one's.
func (r *Router) collectExtension(p *engine.Probe) {
	r.AddExtension(p.Key, p.Extends.Key)
	r.WatchPoints(p.Extends.Key, p.File.Inodes(), p.Plan.ReturnPoints(), r.Now())
}

func (r *Router) forgetExtension(p *engine.Probe) {
	r.WatchPoints(p.Extends.Key, p.File.Inodes(), p.Plan.ReturnPoints(), math.MaxInt64)
	r.RemoveExtension(p.Key)
}

// extensions lists the armed probes that extend another, and that match.
func (r *Router) extensions(matches func(*engine.Probe) bool) (found []*engine.Probe) {
	for _, route := range r.routes {
		if p := route.probe; p.Extends != nil && matches(p) {
			found = append(found, p)
		}
	}
	return found
}

// withExtensions adds to some probes those that extend them.
func (r *Router) withExtensions(probes []*engine.Probe) []*engine.Probe {
	among := make(map[*engine.Probe]bool, len(probes))
	for _, p := range probes {
		among[p] = true
	}
	return slices.Concat(probes, r.extensions(func(p *engine.Probe) bool { return among[p.Extends] && !among[p] }))
}

// Recheck implements engine.Following. It also takes extensions out of the files that were
// overwritten in place, where the kernel would put them at the old offsets of the new code.
func (r *Router) Recheck(ctx context.Context) error {
	err := r.Recorder.Recheck(ctx)
	if stale := r.extensions(func(p *engine.Probe) bool { return p.File.Change == wire.Rewritten }); len(stale) > 0 {
		err = errors.Join(err, r.Disarm(ctx, stale), r.Commit(ctx))
	}
	return err
}
