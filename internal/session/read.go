package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/collect"
	"probesh/internal/render"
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

func (s *Session) wait(ctx context.Context, options ReadOptions, keeperGone <-chan struct{}) {
	if options.Wait == nil && options.Until == nil {
		return
	}
	var deadline, tick <-chan time.Time
	var exited <-chan struct{}
	if options.Wait != nil {
		deadline = time.After(*options.Wait)
	}
	if options.Until != nil {
		exited = options.Until.done
	}
	if s.Console.Err.IsTerminal() {
		tick = time.Tick(300 * time.Millisecond)
		defer s.Console.EndProgress()
	}
	for began := time.Now(); ; {
		select {
		case <-tick:
			s.showProgress(time.Since(began), options.Wait)
			continue
		case <-exited:
			awaitSharedInterrupt(ctx, options.Until)
		case <-ctx.Done():
		case <-deadline:
		case <-keeperGone:
		}
		return
	}
}

// awaitSharedInterrupt covers a Ctrl-C that has killed the program, and is still
// on its way to us. It must end this wait, not the script.
func awaitSharedInterrupt(ctx context.Context, p *Process) {
	if code, _ := p.ExitCode(); code == 128+int(unix.SIGINT) {
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Session) showProgress(elapsed time.Duration, limit *time.Duration) {
	s.mu.Lock()
	_ = s.flush() // if the keeper has died, the wait is about to end
	s.mu.Unlock()
	clock := fmt.Sprintf("%.1f s", elapsed.Seconds())
	if limit != nil && *limit < 24*time.Hour {
		clock += fmt.Sprintf(" of %g", limit.Seconds())
	}
	events, lost := s.collector.Progress()
	s.Console.Progressf("tracing: %s, %s, %s lost (Ctrl-C ends the wait)", clock, render.Plural(events, "event"), render.Count(lost))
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

// check reports each silent probe. A silent control makes the run void.
func (s *Session) check(t *trace.Trace) error {
	var order []trace.Verdict
	names := map[trace.Verdict][]string{}
	var void error
	for _, name := range t.Names() {
		v := t.Verdict(name)
		switch info, _ := t.Probe(name); {
		case v.Code == trace.Fired:
		case info.Control && void == nil:
			void = fmt.Errorf("the run is void: the control probe %s never fired, so no count or zero here can be trusted\n%s: %s", name, v.Code, v.Reason)
		default:
			if names[v] == nil {
				order = append(order, v)
			}
			names[v] = append(names[v], name)
		}
	}
	warnings := make([]string, len(order))
	for i, v := range order {
		warnings[i] = fmt.Sprintf("no events from %s: %s: %s", s.nameList(names[v]), v.Code, v.Reason)
	}
	s.warnBriefly(warnings)
	if void != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.voided = t; s.Interactive {
			void = fmt.Errorf("%w\nread_trace(check=False) returns this run's events all the same", void)
		}
	}
	return void
}

func (s *Session) nameList(names []string) string {
	const shown = 8
	if len(names) <= shown+1 || s.Console.Verbose() {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:shown], ", "), render.Count(len(names)-shown))
}
