package session

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// progressFunc returns the events and the losses of the window so far.
type progressFunc func() (events int, lost uint64)

func wait(
	ctx context.Context, out *console.Console, options ReadOptions, keeperGone <-chan struct{}, progress progressFunc,
) {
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
	if out.Err.IsTerminal() {
		tick = time.Tick(300 * time.Millisecond)
		defer out.EndProgress()
	}
	for began := time.Now(); ; {
		select {
		case <-tick:
			showProgress(out, progress, time.Since(began), options.Wait)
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

func (s *Session) progress() (events int, lost uint64) {
	defer s.lock.hold()()
	_ = s.engine.Flush(s.life) // if the keeper has died, the wait is about to end
	return s.engine.Progress()
}

func showProgress(out *console.Console, progress progressFunc, elapsed time.Duration, limit *time.Duration) {
	clock := fmt.Sprintf("%.1f s", elapsed.Seconds())
	if limit != nil && *limit < 24*time.Hour {
		clock += fmt.Sprintf(" of %g", limit.Seconds())
	}
	events, lost := progress()
	out.Progressf("tracing: %s, %s, %s lost (Ctrl-C ends the wait)",
		clock, render.Plural(events, "event"), render.Count(lost))
}
