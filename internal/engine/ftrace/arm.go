package ftrace

import (
	"context"
	"errors"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/client"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/render"
)

// Arm implements engine.Source.
func (e *Source) Arm(ctx context.Context, wanted []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	probes := make([]*armed, len(wanted))
	for i, p := range wanted {
		probes[i] = &armed{Probe: p, Tracepoint: tracepoint.Of(p), stringBytes: e.settings.StringBytes}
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

func (e *Source) arm(ctx context.Context, probes []*armed, partial bool) ([]engine.Refusal, error) {
	// Stacks are large, and a kept session has nobody to drain its buffer.
	first := probes[0]
	large := first.Everywhere() || first.HasStacks()
	if err := e.ensureBuffer(ctx, large); err != nil {
		return nil, err
	}
	return e.installAll(ctx, probes, partial)
}

// Commit implements engine.Committer.
func (e *Source) Commit(ctx context.Context) error { return e.rebuild(ctx, false) }

// installAll makes a batch of each tracepoint, and one of the rest. It disarms the
// probes that are refused.
func (e *Source) installAll(ctx context.Context, probes []*armed, partial bool) ([]engine.Refusal, error) {
	var refusals []engine.Refusal
	for _, group := range groups(probes) {
		for len(group) > 0 {
			err := e.install(ctx, group, nil)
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
			if !partial {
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

func (e *Source) stillArmed(probes []*armed) []*armed {
	return slices.DeleteFunc(slices.Clone(probes), func(p *armed) bool { return e.probes[p.Key] != p })
}

// install puts probes into a new batch, which takes over from a predecessor if there is one.
func (e *Source) install(ctx context.Context, probes []*armed, predecessor *batch) error {
	events, err := e.enable(ctx, probes)
	if err != nil {
		return err
	}
	b, err := newBatch(events, probes)
	if err != nil {
		return errors.Join(err, e.removeEvents(ctx, events))
	}
	now := e.recorder.Now()
	e.recorder.With(func(in *collect.Intake) {
		// Records that came before we knew their format are gone.
		e.reader.add(in, b, max(now, in.Watermark()), predecessor)
	})
	e.batches = append(e.batches, b)
	for _, p := range probes {
		p.batch, p.offset = b, int64(p.count.Hits)
	}
	recording, err := e.pollRecording(ctx)
	if err != nil || !recording {
		return err
	}
	return e.skipHits(ctx, probes) // the hits before now were not recorded
}

// enable defines the events of probes and enables them. After an error, none is left.
func (e *Source) enable(ctx context.Context, probes []*armed) ([]*schema.Event, error) {
	events, err := e.layOut(probes)
	if err != nil {
		return nil, err
	}
	e.lastEvent += wire.EventID(len(events))
	e.warnIfSlow(events)
	var request []wire.Event
	for _, event := range events {
		request = append(request, event.Event)
	}
	reply, err := wire.Install.Call(ctx, e.recorder, request)
	for i, defined := range reply[:min(len(reply), len(events))] {
		events[i].Format = defined.Format
		if e.console.Verbose() {
			e.showDefinitions(events[i], defined.Lines)
		}
	}
	if err != nil {
		return nil, explain(err, events, probes)
	}
	return events, nil
}

func (e *Source) layOut(probes []*armed) ([]*schema.Event, error) {
	if probes[0].Tracepoint != nil {
		return e.layOutTracepoint(probes[0])
	}
	var layout schema.Layout
	for _, p := range probes {
		if err := layout.Add(p.spec()); err != nil {
			return nil, &refusalError{probes: []*armed{p}, cause: err}
		}
	}
	return layout.Events(e.lastEvent + 1), nil
}

func (e *Source) warnIfSlow(events []*schema.Event) {
	const slowSites, slowBatches = 20_000, 25 // each a second's worth or more
	if len(e.batches) == slowBatches {
		e.console.Warn("slow_arming", "under ftrace, each call of arm() adds 40 ms or more to the time that probesh "+
			"takes to end; arm a list of functions in one call")
	}
	sites := 0
	for _, event := range events {
		sites += len(event.Sites)
	}
	if sites > slowSites {
		e.console.Warn("slow_arming", "defining %s will be slow, since the kernel compares each with all the others; "+
			"narrow the pattern if you can", render.Plural(sites, "site"))
	}
}

func (e *Source) showDefinitions(event *schema.Event, lines []string) {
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

func (e *Source) removeEvents(ctx context.Context, events []*schema.Event) error {
	var request wire.Removal
	for _, event := range events {
		request.Events = append(request.Events, event.ID)
	}
	return wire.Remove.Send(ctx, e.recorder, request)
}
