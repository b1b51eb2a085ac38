package ftrace

import (
	"context"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
)

// Disarm implements engine.Source.
func (e *Source) Disarm(ctx context.Context, probes []*engine.Probe) error {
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
func (e *Source) detach(probes []*engine.Probe) {
	for _, gone := range probes {
		if p := e.probes[gone.Key]; p != nil {
			p.batch = nil
			delete(e.probes, p.Key)
		}
	}
}

// rebuild replaces each batch that has lost probes by one of those that remain.
// That takes a tenth of a second, so with lazily, a large batch is left until
// half of it is gone.
func (e *Source) rebuild(ctx context.Context, lazily bool) error {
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
	return wire.Remove.Send(ctx, e.recorder, wire.Removal{Purge: true})
}

func (e *Source) replace(ctx context.Context, old *batch, remaining []*armed) error {
	if len(remaining) > 0 {
		if err := e.refreshCounts(ctx, false); err != nil {
			return err
		}
		if err := e.install(ctx, remaining, old); err != nil {
			return fmt.Errorf("cannot arm again the probes that were armed together with that one: %w", err)
		}
	}
	if err := e.removeEvents(ctx, old.events); err != nil {
		return err
	}
	err := e.recorder.Flush(ctx)
	e.recorder.With(func(*collect.Intake) { e.reader.remove(old) })
	e.batches = slices.DeleteFunc(e.batches, func(b *batch) bool { return b == old })
	return err
}

// Forget implements engine.Source.
func (e *Source) Forget() {
	e.recorder.With(func(*collect.Intake) {
		for _, b := range e.batches {
			e.reader.remove(b)
		}
	})
	e.batches, e.keptAs = nil, ""
	clear(e.probes)
}
