package session

import (
	"context"
	"errors"
	"time"

	"probesh/internal/engine/collect"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// ReadOptions are the arguments of read_trace().
type ReadOptions struct {
	// Wait is the longest to wait, or nil for no limit. With no Until either,
	// there is no wait.
	Wait  *time.Duration
	Until *Process
	Fresh bool
	Check bool
}

// Read returns the events since the last read. Cancelling ctx only ends the wait.
func (s *Session) Read(ctx context.Context, options ReadOptions) (*trace.Trace, error) {
	var t *trace.Trace
	var keeperGone <-chan struct{}
	err := s.do(func() error {
		t, s.voided = s.voided, nil
		if t != nil && options == (ReadOptions{}) {
			return nil
		}
		if t = nil; s.next.Key == 0 {
			return errors.New("nothing has been armed, so there is nothing to read; begin with arm(resolve(FILE, FUNCTION)), or load_trace(PATH)")
		}
		if s.keeper != nil {
			keeperGone = s.keeper.Gone()
		}
		return s.openWindow(options.Fresh)
	})
	if t != nil || err != nil {
		return t, err
	}
	s.wait(ctx, options, keeperGone)
	err = s.do(func() (err error) {
		t, err = s.closeWindow(ctx)
		return err
	})
	if err == nil && options.Check {
		err = s.check(t)
	}
	return t, err
}

func (s *Session) openWindow(fresh bool) error {
	if err := s.settle(); err != nil || !fresh {
		return err
	}
	if _, err := s.harvest(); err != nil {
		return err
	}
	return s.newRun()
}

func (s *Session) closeWindow(ctx context.Context) (*trace.Trace, error) {
	h, err := s.harvest()
	if err != nil {
		return nil, err
	}
	if h.Fault != nil {
		s.Console.Warnf("some events could not be decoded (%v); please report this, with the output of `probesh doctor`", h.Fault)
	}
	if h.Overrun > 0 {
		s.Console.Warnf("%s lost, because the kernel's buffer filled faster than it was read: counts are too low, and no span crosses a loss. "+
			"Add a filter, or enlarge the buffer with configure(buffer_kb=...), or --buffer-kb", render.Plural(h.Overrun, "event"))
	}
	h.Window.Interrupted = ctx.Err() != nil
	return h.Builder.Finish(h.Window, h.verdict), nil
}

// harvest is a closed window, with the means to judge its silent probes.
type harvest struct {
	collect.Harvest
	verdict func(trace.ProbeID) trace.Verdict
}

// harvest closes the window. The kernel's counts are read on both sides of it,
// so that a hit is never counted in a window that lacks its event.
func (s *Session) harvest() (h harvest, err error) {
	if err := s.tallyHits(); err != nil {
		return h, err
	}
	if err := s.flush(); err != nil {
		return h, err
	}
	h.Harvest = s.collector.Take()
	h.verdict = s.weigh(&h.Harvest)
	_ = s.markHits(s.probes) // the events matter more; the next request will fail too
	return h, nil
}
