package ftrace

import (
	"context"
	"errors"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/ui/render"
)

// Arm implements engine.Engine.
func (e *Engine) Arm(ctx context.Context, wanted []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	probes := make([]*armed, len(wanted))
	for i, p := range wanted {
		probes[i] = &armed{Probe: p, stringBytes: e.settings.StringBytes}
		e.probes[p.Key] = probes[i]
	}
	refusals, err := e.arm(ctx, probes, partial)
	switch {
	case errors.Is(err, client.ErrGone):
		return nil, err
	case err != nil, len(refusals) > 0 && !partial:
		e.detach(wanted)
		return refusals, errors.Join(err, e.rebuild(ctx, false))
	}
	return refusals, e.updateNotes(ctx)
}

func (e *Engine) arm(ctx context.Context, probes []*armed, partial bool) ([]engine.Refusal, error) {
	// Stacks are large, and a kept session has nobody to drain its buffer.
	first := probes[0]
	large := first.Audience == wire.Everyone || first.Plan != nil && first.Plan.Stack != probe.NoStack
	if err := e.ensureBuffer(ctx, large); err != nil {
		return nil, err
	}
	wait := e.canWait(probes)
	if wait {
		alive, err := e.recorder.PollTraced(ctx)
		if err != nil {
			return nil, err
		}
		wait = !alive
	}
	refusals, err := e.installAll(ctx, probes, installation{checkOnly: wait, partial: partial})
	if wait {
		e.waiting = append(e.waiting, e.stillArmed(probes)...)
	}
	return refusals, err
}

// canWait says whether probes may be held back, while no traced process lives, to
// share events with those that follow. Each event takes 40 ms to remove, which a
// script that arms a thousand functions one by one would pay a thousand times.
func (e *Engine) canWait(probes []*armed) bool {
	const promptBatches = 6
	isUrgent := func(p *armed) bool { return p.Tracepoint != nil || p.Audience == wire.Everyone }
	return len(e.batches) >= promptBatches && e.keptAs == "" && !slices.ContainsFunc(probes, isUrgent)
}

// Commit implements engine.Engine.
func (e *Engine) Commit(ctx context.Context) ([]engine.Refusal, error) {
	waiting := e.waiting
	e.waiting = nil
	refusals, err := e.installAll(ctx, waiting, installation{partial: true})
	if err != nil {
		return nil, err
	}
	return refusals, e.rebuild(ctx, false)
}

// installation says how probes are to be given to the kernel.
type installation struct {
	// checkOnly only has the kernel check them, and partial goes on after a refusal.
	checkOnly, partial bool
	// predecessor is the batch that the new one takes over from, or nil.
	predecessor *batch
}

// installAll makes a batch of each tracepoint, and one of the rest. It disarms the
// probes that are refused.
func (e *Engine) installAll(ctx context.Context, probes []*armed, how installation) ([]engine.Refusal, error) {
	var refusals []engine.Refusal
	for _, group := range groups(probes) {
		for len(group) > 0 {
			err := e.install(ctx, group, how)
			if err == nil {
				break
			}
			refused, isRefusal := errors.AsType[*refusalError](err)
			if !isRefusal {
				return nil, err
			}
			for _, p := range e.blame(ctx, refused) {
				refusals = append(refusals, engine.Refusal{Probe: p.Probe, Cause: refused.cause})
				delete(e.probes, p.Key)
			}
			if !how.partial {
				return refusals, nil
			}
			group = e.stillArmed(group)
		}
	}
	return refusals, nil
}

func groups(probes []*armed) (all [][]*armed) {
	var code []*armed
	for _, p := range probes {
		if p.Tracepoint != nil {
			all = append(all, []*armed{p})
		} else {
			code = append(code, p)
		}
	}
	return append(all, code)
}

func (e *Engine) stillArmed(probes []*armed) []*armed {
	return slices.DeleteFunc(slices.Clone(probes), func(p *armed) bool { return e.probes[p.Key] != p })
}

// install puts probes into a new batch.
func (e *Engine) install(ctx context.Context, probes []*armed, how installation) error {
	events, err := e.enable(ctx, probes, how.checkOnly)
	if err != nil || how.checkOnly {
		return err
	}
	b, err := bind(events, probes)
	if err != nil {
		return errors.Join(err, e.removeEvents(ctx, events))
	}
	now := e.recorder.Now()
	e.recorder.Collector.With(func(in *collect.Intake) {
		// Records that came before we knew their format are gone.
		e.reader.add(in, b, max(now, in.Watermark()), how.predecessor)
	})
	e.batches = append(e.batches, b)
	for _, p := range probes {
		p.batch, p.offset = b, int64(p.count.Hits)
		if p.ArmedAt == 0 {
			p.ArmedAt = now
		}
	}
	recording, err := e.pollRecording(ctx)
	if err != nil || !recording {
		return err
	}
	return e.skipHits(ctx, probes) // the hits before now were not recorded
}

// bind makes a batch of events whose formats are now known.
func bind(events []*schema.Event, probes []*armed) (*batch, error) {
	if probes[0].Tracepoint != nil {
		if err := bindTracepoint(events[0], probes[0]); err != nil {
			return nil, err
		}
	}
	return newBatch(events, probes)
}

// enable defines the events of probes and enables them. After an error, or with
// checkOnly, none is left.
func (e *Engine) enable(ctx context.Context, probes []*armed, checkOnly bool) ([]*schema.Event, error) {
	events, err := e.layOut(probes)
	if err != nil {
		return nil, err
	}
	e.lastEvent += wire.EventID(len(events))
	e.warnIfSlow(events)
	request := wire.Install{CheckOnly: checkOnly}
	for _, event := range events {
		request.Events = append(request.Events, event.Event)
	}
	reply, err := e.recorder.Call(ctx, wire.Request{Install: &request})
	for i, defined := range reply.Defined[:min(len(reply.Defined), len(events))] {
		events[i].Format = defined.Format
		if e.console.Verbose() && (!checkOnly || err != nil) {
			e.showDefinitions(events[i], defined.Lines)
		}
	}
	if err != nil {
		return nil, explain(err, events, probes)
	}
	return events, nil
}

func (e *Engine) layOut(probes []*armed) ([]*schema.Event, error) {
	if probes[0].Tracepoint != nil {
		return e.layOutTracepoint(probes[0])
	}
	var layout schema.Layout
	for _, p := range probes {
		if err := layout.Add(p.spec()); err != nil {
			if _, ok := errors.AsType[*schema.FilterError](err); ok {
				err = p.FilterRefusal(err.Error())
			}
			return nil, &refusalError{probes: []*armed{p}, cause: err}
		}
	}
	return layout.Events(e.lastEvent + 1), nil
}

func (e *Engine) warnIfSlow(events []*schema.Event) {
	const slowSites = 20_000 // some seconds' worth
	sites := 0
	for _, event := range events {
		sites += len(event.Sites)
	}
	if sites > slowSites {
		e.console.Warnf("defining %s will be slow, since the kernel compares each with all the others; "+
			"narrow the pattern if you can", render.Plural(sites, "site"))
	}
}

func (e *Engine) showDefinitions(event *schema.Event, lines []string) {
	paths := map[wire.FileID]string{}
	for _, f := range e.recorder.Files() {
		paths[f.ID()] = f.Path
	}
	for i, line := range lines[:min(len(lines), len(event.Sites))] {
		e.console.Verbosef("%s  # %s", line, paths[event.Sites[i].File])
	}
	if event.Tracepoint != nil {
		e.console.Verbosef("tracepoint %s", event.Tracepoint)
	}
	if event.Filter != nil {
		e.console.Verbosef("filter: %s", ftracetext.Filter(event.Filter))
	}
}

func (e *Engine) removeEvents(ctx context.Context, events []*schema.Event) error {
	var request wire.Remove
	for _, event := range events {
		request.Events = append(request.Events, event.ID)
	}
	return e.recorder.Send(ctx, wire.Request{Remove: &request})
}
