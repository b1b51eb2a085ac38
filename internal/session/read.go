package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"probesh/internal/engine/collect"
	"probesh/internal/probe"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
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
		voided := s.voided
		s.voided = nil
		if voided != nil && options == (ReadOptions{}) {
			t = voided
			return nil
		}
		keeperGone = s.recorder.Gone()
		return s.openWindow(options.Fresh)
	})
	if t != nil || err != nil {
		return t, err
	}

	wait(ctx, s.Console, options, keeperGone, s.progress)
	err = s.do(func() error {
		h, verdicts, err := s.closeWindow()
		if err != nil {
			return err
		}
		warnOfLosses(s.Console, &h)
		warnOfDoubts(s.Console, h.Doubts)
		h.Window.Interrupted = ctx.Err() != nil
		h.Window.Origin = originOf(s.recorder.Greeting(), s.processes)
		inUse := s.engineInUse()
		h.Window.Origin.Engine = string(inUse.Name)
		warnOfNotices(s.Console, h.Notices, inUse, s.limits.Limits().StackKB)
		if err := s.checkLeaders(&h); err != nil {
			return err
		}
		s.warnOfUnseen(&h)
		t = s.carried.before(h.Builder.Finish(h.Window, verdicts))
		return s.carried.drop(s.life)
	})
	if err != nil || !options.Check {
		return t, err
	}

	void := ReportSilences(s.Console, t)
	if void == nil {
		return t, nil
	}
	defer s.lock.hold()()
	s.voided = t
	if s.Interactive {
		return t, fmt.Errorf("%w\nread_trace(check=False) returns this run's events all the same", void)
	}
	return t, void
}

func (s *Session) openWindow(fresh bool) error {
	if s.lastKey == 0 {
		return errors.New("nothing has been armed, so there is nothing to read; " +
			"begin with arm(resolve(FILE, FUNCTION)), or load_trace(PATH)")
	}
	if err := s.commit(); err != nil || !fresh {
		return err
	}
	if _, _, err := s.closeWindow(); err != nil {
		return err
	}
	if err := s.carried.drop(s.life); err != nil {
		return err
	}
	return s.newRun()
}

// closeWindow also returns the means to judge the window's silent probes. The kernel's
// counts are read on both sides of it, so that a hit is never counted in a window that
// lacks its event.
func (s *Session) closeWindow() (collect.Harvest, verdictFunc, error) {
	if err := s.readCounts(addHits); err != nil {
		return collect.Harvest{}, nil, err
	}
	if err := s.recorder.Flush(s.life); err != nil {
		return collect.Harvest{}, nil, err
	}
	h := s.collector.Harvest()
	verdicts := s.judgeLater(s.noteSilences(&h), h.Census)
	s.readUntil = h.Window.End
	setStates(s.probes, idle)
	_ = s.readCounts(skipHits) // the events matter more; the next request will fail too
	return h, verdicts, nil
}

func warnOfDoubts(out *console.Console, doubts []collect.Doubt) {
	for _, doubt := range doubts {
		advice := `add one, as in "arg0:s32" or "$ret:s32"`
		if doubt.Label == probe.RetvalLabel {
			advice = `give it one, as in retval = "s32" or --retval-type s32`
		}
		out.Warnf("%s of %s has no type, and was read as 64 bits: %d is %d if it is an int; %s",
			doubt.Label, doubt.Probe, doubt.Value, int32(doubt.Value), advice)
	}
}

func warnOfLosses(out *console.Console, h *collect.Harvest) {
	if h.Fault != nil {
		out.Warnf("some events could not be decoded (%v); please report this, with the output of `probesh doctor`",
			h.Fault)
	}
	if h.Overrun > 0 {
		out.Warnf("%s lost, because the kernel's buffer filled faster than it was read: "+
			"counts are too low, and no span crosses a loss. "+
			"Add a filter, or enlarge the buffer with configure(buffer_kb=...), or --buffer-kb",
			render.Plural(h.Overrun, "event"))
	}
}
