package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"probesh/internal/engine/collect"
	"probesh/internal/trace"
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
		keeperGone = s.engine.Gone()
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
		h.Window.Interrupted = ctx.Err() != nil
		if len(s.processes) > 0 {
			h.Window.Origin.Command = strings.Join(s.processes[len(s.processes)-1].Argv, " ")
		}
		s.engine.WarnOf(&h)
		if err := s.checkLeaders(&h); err != nil {
			return err
		}
		s.warnOfUnseen(&h)
		t = s.carried.before(h.Builder.Finish(h.Window, verdicts))
		s.warnOfUnbalanced(t)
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

// AwaitsSlowCalls reports whether the armed probes record only slow calls, and where the time goes.
func (s *Session) AwaitsSlowCalls() bool {
	defer s.lock.hold()()
	return !slices.ContainsFunc(s.probes, func(p *Probe) bool { return p.Info.Over == 0 && !p.Info.Unlisted })
}

// UseOneCPU has the shell and the keeper each run on one CPU at a time, or on all again.
func (s *Session) UseOneCPU(on bool) {
	defer s.lock.hold()()
	_ = s.engine.UseOneCPU(s.life, on) // if the keeper is gone, the next read says so
}

func (s *Session) openWindow(fresh bool) error {
	if !s.hasArmed {
		return errors.New("nothing has been armed, so there is nothing to read; " +
			"begin with arm(resolve(FILE, FUNCTION)), or load_trace(PATH)")
	}
	if err := s.engine.Commit(s.life); err != nil || !fresh {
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
func (s *Session) closeWindow() (collect.ClosedWindow, verdictFunc, error) {
	if err := s.readCounts(addHits); err != nil {
		return collect.ClosedWindow{}, nil, err
	}
	h, err := s.engine.CloseWindow(s.life)
	if err != nil {
		return h, nil, err
	}
	s.noteUsage(&h)
	s.noteTraps()
	s.warnOfUntimed(h.Untimed)
	s.lastCensus = h.Census
	verdicts := s.judgeLater(s.noteSilences(&h), h.Census)
	s.readUntil = h.Window.End
	setStates(s.probes, idle)
	_ = s.readCounts(skipHits) // the events matter more; the next request will fail too
	return h, verdicts, nil
}
