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
func (e *Source) Keep(ctx context.Context, name string) error {
	if name == e.keptAs {
		return e.updateNotes(ctx)
	}
	id := e.recorder.SessionID()
	if name != "" {
		if err := e.saveNotes(ctx); err != nil {
			return err
		}
	}
	err := wire.Keep.Send(ctx, e.recorder, name)
	if err == nil {
		e.keptAs = name
	}
	if e.keptAs == "" {
		err = errors.Join(err, e.recorder.Target.RemoveNotes(ctx, id))
	}
	return err
}

func (e *Source) updateNotes(ctx context.Context) error {
	if e.keptAs == "" {
		return nil
	}
	return e.saveNotes(ctx)
}

// Resume implements engine.Keeping.
func (e *Source) Resume(ctx context.Context, kept wire.SessionStatus, prepare func(*engine.Probe)) (
	engine.Resumed, error,
) {
	if err := e.checkHostPIDs("it has no kept sessions"); err != nil {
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
		e.Forget()
		return engine.Resumed{}, fmt.Errorf("cannot resume %q: %w", kept.Kept, err)
	}
	for _, p := range probes {
		prepare(p)
	}
	e.noteInstance()
	e.keptAs, e.bufferKB, e.settings.BufferKB = kept.Kept, n.BufferKB, n.BufferKB
	return engine.Resumed{Probes: probes, Settings: e.settings, Since: n.Time}, nil
}

// Salvage implements engine.Keeping.
func (e *Source) Salvage(ctx context.Context, id string) error {
	if e.instanceOf != id {
		return nil
	}
	if err := e.recorder.Connect(ctx); err != nil {
		return err
	}
	err := e.recorder.Adopt(ctx, wire.Adoption{ID: id, Reported: e.losses()}, nil)
	if err == nil {
		err = e.recorder.Flush(ctx)
	} else if e.keptAs == "" { // the dead keeper may have removed some or all of the session
		err = wire.Discard.Send(ctx, e.recorder, id)
	}
	return errors.Join(err, e.recorder.Close())
}

func (e *Source) losses() (totals []wire.Loss) {
	e.recorder.With(func(*collect.Intake) { totals = e.reader.losses() })
	return totals
}
