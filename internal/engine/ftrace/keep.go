package ftrace

import (
	"context"
	"errors"
	"fmt"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
)

// Keep implements engine.Keeping.
func (e *Engine) Keep(ctx context.Context, name string) error {
	if name == e.keptAs {
		return e.updateNotes(ctx)
	}
	id := e.recorder.Session().ID
	if name != "" {
		if err := e.saveNotes(ctx); err != nil {
			return err
		}
	}
	err := e.recorder.Send(ctx, wire.Request{Keep: &name})
	if err == nil {
		e.keptAs = name
	}
	if e.keptAs == "" {
		err = errors.Join(err, e.recorder.Target.RemoveNotes(ctx, id))
	}
	return err
}

func (e *Engine) updateNotes(ctx context.Context) error {
	if e.keptAs == "" {
		return nil
	}
	return e.saveNotes(ctx)
}

// Resume implements engine.Keeping.
func (e *Engine) Resume(ctx context.Context, kept wire.SessionStatus) (engine.Resumed, error) {
	if err := e.checkHostPIDs(); err != nil {
		return engine.Resumed{}, err
	}
	n, err := e.loadNotes(ctx, kept.ID)
	if err != nil {
		return engine.Resumed{}, fmt.Errorf("cannot read the notes of session %q: %w; "+
			"resume it as the user who kept it, or end it with `probesh clean --kept %[1]s`", kept.Kept, err)
	}
	probes, err := e.restore(n)
	if err != nil {
		err = fmt.Errorf("its notes are damaged (%w); end it with `probesh clean --kept %s`", err, kept.Kept)
	} else {
		err = e.recorder.Adopt(ctx, n.adoption(kept.ID), n.Files)
	}
	if err != nil {
		e.forget()
		return engine.Resumed{}, fmt.Errorf("cannot resume %q: %w", kept.Kept, err)
	}
	e.noteInstance()
	e.keptAs, e.bufferKB, e.settings.BufferKB = kept.Kept, n.BufferKB, n.BufferKB
	return engine.Resumed{Probes: probes, Settings: e.settings, Since: n.Time}, nil
}

// Salvage implements engine.Keeping.
func (e *Engine) Salvage(ctx context.Context, id string) error {
	defer e.forget()
	if err := e.recorder.Connect(ctx); err != nil {
		return err
	}
	err := e.recorder.Adopt(ctx, wire.Adopt{ID: id, Reported: e.losses()}, nil)
	if err == nil {
		err = e.recorder.Flush(ctx)
	} else if e.keptAs == "" { // the dead keeper may have removed some or all of the session
		_, err = e.recorder.Ask(ctx, wire.Request{Discard: id})
	}
	return errors.Join(err, e.recorder.Close())
}

func (e *Engine) losses() (totals []wire.Loss) {
	e.recorder.Collector.With(func(*collect.Intake) { totals = e.reader.losses() })
	return totals
}
