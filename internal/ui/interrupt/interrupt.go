// Package interrupt decides what a signal stops: Ctrl-C ends a wait that has
// claimed it, or else the running task; other signals end the whole program, at
// once or after it has finished with what it has.
package interrupt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// ErrInterrupted is the cause of a context that Ctrl-C cancelled.
var ErrInterrupted = errors.New("interrupted")

// SignalError is the cause of a context that a fatal signal cancelled.
type SignalError struct{ Signal syscall.Signal }

func (e SignalError) Error() string { return e.Signal.String() }

// Router hands each signal to whatever it should stop.
type Router struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	signals chan os.Signal
	settled chan struct{}

	mu     sync.Mutex
	claims []context.CancelCauseFunc // innermost last
	shield func()
	// claimedAt is when a claim took Ctrl-C, until that claim is released.
	claimedAt time.Time

	finishesFirst bool
	// ending is cancelled when End has let the program finish first, which was at endingAt.
	ending      context.Context
	beginEnding context.CancelCauseFunc
	endingAt    time.Time
}

// echoWindow is how soon a second SIGINT is only the first one again: timeout(1)
// sends it both to the process and to its group.
const echoWindow = 50 * time.Millisecond

// insistAfter is how much later a second SIGTERM or SIGHUP means "stop now". Sooner,
// it is the same one by another way, as from both the terminal and the shell.
const insistAfter = time.Second

// Listen starts routing the process's signals, for the rest of its life.
func Listen() *Router {
	r := &Router{signals: make(chan os.Signal, 8), settled: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	r.ending, r.beginEnding = context.WithCancelCause(context.Background())
	signal.Notify(r.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(r.signals, syscall.SIGHUP)
	}
	// With SIGPIPE handled, a write to a closed pipe fails instead of killing
	// us before the clean-up. Ignoring it would be inherited by what we launch.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go r.route()
	return r
}

// Context is cancelled when the program should end; its cause says why.
func (r *Router) Context() context.Context { return r.ctx }

// Stop asks the program to end, as a fatal signal does.
func (r *Router) Stop(cause error) { r.stop(cause) }

// FinishFirst makes End cancel only the claims, present and later, so that the program runs to its end.
func (r *Router) FinishFirst() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finishesFirst = true
}

// End is Stop, unless the program has asked to finish first. SIGTERM and SIGHUP call it.
func (r *Router) End(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, isSignal := errors.AsType[SignalError](cause)
	switch {
	case !r.finishesFirst:
		r.stop(cause)
	case r.ending.Err() == nil:
		r.beginEnding(cause)
		r.endingAt = time.Now()
		for _, cancel := range r.claims {
			cancel(cause)
		}
	case isSignal && time.Since(r.endingAt) > insistAfter:
		r.stop(cause)
	}
}

// Ending is closed once End has let the program finish first.
func (r *Router) Ending() <-chan struct{} { return r.ending.Done() }

// Claim returns a context that Ctrl-C cancels instead of its parent, until
// release is called. Release reports whether Ctrl-C was pressed. A second
// Ctrl-C goes to the next claim out, and with none left, ends the program.
func (r *Router) Claim(parent context.Context) (ctx context.Context, release func() bool) {
	ctx, cancel := context.WithCancelCause(parent)
	r.mu.Lock()
	depth := len(r.claims)
	r.claims = append(r.claims, cancel)
	if cause := context.Cause(r.ending); cause != nil {
		cancel(cause)
	}
	r.mu.Unlock()

	return ctx, sync.OnceValue(func() bool {
		r.settle()
		r.mu.Lock()
		defer r.mu.Unlock()
		spent := len(r.claims) <= depth
		r.claimedAt = time.Time{}
		r.claims = r.claims[:min(depth, len(r.claims))]
		cancel(nil)
		return spent
	})
}

// Shield keeps Ctrl-C from ending the program: one that nothing has claimed
// calls unclaimed instead.
func (r *Router) Shield(unclaimed func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shield = unclaimed
}

// settle returns once the signals that have arrived are routed. A terminal
// sends Ctrl-C to the traced program too, and a wait that sees that program
// die first must still be the one that takes the signal.
func (r *Router) settle() {
	// Stop waits for the runtime to deliver the signals that it holds.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, syscall.SIGINT)
	signal.Stop(barrier)
	r.signals <- nil
	<-r.settled
}

func (r *Router) route() {
	for received := range r.signals {
		switch sig, isSignal := received.(syscall.Signal); {
		case !isSignal:
			r.settled <- struct{}{}
		case sig == syscall.SIGINT:
			r.interrupt()
		case sig == syscall.SIGQUIT:
			r.stop(SignalError{sig})
		default:
			r.End(SignalError{sig})
		}
	}
}

func (r *Router) interrupt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch last := len(r.claims) - 1; {
	case time.Since(r.claimedAt) < echoWindow:
	case last >= 0:
		r.claims[last](ErrInterrupted)
		r.claims, r.claimedAt = r.claims[:last], time.Now()
	case r.shield != nil:
		go r.shield() // It may block on the terminal, and later signals must not.
	default:
		r.stop(ErrInterrupted)
	}
}

// Supervise returns work's error, or the cause if the program is told to end.
// Work that does not return within patience after that is left running.
func (r *Router) Supervise(patience time.Duration, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return cmp.Or(context.Cause(r.ctx), err, context.Cause(r.ending))
	case <-r.ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(patience):
	}
	return context.Cause(r.ctx)
}
