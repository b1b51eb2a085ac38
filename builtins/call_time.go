package builtins

import (
	"errors"
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"probesh/internal/trace"
	"probesh/internal/trace/causes"
	"probesh/internal/ui/flags"
)

var errNoProfile = advisef("the trace does not say where its time went; record with arm(profiler()), or `probesh why`")

// timed is a span or a stall: some time of one thread.
type timed struct {
	profile *trace.Profile // nil if there is none
	thread  trace.Thread
	during  trace.Interval
}

func (t timed) hasCauses() bool { return t.profile != nil && t.profile.Period > 0 }

func (t timed) causes() (starlark.Value, error) {
	if !t.hasCauses() {
		return nil, errNoProfile
	}
	return causeList(causes.Of(t.profile, t.thread, t.during)), nil
}

func (t timed) cpus() starlark.Value {
	if t.profile == nil {
		return starlark.None
	}
	return listOf(causes.CoresOf(t.profile, t.thread, t.during), func(core causes.Core) starlark.Value {
		return newStruct(starlark.StringDict{
			"cpu": starlark.MakeInt(int(core.CPU)), "ns": starlark.MakeInt64(core.NS),
			"capacity": intIf(core.Capacity > 0, int64(core.Capacity)), "mhz": intIf(core.MHz > 0, int64(core.MHz)),
		})
	})
}

const cpusDoc = "the CPUs that it ran on, most used first: `cpu`, `ns`, " +
	"and where the kernel tells them `capacity` and `mhz`"

// timeAttrs say where the time of a span or a stall went.
func timeAttrs[T any](of func(T) timed) []Attr[T] {
	part := func(name, doc string, pick func(trace.Split) int64) Attr[T] {
		return Attr[T]{Name: name, Doc: doc, Get: func(v T) starlark.Value {
			t := of(v)
			if t.profile == nil {
				return starlark.None
			}
			split, known := t.profile.TimelineOf(t.thread).Split(t.during)
			return intIf(known, pick(split))
		}}
	}
	return []Attr[T]{
		part("on_cpu", "how long it had a CPU. This and the next two add up to `.duration`. They are `None` without "+
			"a profiler or `configure(scheduling=True)`, and where records were lost",
			func(s trace.Split) int64 { return s.OnCPU }),
		part("preempted", "how long it could run and had no CPU", func(s trace.Split) int64 { return s.Preempted }),
		part("blocked", "how long it slept or waited, until it was woken", func(s trace.Split) int64 { return s.Blocked }),
		{Name: "causes", Doc: "a list of Cause, largest first, that adds up to `.duration`; it needs a profiler",
			Try: func(v T) (starlark.Value, error) { return of(v).causes() }, Link: true},
		{Name: "cpus", Doc: cpusDoc, Get: func(v T) starlark.Value { return of(v).cpus() }, Link: true},
	}
}

func timeOfSpan(s *trace.Span) timed {
	thread, during := s.Extent()
	return timed{s.Profile(), thread, during}
}

func spanTimeAttrs() []Attr[*trace.Span] {
	return append(timeAttrs(timeOfSpan), Attr[*trace.Span]{Name: "syscall", Get: syscallOf,
		Doc: "a system call's `.name` and `.duration`, or `None`. With a profiler, it is the one that took a quarter or " +
			"more of the call's own time. With `raw_syscalls:sys_enter` and `sys_exit` armed, it is the longest"})
}

func syscallOf(s *trace.Span) starlark.Value {
	syscall, found := causes.SyscallOf(s)
	if !found {
		return starlark.None
	}
	return newStruct(starlark.StringDict{
		"name": starlark.String(syscall.Name), "duration": starlark.MakeInt64(syscall.Duration),
	})
}

// stall is what a Stall wraps.
type stall struct {
	timed
	isUnfinished bool
}

func stallClass() *Class[stall] {
	number := func(name, doc string, of func(stall) int64) Attr[stall] {
		return Attr[stall]{Name: name, Doc: doc, Get: func(s stall) starlark.Value { return starlark.MakeInt64(of(s)) }}
	}
	return declare("Stall", func() Class[stall] {
		attrs := []Attr[stall]{
			number("duration", "how long it took, in nanoseconds", func(s stall) int64 { return s.during.Length() }),
			number("start", "the time of the waking", func(s stall) int64 { return s.during.From }),
			number("end", "the time of the next wait there", func(s stall) int64 { return s.during.To }),
			{Name: "unfinished", Doc: "whether it was still going on as the trace ended",
				Get: func(s stall) starlark.Value { return starlark.Bool(s.isUnfinished) }},
		}
		attrs = append(attrs, threadAttrs(func(s stall) trace.Thread { return s.thread })...)
		return Class[stall]{
			Doc:   "A span that needs no probe: from a thread's waking at the place where it idles, to its next wait there.",
			Attrs: append(attrs, timeAttrs(func(s stall) timed { return s.timed })...),
			String: func(s stall) string {
				return fmt.Sprintf("<Stall of %s, %s>", causes.Who(s.thread), spellDuration(s.during.Length()))
			},
			Columns: []string{"start", "duration", "thread"},
			Row: func(s stall) []string {
				return []string{trace.Seconds(s.during.From), spellDuration(s.during.Length()), causes.Who(s.thread)}
			},
			Key: func(s stall) any { return s },
		}
	})
}

// intoNanoseconds takes a number of them, or a time such as "20ms".
func intoNanoseconds(target *int64) starlark.Unpacker {
	return unpackFunc(func(v starlark.Value) error {
		if text, isText := starlark.AsString(v); isText {
			parsed, err := flags.ParseDuration(text)
			*target = int64(parsed)
			return err
		}
		number, isNumber := starlark.AsFloat(v)
		if !isNumber || !(number >= 0 && number < math.MaxInt64) {
			return errors.New(`got ` + v.String() + `, want nanoseconds, or a time such as "20ms"`)
		}
		if number > 0 && number < 1 { // which can only be meant as seconds
			return errors.New(`got ` + v.String() + `, which is less than a nanosecond; write a time such as "20ms"`)
		}
		*target = int64(number)
		return nil
	})
}
