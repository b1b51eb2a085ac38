package builtins

import (
	"context"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"probesh/internal/session"
	"probesh/internal/session/follow"
	"probesh/internal/trace"
)

// followEvery is how long a finished call may wait to be seen.
const followEvery = 100 * time.Millisecond

func streamArgs() []Arg {
	return []Arg{
		{"until", "a Process, whose exit ends it"},
		{"keep", "keep every event for the Stream's `.trace`, up to the limit of `configure(memory_mb=…)`"},
		{"check", "at the end, give each silent probe's verdict on standard error, and fail if a control is silent"},
	}
}

func followBuiltin() Def {
	return Def{Name: "follow", Fn: callFollow, Help: Help{
		Params: "seconds=None, until=None, keep=False, check=True, unfinished=False",
		Doc: `Returns a Stream of the calls as they finish, in flat memory. Each is a Span, or an Event if its
			probe records no returns. It goes on for ` + "`seconds`, or `until`" + `, or to Ctrl-C.`,
		Args: append(streamArgs(),
			Arg{"unfinished", "also give the Event of each entry whose call did not return"}),
		Example: "for call in follow(until = launch([\"ls\", \"/\"], stdout = \"/dev/null\")):\n    last = call",
	}}
}

func intervalsBuiltin() Def {
	return Def{Name: "intervals", Fn: callIntervals, Help: Help{
		Params: "every, seconds=None, until=None, keep=False, check=True",
		Doc: "Returns a Stream of Traces, one for `every` so many seconds. It ends as `follow()` does. " +
			"Each counts the calls that began in it, and has the spans that ended in it, whenever they began.",
		Args:    streamArgs(),
		Example: "counts = [each.count() for each in intervals(0.1, seconds = 0.3)]",
	}}
}

// itemsFunc returns a function that gives a window's items one by one, and then nil.
type itemsFunc func(*trace.Trace) func() starlark.Value

// stream is the value of follow() and intervals().
type stream struct {
	host    *Host
	run     *follow.Run
	itemsOf itemsFunc
	// nextItem gives the items of the latest window.
	nextItem func() starlark.Value
	// check says that silent probes are to be reported at the end.
	check bool
	// void is the error of a silent control, which follows the last item.
	void error
}

func callFollow(c *Call) (starlark.Value, error) {
	options, check, unfinished := follow.Options{Every: followEvery}, true, false
	if err := c.Unpack("seconds??", intoLimit(&options.Limit), "until??", processClass().Into(&options.Until),
		"keep??", &options.Keep, "check??", &check, "unfinished??", &unfinished); err != nil {
		return nil, err
	}
	return newStream(c, options, check, func(window *trace.Trace) func() starlark.Value {
		calls := window.Calls(unfinished)
		return func() starlark.Value { return nextCall(calls) }
	})
}

func traceCalls(t *trace.Trace, c *Call) (starlark.Value, error) {
	var unfinished bool
	if err := c.Unpack("unfinished?", &unfinished); err != nil {
		return nil, err
	}
	class := declare("Calls", func() Class[*trace.Calls] { return Class[*trace.Calls]{} })
	return callIterator{&object[*trace.Calls]{class, t.Calls(unfinished)}}, nil
}

// callIterator is the value of Trace.calls(), which one loop uses up.
type callIterator struct{ *object[*trace.Calls] }

func (it callIterator) Iterate() starlark.Iterator { return it }
func (it callIterator) Done()                      {}

func (it callIterator) Next(item *starlark.Value) bool {
	call := nextCall(it.value)
	if call != nil {
		*item = call
	}
	return call != nil
}

func nextCall(calls *trace.Calls) starlark.Value {
	switch call, found := calls.Next(); {
	case !found:
		return nil
	case call.Span != nil:
		return spanClass().New(call.Span)
	default:
		return eventClass().New(call.Event)
	}
}

func callIntervals(c *Call) (starlark.Value, error) {
	options, check := follow.Options{}, true
	if err := c.Unpack("every", intoSeconds(&options.Every), "seconds??", intoLimit(&options.Limit),
		"until??", processClass().Into(&options.Until), "keep??", &options.Keep, "check??", &check); err != nil {
		return nil, err
	}
	if options.Every < time.Millisecond {
		return nil, fmt.Errorf("%s: an interval of %s is too short; give 0.001 seconds or more", c.Name, options.Every)
	}
	return newStream(c, options, check, func(window *trace.Trace) func() starlark.Value {
		only := newTrace(window)
		return func() (item starlark.Value) {
			item, only = only, nil
			return item
		}
	})
}

func intoLimit(target **time.Duration) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		*target = new(time.Duration)
		return intoSeconds(*target).Unpack(v)
	})
}

func newStream(c *Call, options follow.Options, check bool, itemsOf itemsFunc) (starlark.Value, error) {
	limits, err := c.Session.Configure(func(*session.Limits) {})
	options.KeepBytes = limits.MemoryBytes
	none := func() starlark.Value { return nil }
	s := &stream{host: c.Host, run: follow.New(c.Session, options), itemsOf: itemsOf, nextItem: none, check: check}
	return streamValue{&object[*stream]{streamClass(), s}}, err
}

func streamClass() *Class[*stream] {
	return declare("Stream", func() Class[*stream] {
		return Class[*stream]{
			Doc: `What is recorded, as it comes, for a ` + "`for`" + ` loop. During the loop, Ctrl-C ends the stream and
				not the script. After a ` + "`break`" + `, another loop goes on from there.`,
			Attrs: []Attr[*stream]{
				{Name: "start", Doc: "when its first window opened, or `None` before the loop", Get: (*stream).start},
				{Name: "trace", Get: (*stream).trace,
					Doc: "a Trace of the whole so far, or `None` before the loop; " +
						"without `keep` it has counts, losses and verdicts, but no events"},
			},
		}
	})
}

func (s *stream) start() starlark.Value {
	if whole := s.run.Counts(); whole != nil {
		return starlark.MakeInt64(whole.Window().Start)
	}
	return starlark.None
}

func (s *stream) trace() starlark.Value {
	if whole := s.run.Trace(); whole != nil {
		return newTrace(whole)
	}
	return starlark.None
}

// streamValue makes a Stream iterable.
type streamValue struct{ *object[*stream] }

// Iterate implements starlark.Iterable. The loop takes Ctrl-C, body and all.
func (v streamValue) Iterate() starlark.Iterator {
	host := v.value.host
	ctx, release := host.Interrupts.Claim(host.thread.Local(threadStateKey).(threadState).ctx)
	return &streamIterator{stream: v.value, thread: host.thread, ctx: ctx, release: release}
}

type streamIterator struct {
	*stream
	thread  *starlark.Thread
	ctx     context.Context
	release func() bool
}

func (it *streamIterator) Done() {
	it.run.Pause()
	it.release()
}

func (it *streamIterator) Next(item *starlark.Value) bool {
	next, err := it.next(it.ctx)
	if err != nil {
		it.thread.Cancel(err.Error()) // an iterator has no other way to fail
	}
	if next != nil {
		*item = next
	}
	return next != nil
}

// next waits for the next item. It returns nil at the end.
func (s *stream) next(ctx context.Context) (starlark.Value, error) {
	for {
		if item := s.nextItem(); item != nil {
			return item, nil
		}
		if s.run.Ended() {
			void := s.void
			s.void = nil
			return nil, void
		}
		s.host.Console.Flush()
		window, err := s.run.Next(ctx)
		if err != nil {
			return nil, err
		}
		if s.check && s.run.Ended() { // before the last items, so that an answer for those has the warnings
			s.void = session.ReportSilences(s.host.Console, s.run.Counts())
		}
		s.nextItem = s.itemsOf(window)
	}
}
