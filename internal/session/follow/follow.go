// Package follow reads a session again and again, for as long as a script wants,
// in memory that does not grow.
package follow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/keeper/client"
	"probesh/internal/session"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// Options say how to cut a run into windows, and when it ends.
type Options struct {
	Every time.Duration
	// Limit is the longest to follow, or nil for no limit.
	Limit *time.Duration
	Until *session.Process
	// Keep holds on to the events, for Trace, until they take KeepBytes.
	Keep      bool
	KeepBytes int64
}

// Run is a session being followed.
type Run struct {
	session *session.Session
	options Options
	began   time.Time
	ended   bool
	// failure ended the reading. It is returned after the window that it cut short.
	failure   error
	follower  trace.Follower
	kept      []*trace.Trace
	keptBytes int64
	// overflow counts the reads for which there was no room in kept.
	overflow *trace.Trace
	thrift   thrift
}

// New returns a Run, whose time starts at its first Next.
func New(s *session.Session, options Options) *Run { return &Run{session: s, options: options} }

// Ended reports whether the last window has been returned.
func (r *Run) Ended() bool { return r.ended }

// Next waits for a window to end, and returns it; see trace.Follower. Cancelling
// ctx makes it the last. If the keeper or the link to it is lost, the events so far
// make one more window, and the error comes after that.
func (r *Run) Next(ctx context.Context) (*trace.Trace, error) {
	if r.failure != nil {
		r.ended = true
		return nil, r.failure
	}
	r.economize()
	wait, isLast := r.nextWait()
	hadExited := r.hasExited()
	read, err := r.session.Read(ctx, session.ReadOptions{Wait: &wait, Until: r.options.Until})
	hasExited := r.hasExited()
	if err == nil && hasExited && !hadExited {
		read, err = r.addRest(ctx, read)
	}
	if errors.Is(err, client.ErrGone) {
		r.failure = err
		read, err = r.addRest(ctx, read)
	}
	if err != nil {
		r.ended = true
		return nil, cmp.Or(r.failure, err)
	}
	if r.options.Keep {
		r.keep(read)
	}
	isLast = isLast || hasExited || read.Window().Interrupted || r.failure != nil
	r.ended = isLast && r.failure == nil
	return r.follower.Next(read, isLast), nil
}

func (r *Run) keep(read *trace.Trace) {
	limit := r.options.KeepBytes
	if r.keptBytes < limit {
		r.kept, r.keptBytes = append(r.kept, read), r.keptBytes+read.Bytes()
		return
	}
	if r.overflow == nil {
		r.session.Console.Warn(note.MemoryLimit, "the events that are kept have reached the memory limit of %s, "+
			"so later ones are only counted. Raise the limit with configure(memory_mb=...), or --memory-mb",
			render.Bytes(limit))
	}
	r.overflow = trace.JoinCounts(r.overflow, read).AsTruncated()
}

// nextWait keeps the windows' ends on their marks, however long each took to use.
func (r *Run) nextWait() (wait time.Duration, isLast bool) {
	if r.began.IsZero() {
		r.began = time.Now()
	}
	elapsed := time.Since(r.began)
	wait = r.options.Every - elapsed%r.options.Every
	if limit := r.options.Limit; limit != nil && *limit-elapsed <= wait {
		return max(0, *limit-elapsed), true
	}
	return wait, false
}

func (r *Run) hasExited() bool { return r.options.Until != nil && !r.options.Until.Running() }

// addRest adds the events that are still unread, as when a process exited just after
// the read had closed. read is nil if that failed.
func (r *Run) addRest(ctx context.Context, read *trace.Trace) (*trace.Trace, error) {
	rest, err := r.session.Read(ctx, session.ReadOptions{})
	switch {
	case err != nil:
		return read, err
	case read == nil:
		return rest, nil
	}
	return trace.Join([]*trace.Trace{read, rest}), nil
}

// Trace returns all the windows so far as one, or nil before the first. Without
// Keep it has their counts, losses and verdicts, but no events.
func (r *Run) Trace() *trace.Trace {
	if len(r.kept) > 1 {
		r.kept = []*trace.Trace{trace.Join(r.kept)}
	}
	switch {
	case len(r.kept) == 0:
		return r.Counts()
	case r.overflow != nil:
		return trace.Join([]*trace.Trace{r.kept[0], r.overflow})
	}
	return r.kept[0]
}

// Counts is Trace without the events, which costs next to nothing.
func (r *Run) Counts() *trace.Trace { return r.follower.Counts() }
