package session

import (
	"bytes"
	"context"
	"fmt"

	"probesh/internal/session/inventory"
	"probesh/internal/target"
	"probesh/internal/trace"
	"probesh/internal/trace/tracefile"
)

// carried is the events of a kept session that a probesh took from the kernel, and ended
// without reading. They lie beside the session's notes until one reads them.
type carried struct {
	notes target.Notes
	id    string
	trace *trace.Trace // nil if there are none
}

// loadCarried takes notes that cannot be loaded for none, as most sessions have none.
func loadCarried(ctx context.Context, notes target.Notes, session string, limit int64) (carried, error) {
	c := carried{notes: notes, id: inventory.UnreadID(session)}
	data, missing := notes.LoadNotes(ctx, c.id)
	if missing != nil {
		return c, nil
	}
	t, err := tracefile.Read(data, limit)
	if err != nil {
		return c, fmt.Errorf("the events that were left unread last time cannot be read now: %w; "+
			"raise memory_mb if that is the cause, or end the session with `probesh clean --kept`", err)
	}
	c.trace = t
	return c, nil
}

// before returns the carried events, followed by those of t.
func (c *carried) before(t *trace.Trace) *trace.Trace {
	if c.trace == nil {
		return t
	}
	return trace.Join([]*trace.Trace{c.trace, t})
}

// drop is for events that have been read.
func (c *carried) drop(ctx context.Context) error {
	if c.trace == nil {
		return nil
	}
	c.trace = nil
	return c.notes.RemoveNotes(ctx, c.id)
}

// leaveKept brings a kept session's notes up to date, for the probesh that resumes it.
func (s *Session) leaveKept() error {
	if !s.engine.Draining() {
		return s.engine.Keep(s.life, s.keptAs)
	}
	h, _, err := s.closeWindow()
	if err != nil {
		return err
	}
	t := h.Builder.Finish(h.Window, nil)
	t.DropGauges() // a gauge would wait for the lock that we hold, and whoever reads these events has its own
	if t.Len() > 0 || t.Count(trace.All()) > 0 || h.Overrun > 0 {
		var data bytes.Buffer
		if err := tracefile.Write(&data, s.carried.before(t)); err != nil {
			return err
		}
		if err := s.Target.SaveNotes(s.life, inventory.UnreadID(s.engine.SessionID()), data.Bytes()); err != nil {
			return err
		}
	}
	return s.engine.Keep(s.life, s.keptAs)
}
