package session

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/ui/render"
)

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
		exited = options.Until.Done()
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
	release := s.lock.hold()
	_ = s.recorder.Flush(s.life) // if the keeper has died, the wait is about to end
	release()
	clock := fmt.Sprintf("%.1f s", elapsed.Seconds())
	if limit != nil && *limit < 24*time.Hour {
		clock += fmt.Sprintf(" of %g", limit.Seconds())
	}
	events, lost := s.collector.Progress()
	s.Console.Progressf("tracing: %s, %s, %s lost (Ctrl-C ends the wait)",
		clock, render.Plural(events, "event"), render.Count(lost))
}
