// Package router gives each probe to the engine that suits it. BPF is the first choice.
// Tracepoints and kept sessions go to ftrace unasked, as does everything where the
// kernel lacks what BPF needs.
package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/bpf"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/engine/ftrace"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/console"
)

// Router implements engine.Router.
type Router struct {
	recorder *recorder.Recorder
	console  *console.Console
	bpf      *bpf.Engine
	ftrace   *ftrace.Engine
	settings engine.Settings
	keptAs   string
	// proved says that BPF has recorded a probe on the keeper.
	proved bool
	// following has, for each engine that knows of the traced processes, the keeper's
	// session in which it does.
	following map[engine.Recording]string
	// roots are the processes that were launched or attached.
	roots []int32
	// onFtrace has the probes of ftrace, each with the hits that it had before it moved there.
	onFtrace map[calls.Key]moved
}

type moved struct {
	*engine.Probe
	earlierHits uint64
}

var _ engine.Router = (*Router)(nil)

// New returns a router that has touched nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Router {
	return &Router{
		recorder: r, console: out, bpf: bpf.New(r, out), ftrace: ftrace.New(r, out),
		following: map[engine.Recording]string{}, onFtrace: map[calls.Key]moved{},
	}
}

// Choose implements engine.Router.
func (r *Router) Choose(ctx context.Context) (engine.Choice, error) {
	return r.chooseFor(ctx, r.settings.Engine)
}

func (r *Router) chooseFor(ctx context.Context, wanted engine.Name) (engine.Choice, error) {
	switch {
	case wanted == engine.Ftrace:
		return engine.Choice{Name: engine.Ftrace, WhyNotBPF: "ftrace was asked for"}, nil
	case r.keptAs != "":
		return engine.Choice{Name: engine.Ftrace, WhyNotBPF: whyKept}, nil
	}
	if err := r.recorder.Connect(ctx); err != nil {
		return engine.Choice{}, err
	}
	switch why := r.recorder.Greeting().NoBPF; {
	case why == "":
		return engine.Choice{Name: engine.BPF}, nil
	case wanted == engine.BPF:
		return engine.Choice{}, fmt.Errorf("the bpf engine was asked for, but %s; choose auto or ftrace", why)
	default:
		return engine.Choice{Name: engine.Ftrace, WhyNotBPF: why}, nil
	}
}

const whyKept = "only ftrace can keep a session"

// Arm implements engine.Recording.
func (r *Router) Arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	choice, err := r.Choose(ctx)
	if err != nil {
		return nil, err
	}
	var refusals []engine.Refusal
	var forFtrace, forBPF []*engine.Probe
	for _, p := range probes {
		whyNotBPF := choice.WhyNotBPF
		if !bpf.CanFilter(p.Filter) {
			whyNotBPF = "the filter tests what only ftrace's records have"
		}
		if p.Plan != nil && whyNotBPF == "" {
			forBPF = append(forBPF, p)
		} else if err := checkForFtrace(p, whyNotBPF); err != nil {
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: err})
		} else {
			forFtrace = append(forFtrace, p)
		}
	}
	for _, share := range []struct {
		engine engine.Recording
		probes []*engine.Probe
	}{{r.ftrace, forFtrace}, {r.bpf, forBPF}} {
		if err == nil && (partial || len(refusals) == 0) {
			var more []engine.Refusal
			more, err = r.armOn(ctx, share.engine, share.probes, partial)
			refusals = append(refusals, more...)
		}
	}
	if namespace, ok := errors.AsType[*ftrace.NamespaceError](err); ok {
		namespace.WhyNotBPF = cmp.Or(choice.WhyNotBPF, "has no tracepoints, and none of ftrace's fields")
	}
	if err != nil && !errors.Is(err, client.ErrGone) || len(refusals) > 0 && !partial {
		err = errors.Join(err, r.Disarm(ctx, probes))
	}
	return refusals, err
}

// checkForFtrace says what of a probe ftrace cannot read.
func checkForFtrace(p *engine.Probe, whyNotBPF string) error {
	if p.Plan == nil {
		return nil
	}
	if err := schema.CheckValues(p.Plan); err != nil {
		return fmt.Errorf("%w; bpf is not in use, since %s", err, whyNotBPF)
	}
	return nil
}

func (r *Router) armOn(ctx context.Context, e engine.Recording, probes []*engine.Probe, partial bool) (
	[]engine.Refusal, error,
) {
	if len(probes) == 0 {
		return nil, nil
	}
	refusals, err := e.Arm(ctx, probes, partial)
	if e == engine.Recording(r.ftrace) {
		r.noteFtrace(probes, refusals, err == nil && (partial || len(refusals) == 0))
	}
	if err != nil || len(refusals) == len(probes) {
		return refusals, err
	}
	return refusals, r.catchUp(ctx, e)
}

func (r *Router) noteFtrace(probes []*engine.Probe, refusals []engine.Refusal, armed bool) {
	for _, p := range probes {
		if armed {
			r.onFtrace[p.Key] = moved{Probe: p}
		}
	}
	for _, refusal := range refusals {
		delete(r.onFtrace, refusal.Probe.Key)
	}
}

// catchUp tells an engine that has only now come into use of the traced processes.
func (r *Router) catchUp(ctx context.Context, e engine.Recording) error {
	session := r.recorder.Session()
	if session != nil && r.following[e] == session.ID {
		return nil
	}
	families, err := r.recorder.PollFamilies(ctx)
	if err != nil {
		return err
	}
	living := slices.Concat(slices.Collect(maps.Values(families))...)
	switch {
	case r.recorder.Blindness() != "" && r.recorder.Following():
		living = r.roots
	case r.settings.Alone:
		living = slices.DeleteFunc(living, func(pid int32) bool { return families[pid] == nil })
	}
	for _, pid := range living {
		// Any other failure is that of a process that has just ended.
		if _, err := e.Follow(ctx, wire.Follow{PID: pid, Family: true}); errors.Is(err, client.ErrGone) {
			return err
		}
	}
	if session != nil {
		r.following[e] = session.ID
	}
	return nil
}

// Follow implements engine.Recording. The keeper tells every engine that is in use.
func (r *Router) Follow(ctx context.Context, process wire.Follow) (int64, error) {
	choice, err := r.Choose(ctx)
	if err != nil {
		return 0, err
	}
	var e engine.Recording = r.ftrace
	if choice.Name == engine.BPF {
		e = r.bpf
	}
	if err := r.catchUp(ctx, e); err != nil {
		return 0, err
	}
	since, err := e.Follow(ctx, process)
	if err == nil {
		r.roots, r.following[e] = append(r.roots, process.PID), r.recorder.Session().ID
		r.console.Verbosef("tracing process %d", process.PID)
	}
	return since, err
}

// Disarm implements engine.Recording.
func (r *Router) Disarm(ctx context.Context, probes []*engine.Probe) error {
	before := len(r.onFtrace)
	for _, p := range probes {
		delete(r.onFtrace, p.Key)
	}
	if len(r.onFtrace) < before {
		if err := r.ftrace.Disarm(ctx, probes); err != nil {
			return err
		}
	}
	return r.bpf.Disarm(ctx, probes)
}

// Commit implements engine.Recording.
func (r *Router) Commit(ctx context.Context) ([]engine.Refusal, error) {
	if _, err := r.bpf.Commit(ctx); err != nil {
		return nil, err
	}
	refusals, err := r.ftrace.Commit(ctx)
	r.noteFtrace(nil, refusals, false)
	return refusals, err
}

// Counts implements engine.Recording.
func (r *Router) Counts(ctx context.Context, reset bool) (map[calls.Key]engine.Count, error) {
	counts, err := r.bpf.Counts(ctx, reset)
	if err != nil {
		return nil, err
	}
	others, err := r.ftrace.Counts(ctx, reset)
	for key, count := range others {
		count.Hits += r.onFtrace[key].earlierHits
		counts[key] = count
	}
	return counts, err
}

// Configure implements engine.Recording.
func (r *Router) Configure(ctx context.Context, settings engine.Settings) error {
	if err := r.checkChange(ctx, settings); err != nil {
		return err
	}
	if err := r.ftrace.Configure(ctx, settings); err != nil {
		return err
	}
	if err := r.bpf.Configure(ctx, settings); err != nil {
		return errors.Join(err, r.ftrace.Configure(ctx, r.settings))
	}
	r.settings = settings
	r.recorder.Collector.WithCensus(func(c *census.Census) { c.SetAlone(settings.Alone) })
	return nil
}

func (r *Router) checkChange(ctx context.Context, settings engine.Settings) error {
	if settings.Alone != r.settings.Alone {
		alive, err := r.recorder.PollTraced(ctx)
		if err != nil {
			return err
		}
		if alive {
			return errors.New("children cannot change while a traced process lives; " +
				"call configure() before launch() or attach()")
		}
	}
	inCode := len(r.bpf.Probes()) > 0
	for _, p := range r.onFtrace {
		inCode = inCode || p.Plan != nil
	}
	if !inCode || settings.Engine == r.settings.Engine {
		return nil
	}
	now, _ := r.Choose(ctx) // which has worked, for these probes
	wanted, err := r.chooseFor(ctx, settings.Engine)
	if err == nil && wanted.Name != now.Name {
		return fmt.Errorf("probes are armed on the %s engine; disarm() them, or call configure() before arm()", now.Name)
	}
	return err
}

// Prove implements engine.Router.
func (r *Router) Prove(ctx context.Context) error {
	if r.proved || !r.bpf.Begun() || len(r.onFtrace) > 0 && len(r.bpf.Probes()) == 0 {
		return nil
	}
	err := r.bpf.Prove(ctx)
	r.proved = err == nil
	if _, failed := errors.AsType[*wire.Error](err); failed {
		return fmt.Errorf("the bpf engine does not work on this kernel (%w); run it again with --engine ftrace", err)
	}
	return nil
}
