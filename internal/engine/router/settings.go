package router

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/census"
	"probesh/internal/keeper/wire"
)

// Choose implements engine.Arming.
func (r *Router) Choose(ctx context.Context) (engine.Choice, error) {
	return r.chooseFor(ctx, r.settings.Engine)
}

// InUse implements engine.Arming.
func (r *Router) InUse() (choice engine.Choice) {
	if r.Gone() != nil {
		choice, _ = r.Choose(context.Background()) // an engine that cannot be had is not in use
	}
	return choice
}

func (r *Router) chooseFor(ctx context.Context, wanted engine.Name) (engine.Choice, error) {
	switch {
	case wanted == engine.Ftrace:
		return engine.Choice{Name: engine.Ftrace, WhyNotBPF: "ftrace was asked for"}, nil
	case r.keptAs != "":
		return keptChoice, nil
	}
	if err := r.Connect(ctx); err != nil {
		return engine.Choice{}, err
	}
	switch why := r.Greeting().NoBPF; {
	case why == "":
		return engine.Choice{Name: engine.BPF}, nil
	case wanted == engine.BPF:
		return engine.Choice{}, fmt.Errorf("the bpf engine was asked for, but %s; choose auto or ftrace", why)
	default:
		return engine.Choice{Name: engine.Ftrace, WhyNotBPF: why}, nil
	}
}

const whyKept = "only ftrace can keep a session"

var keptChoice = engine.Choice{Name: engine.Ftrace, WhyNotBPF: whyKept}

// Configure implements engine.Arming.
func (r *Router) Configure(ctx context.Context, settings engine.Settings) error {
	if err := r.checkChange(ctx, settings); err != nil {
		return err
	}
	if err := r.apply(ctx, settings); err != nil {
		return errors.Join(err, r.apply(ctx, r.settings))
	}
	r.settings = settings
	return r.followGoroutines(ctx)
}

func (r *Router) apply(ctx context.Context, settings engine.Settings) error {
	for _, source := range r.sources {
		if err := source.Configure(ctx, settings); err != nil {
			return err
		}
	}
	r.WithCensus(func(c *census.Census) { c.SetAlone(settings.Alone) })
	return r.Set(ctx, wire.SetAlone.Request(settings.Alone))
}

func (r *Router) checkChange(ctx context.Context, settings engine.Settings) error {
	if settings.Alone != r.settings.Alone {
		alive, err := r.PollTraced(ctx)
		if err != nil {
			return err
		}
		if alive {
			return errors.New("children cannot change while a traced process lives; " +
				"call configure() before launch() or attach()")
		}
	}
	inCode := func(p *engine.Probe) bool { return p.Plan != nil }
	if settings.Engine == r.settings.Engine || !slices.ContainsFunc(r.armed(), inCode) {
		return nil
	}
	now, _ := r.Choose(ctx) // which has worked, for these probes
	wanted, err := r.chooseFor(ctx, settings.Engine)
	if err == nil && wanted.Name != now.Name {
		return fmt.Errorf("probes are armed on the %s engine; disarm() them, or call configure() before arm()", now.Name)
	}
	return err
}
