package doctor

import (
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine/profiler"
	"probesh/internal/session"
	"probesh/internal/trace"
	"probesh/internal/trace/causes"
)

// sourceTrials are those of the sources of events that need no uprobes.
func sourceTrials() []trial {
	return []trial{
		{"tracepoints", false, (*examination).tracepoints,
			"only tracepoint() needs them; they take CONFIG_EVENT_TRACING, and the right to mount tracefs"},
		{"samples", false, (*examination).samples,
			"why, watch and profile need them; they take CONFIG_PERF_EVENTS, and no seccomp filter on perf_event_open"},
		{"waits", false, (*examination).waits,
			"waits will have no reason; that takes CONFIG_KALLSYMS, and the sysctl kernel.kptr_restrict below 2"},
		{"wakers", false, (*examination).wakers,
			"waits will have no culprit; that takes the tracepoint sched:sched_waking"},
	}
}

func (e *examination) tracepoints() (string, error) {
	execs, err := e.session.Inventory.Tracepoint(e.ctx, "sched:sched_process_exec")
	if err != nil {
		return "", err
	}
	t, err := e.trace(session.Subject{Other: execs}, session.ArmOptions{})
	if err != nil {
		return "", err
	}
	if t.Count(trace.All()) == 0 {
		return "", errors.New("the launch of a program left no event")
	}
	return "the launch of a program was recorded", nil
}

// relayCauses returns where the time of the subject's threads of one name went.
func (e *examination) relayCauses(thread string) (list []causes.Cause, err error) {
	if e.profiled == nil {
		e.profiled, err = e.trace(session.Subject{Other: &profiler.Subject{}}, session.ArmOptions{}, relayArg)
	}
	if err != nil {
		return nil, err
	}
	profile, whole := e.profiled.Profile(), e.profiled.Window().Extent()
	for _, line := range profile.Timelines {
		if line.Traced && line.Thread.Comm == thread {
			list = append(list, causes.Of(profile, line.Thread, whole)...)
		}
	}
	return list, nil
}

func (e *examination) samples() (string, error) {
	list, err := e.relayCauses(workerName)
	if err != nil {
		return "", err
	}
	samples := 0
	for _, c := range list {
		if slices.Contains(c.Functions(), nameOf(work)) {
			samples += c.Samples
		}
	}
	if samples == 0 {
		return "", errors.New("no sample showed the function that was running")
	}
	return fmt.Sprintf("%d showed the function that was running", samples), nil
}

func (e *examination) waits() (string, error) {
	return e.findWait("a wait on a pipe was seen, with its stack", func(c causes.Cause) bool {
		return c.Reason == causes.Pipe && slices.Contains(c.Functions(), nameOf(relay))
	})
}

func (e *examination) wakers() (string, error) {
	return e.findWait("the thread that ended a wait was named", func(c causes.Cause) bool {
		return c.State == causes.Blocked && c.Culprit != nil && c.Culprit.Thread.Comm == workerName
	})
}

// findWait records again before it gives up, since on a busy machine a short wait may get no stack.
func (e *examination) findWait(found string, matches func(causes.Cause) bool) (string, error) {
	const tries = 3
	for try := 1; ; try++ {
		list, err := e.relayCauses(waiterName)
		if err != nil || slices.ContainsFunc(list, matches) {
			return found, err
		}
		if try == tries {
			return found, fmt.Errorf("none of the %d causes of a waiting thread's time showed that", len(list))
		}
		e.profiled = nil
	}
}
