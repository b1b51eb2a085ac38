package ftrace

import (
	"context"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
)

// Disarm implements engine.Engine.
func (e *Engine) Disarm(ctx context.Context, probes []*engine.Probe) error {
	if err := e.recorder.Flush(ctx); err != nil {
		return err
	}
	e.detach(probes)
	if err := e.rebuild(ctx, e.keptAs == ""); err != nil {
		return err
	}
	return e.updateNotes(ctx)
}

// detach takes probes out of their batches, which still hold their sites until the
// next rebuild.
func (e *Engine) detach(probes []*engine.Probe) {
	for _, gone := range probes {
		if p := e.probes[gone.Key]; p != nil {
			p.batch, p.DisarmedAt = nil, e.recorder.Now()
			delete(e.probes, p.Key)
		}
	}
	e.waiting = e.stillArmed(e.waiting)
}

// rebuild replaces each batch that has lost probes by one of those that remain.
// That takes a tenth of a second, so with lazily, a large batch is left until
// half of it is gone.
func (e *Engine) rebuild(ctx context.Context, lazily bool) error {
	const small = 32
	replaced := false
	for _, old := range slices.Clone(e.batches) {
		remaining := old.remaining()
		canStay := lazily && len(remaining) > max(small, len(old.probes)/2)
		if len(remaining) == len(old.probes) || canStay {
			continue
		}
		if err := e.replace(ctx, old, remaining); err != nil {
			return err
		}
		replaced = true
	}
	if !replaced {
		return nil
	}
	// Deleting a definition clears the buffer, so it waits for a quiet moment.
	recording, err := e.pollRecording(ctx)
	if err != nil || recording {
		return err
	}
	return e.recorder.Send(ctx, wire.Request{Remove: &wire.Remove{Purge: true}})
}

func (e *Engine) replace(ctx context.Context, old *batch, remaining []*armed) error {
	if len(remaining) > 0 {
		if err := e.refreshCounts(ctx, false); err != nil {
			return err
		}
		if err := e.install(ctx, remaining, installation{predecessor: old}); err != nil {
			return fmt.Errorf("cannot arm again the probes that were armed together with that one: %w", err)
		}
	}
	if err := e.removeEvents(ctx, old.events); err != nil {
		return err
	}
	err := e.recorder.Flush(ctx)
	e.recorder.Collector.With(func(*collect.Intake) { e.reader.remove(old) })
	e.batches = slices.DeleteFunc(e.batches, func(b *batch) bool { return b == old })
	return err
}

// forget drops all that was in the kernel, without touching the kernel.
func (e *Engine) forget() {
	e.recorder.Collector.With(func(*collect.Intake) {
		for _, b := range e.batches {
			e.reader.remove(b)
		}
	})
	e.batches, e.waiting, e.keptAs = nil, nil, ""
	clear(e.probes)
}
