package profiler

import (
	"slices"
	"time"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// policy says which of the threads' time the window keeps.
type policy struct {
	// period is the time between samples, or 0 if no profiler is armed.
	period int64
	// everywhere has all threads count as traced or, with isForCalls, all that have hit a probe.
	everywhere, isForCalls bool
	// within are the probes whose calls alone are kept. With none, all the time of the traced threads is.
	within []*engine.Probe
	// blamed are the waits whose culprits have yet to be kept.
	blamed []stretch
	// entered are the calls whose time so far has yet to be kept.
	entered []entered
}

type entered struct {
	thread *thread
	trace.Interval
}

// keeping is the policy's state for one thread.
type keeping struct {
	// inCalls counts its open calls of the probes in policy.within. One that never returns keeps all that follows.
	inCalls int
	// The window wants each of its stretches that begins before keepUntil.
	keepUntil int64
	// unwound and kept are the latest times for which that has been done with its history.
	unwound, kept trace.Interval
}

// keepFor sets the policy for an armed profiler or, with nil, for none.
func (t *tracker) keepFor(in *collect.Intake, armed *engine.Probe, period int64) {
	for _, p := range t.within {
		in.SetTap(p.Key, nil)
	}
	t.policy = policy{period: period}
	if armed == nil {
		return
	}
	t.everywhere, t.isForCalls = armed.Everywhere(), armed.Subject.(*Subject).IsForCalls
	if within := armed.Subject.(*Subject).Within; !followsGoroutines(within) {
		t.within = within
	}
	for _, p := range t.within {
		in.SetTap(p.Key, func(in *collect.Intake, hit *collect.Hit) {
			t.in = in
			t.takeCall(hit.Site.Role, t.thread(hit.Thread.TID()), hit.Time)
		})
	}
}

// takeCall takes a hit of a probe in policy.within. An entry may come long after its time.
func (t *tracker) takeCall(role probe.Role, th *thread, time int64) {
	switch role {
	case probe.Entry:
		th.inCalls++
		t.entered = append(t.entered, entered{th, trace.Interval{From: time, To: max(time, t.now) + 1}})
	case probe.Return:
		th.inCalls, th.keepUntil = max(0, th.inCalls-1), max(th.keepUntil, time)
	}
}

// keepsAllOf reports whether a thread needs no history, because the window gets everything.
func (t *tracker) keepsAllOf(th *thread) bool {
	return th.isTraced && len(t.within) == 0 || t.period == 0 && t.in.HasThread(th.tid)
}

func (t *tracker) wants(th *thread, from int64) bool {
	return th.inCalls > 0 || from < th.keepUntil || t.keepsAllOf(th)
}

func (t *tracker) addStretch(th *thread, s *stretch) {
	isWanted := t.wants(th, s.From)
	if isWanted {
		t.store(th, s)
	}
	if t.period == 0 {
		return
	}
	if !t.keepsAllOf(th) {
		th.stretches = append(th.stretches, *s)
		t.added++
	}
	if isWanted && (th.isTraced || th.inCalls > 0) && isWorthBlame(s, 0) {
		t.unwindHistory(s.culprit, s.Interval, 1)
		t.blamed = append(t.blamed, *s)
	}
}

func (t *tracker) addSample(th *thread, s sample) {
	if th.inCalls > 0 && !th.isTraced {
		t.toUnwind = append(t.toUnwind, s.at)
	}
	if t.wants(th, s.time) {
		t.fresh = append(t.fresh, freshSample{th, s})
	}
	if !t.keepsAllOf(th) {
		th.samples = append(th.samples, s)
		t.added++
	}
}

// isWorthBlame reports whether to look into what the culprit of a stretch did. depth counts
// the threads between it and a traced one.
func isWorthBlame(s *stretch, depth int) bool {
	const leastWait, longestChain = int64(200 * time.Microsecond), 8
	return s.culprit != nil && s.Length() >= leastWait && depth < longestChain && (depth == 0 || s.state == trace.Blocked)
}

// remainder returns what is left of a time after some has been done, and counts that as done too.
func remainder(done *trace.Interval, during trace.Interval) trace.Interval {
	if during.From < done.From || during.From > done.To {
		*done = during
		return during
	}
	during.From, done.To = done.To, max(done.To, during.To)
	return during.Clip(during)
}

// unwindHistory asks for the stacks that a thread had during a time, and for those of its culprits.
func (t *tracker) unwindHistory(th *thread, during trace.Interval, depth int) {
	during = remainder(&th.unwound, during)
	if during.Length() == 0 {
		return
	}
	need := func(p *place) {
		if p != nil && p.copy != nil {
			t.toUnwind = append(t.toUnwind, p)
		}
	}
	need(th.current.at)
	for _, s := range th.samplesIn(during) {
		need(s.at)
	}
	for _, s := range th.stretchesIn(during) {
		need(s.at)
		if isWorthBlame(&s, depth) {
			t.unwindHistory(s.culprit, s.Interval, depth+1)
		}
	}
}

// keepCulprits stores what has waited for stacks to be unwound.
func (t *tracker) keepCulprits() {
	for _, s := range t.fresh {
		t.storeSample(s.thread, s.sample)
	}
	for _, s := range t.blamed {
		t.keepHistory(s.culprit, s.Interval, 1)
	}
	for _, call := range t.entered {
		t.keepHistory(call.thread, call.Interval, 0)
	}
	t.entered = slices.Delete(t.entered, 0, len(t.entered))
	t.fresh, t.blamed = slices.Delete(t.fresh, 0, len(t.fresh)), slices.Delete(t.blamed, 0, len(t.blamed))
}

// keepHistory gives the window what a thread did during a time, and what its culprits did.
func (t *tracker) keepHistory(th *thread, during trace.Interval, depth int) {
	if depth > 0 {
		th.keepUntil = max(th.keepUntil, during.To)
	}
	during = remainder(&th.kept, during)
	if during.Length() == 0 {
		return
	}
	for _, s := range th.samplesIn(during) {
		t.storeSample(th, s)
	}
	for _, s := range th.stretchesIn(during) {
		t.store(th, &s)
		if isWorthBlame(&s, depth) {
			t.keepHistory(s.culprit, s.Interval, depth+1)
		}
	}
}
