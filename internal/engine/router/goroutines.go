package router

import (
	"context"
	"errors"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/goroutines"
	"probesh/internal/engine/profiler"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/ui/console"
)

// schedulers is the probes on the schedulers of Go programs. They are armed while the
// threads' time is recorded, in each program that has a timed function.
type schedulers struct {
	tracker *goroutines.Tracker
	// files has the audience of each such program, and plans its probes, or none if it has refused them.
	files  map[*recorder.File]wire.Audience
	plans  map[*recorder.File][]*probe.Plan
	probes []*engine.Probe

	// isWanted says that there are such programs, and isPaused that the budget allows them no probes at present.
	isWanted, isPaused bool
	pauses             int
	allowance          goroutines.Allowance
	// spent is the time that so many hits have taken.
	spent int64
	hits  uint64
}

// timedInGo lists the probes whose goroutines are to be followed.
func (r *Router) timedInGo() (timed []*engine.Probe) {
	isProfiled := r.settings.Scheduling
	for _, route := range r.routes {
		p := route.probe
		_, isProfiler := p.Subject.(*profiler.Subject)
		isProfiled = isProfiled || isProfiler
		if p.Binary != nil && p.Info.Returns && p.Plan.Finish.Goroutines {
			timed = append(timed, p)
		}
	}
	if !isProfiled || r.keptAs != "" {
		return nil
	}
	return timed
}

// followGoroutines brings the schedulers' probes into line with the others.
func (r *Router) followGoroutines(ctx context.Context) error {
	s, timed, programs := &r.schedulers, r.timedInGo(), map[*recorder.File]*engine.Probe{}
	for _, p := range timed {
		if programs[p.File] == nil || p.Everywhere() {
			programs[p.File] = p
		}
	}
	maps.DeleteFunc(s.plans, func(file *recorder.File, _ []*probe.Plan) bool { return programs[file] == nil })
	s.isWanted = len(programs) > 0
	if s.isPaused {
		programs = nil
	}
	err := r.armSchedulers(ctx, programs)
	r.With(func(in *collect.Intake) {
		for _, p := range timed {
			if s.plans[p.File] != nil {
				in.SetTap(p.Key, s.tracker.TakeCall)
			}
		}
	})
	return err
}

// armSchedulers arms those of some programs and of no others. It is given a probe of each.
func (r *Router) armSchedulers(ctx context.Context, programs map[*recorder.File]*engine.Probe) error {
	s := &r.schedulers
	sameAudience := func(a wire.Audience, p *engine.Probe) bool { return a == p.Audience }
	if maps.EqualFunc(s.files, programs, sameAudience) {
		return nil
	}
	if err := r.leaveGoroutines(ctx); err != nil {
		return err
	}
	s.files = map[*recorder.File]wire.Audience{}
	for file, timed := range programs {
		s.files[file] = timed.Audience
		err := r.armScheduler(ctx, timed)
		if errors.Is(err, client.ErrGone) {
			return err
		} else if err != nil {
			s.plans[file] = nil
			r.console.Warn("no_goroutines", "where the time of calls in %s goes is unknown, since its goroutines cannot be "+
				"followed: %v", console.Escape(file.Path), err)
		}
	}
	if len(s.probes) > 0 {
		r.With(func(in *collect.Intake) { s.tracker.Start(max(r.Now(), in.Watermark())) })
	}
	return nil
}

// armScheduler arms the probes of the program that has a timed function.
func (r *Router) armScheduler(ctx context.Context, timed *engine.Probe) (err error) {
	s := &r.schedulers
	plans, isKnown := s.plans[timed.File]
	if !isKnown {
		plans, err = goroutines.Plans(timed.Binary, r.InUse().Name == engine.Ftrace)
		s.plans[timed.File] = plans
	}
	if plans == nil {
		return err
	}
	var probes []*engine.Probe
	for _, plan := range plans {
		p := &engine.Probe{Audience: timed.Audience, Plan: plan, Binary: timed.Binary, Tap: s.tracker.Take}
		p.Info.Name, p.Info.Labels = "scheduler", plan.Labels
		probes = append(probes, p)
	}
	refusals, err := r.Arm(ctx, probes, false)
	if len(refusals) > 0 {
		return errors.Join(refusals[0].Cause, err)
	}
	s.probes = slices.Concat(s.probes, probes)
	return err
}

// leaveGoroutines removes the schedulers' probes, until the next followGoroutines.
func (r *Router) leaveGoroutines(ctx context.Context) error {
	probes := r.schedulers.probes
	if len(probes) == 0 {
		r.schedulers.files = nil
		return nil
	}
	err := r.Flush(ctx)
	r.forgetGoroutines()
	return errors.Join(err, r.Disarm(ctx, probes))
}

func (r *Router) forgetGoroutines() {
	r.With(r.schedulers.tracker.Stop)
	r.schedulers.files, r.schedulers.probes = nil, nil
}

// afterChange follows the arming or disarming of some probes.
func (r *Router) afterChange(ctx context.Context, probes []*engine.Probe) error {
	if slices.ContainsFunc(probes, func(p *engine.Probe) bool { return p.Tap == nil }) {
		if err := r.followGoroutines(ctx); err != nil {
			return err
		}
	}
	return r.unpinUnused(ctx)
}

// HasOwnProbes implements engine.Budgeting.
func (r *Router) HasOwnProbes() bool { return r.schedulers.isWanted }

// KeepBudget implements engine.Budgeting.
func (r *Router) KeepBudget(ctx context.Context, hitCost func() int64) error {
	// ftrace cannot delete an event while it records, so each pause leaves a few behind.
	const mostFtracePauses = 200
	s, allowed := &r.schedulers, true
	budget, isLimited := r.settings.BudgetShare()
	if isLimited {
		if err := r.Flush(ctx); err != nil {
			return err
		}
		allowed = s.allowance.Allows(r.usage(hitCost), budget)
	}
	if allowed != s.isPaused || allowed && s.pauses >= mostFtracePauses && r.InUse().Name == engine.Ftrace {
		return nil
	}
	s.isPaused = !allowed
	if s.isPaused {
		s.pauses++
	}
	if s.isPaused && s.pauses == 1 {
		r.console.Warn("goroutines_left_out", "goroutines park so often that following them all the time would cost "+
			"more than the budget of %.3g%%. They are followed by turns, and the time in between is unknown; "+
			"--budget none follows them throughout", 100*budget)
	}
	return r.followGoroutines(ctx)
}

func (r *Router) usage(hitCost func() int64) goroutines.Usage {
	const fewHits = 1000 // which are not worth measuring for
	s, used := &r.schedulers, goroutines.Usage{Time: r.Now()}
	var hits uint64
	r.With(func(*collect.Intake) { hits = s.tracker.Hits() })
	if hits-s.hits >= fewHits {
		s.spent, s.hits = s.spent+int64(hits-s.hits)*hitCost(), hits
	}
	used.Spent = s.spent
	for _, source := range sourcesThatAre[*profiler.Source](r) {
		used.Ran += source.CPUTime()
	}
	return used
}
