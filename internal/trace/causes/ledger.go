package causes

import (
	"slices"

	"probesh/internal/trace"
)

// ledger adds up stretches of threads' time by what they were doing.
type ledger struct {
	*sites
	profile *trace.Profile
	// waiters is the chain of threads that this ledger's time held up, and then its own thread.
	waiters []trace.Thread
	// leastBlamed is the least time of a cause that gets a culprit. Negative is none at all.
	leastBlamed int64

	entries map[entryKey]*entry
	// running is time that has yet to be shared out among samples.
	running int64
	samples map[*trace.Place]tally
}

// tally is some samples. Their weight allows for those that stand for more time than others.
type tally struct{ count, weight int }

func (t tally) plus(other tally) tally { return tally{t.count + other.count, t.weight + other.weight} }

type entryKey struct {
	state  State
	reason Reason
	site   *site
}

// entry is the time at one site.
type entry struct {
	ns      int64
	samples int
	blamed  map[*trace.Thread]*blame
}

// blame is the waits that one thread is the culprit of.
type blame struct {
	ns     int64
	during []trace.Interval
}

func newLedger(profile *trace.Profile) *ledger {
	return (&ledger{sites: newSites(), profile: profile}).newLedger()
}

// newLedger returns an empty one for the same profile.
func (l *ledger) newLedger() *ledger {
	return &ledger{sites: l.sites, profile: l.profile, entries: map[entryKey]*entry{}, samples: map[*trace.Place]tally{}}
}

func (l *ledger) charge(state State, reason Reason, at *site, ns int64) *entry {
	if ns <= 0 {
		return nil
	}
	key := entryKey{state, reason, at}
	e := l.entries[key]
	if e == nil {
		e = &entry{}
		l.entries[key] = e
	}
	e.ns += ns
	return e
}

// add accounts for all of a thread's time in an interval.
func (l *ledger) add(thread trace.Thread, during trace.Interval) {
	line := l.profile.TimelineOf(thread)
	unknown := during.Length()
	stretches := line.StretchesIn(during)
	for i := range stretches {
		s := &stretches[i]
		part := s.Clip(during)
		unknown -= part.Length()
		if s.State == trace.Running {
			l.addRunning(int32(s.CPU), part)
		} else {
			l.addPause(line, s, part)
		}
	}
	for _, sample := range line.SamplesIn(during) {
		l.samples[sample.At] = l.samples[sample.At].plus(tally{1, 1 << sample.Halvings})
	}
	l.charge(Unknown, Unrecorded, l.nowhere, unknown)
}

func (l *ledger) addRunning(cpu int32, during trace.Interval) {
	stolen := l.profile.Overlap(trace.Lapse{Kind: trace.Stolen, Owner: cpu}, during)
	unsampled := min(during.Length()-stolen, l.profile.Overlap(trace.Lapse{Kind: trace.Unsampled, Owner: cpu}, during))
	l.charge(Running, Interrupt, l.nowhere, stolen)
	l.charge(Unknown, Unrecorded, l.nowhere, unsampled)
	l.running += during.Length() - stolen - unsampled
}

func (l *ledger) addPause(line *trace.Timeline, s *trace.Stretch, during trace.Interval) {
	at := l.siteOf(line.PlaceOf(s))
	if s.State == trace.Halted {
		l.blame(l.charge(Blocked, GC, at, during.Length()), s.Culprit, during, during.Length())
		return
	}
	if s.State == trace.Blocked {
		e := l.charge(Blocked, at.blocked, at, during.Length())
		// Whoever ends a sleep early, or finishes a write, did not make it last.
		if at.blocked != Sleep && at.blocked != Disk {
			l.blame(e, s.Culprit, during, during.Length())
		}
		return
	}
	throttled := during.Length()
	if s.State != trace.Throttled {
		throttled = l.profile.Overlap(trace.Lapse{Kind: trace.OverQuota, Owner: line.Thread.PID}, during)
	}
	l.charge(Runnable, Throttled, at, throttled)
	reason, rest := Preempted, during.Length()-throttled
	if s.State == trace.Woken {
		reason = Woken
	}
	e := l.charge(Runnable, reason, at, rest)
	if throttled == 0 {
		l.blame(e, s.Culprit, during, rest)
	}
}

func (l *ledger) blame(e *entry, culprit *trace.Thread, during trace.Interval, ns int64) {
	if e == nil || culprit == nil || l.leastBlamed < 0 || len(l.waiters) >= longestChain {
		return
	}
	if slices.ContainsFunc(l.waiters, func(t trace.Thread) bool { return t.Flow() == culprit.Flow() }) {
		return // it was itself waiting then
	}
	if e.blamed == nil {
		e.blamed = map[*trace.Thread]*blame{}
	}
	b := e.blamed[culprit]
	if b == nil {
		b = &blame{}
		e.blamed[culprit] = b
	}
	b.ns, b.during = b.ns+ns, append(b.during, during)
}

// shareOut gives the running time so far to the samples so far, by their weights and to the nanosecond.
func (l *ledger) shareOut() {
	bySite, total := map[*site]tally{}, 0
	for place, some := range l.samples {
		at := l.siteOf(place)
		bySite[at], total = bySite[at].plus(some), total+some.weight
	}
	left := l.running
	for _, at := range inOrder(bySite) {
		n, count := bySite[at].weight, bySite[at].count
		ns := int64(float64(left) * float64(n) / float64(total))
		if n == total {
			ns = left
		}
		left, total = left-ns, total-n
		reason := at.running
		if reason == Interrupt {
			at = at.withoutProgram // the program's line had no part in it
		}
		if e := l.charge(Running, reason, at, ns); e != nil {
			e.samples += count
		}
	}
	l.charge(Running, Code, l.nowhere, left)
	l.running = 0
	clear(l.samples)
}
