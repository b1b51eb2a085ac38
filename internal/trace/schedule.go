package trace

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// ThreadState is what the scheduler is doing with a thread.
type ThreadState uint8

// The states of a thread. Saved files hold these numbers.
const (
	Running   ThreadState = iota
	Preempted             // taken off its CPU while it could still run
	Blocked               // it gave up its CPU to wait, and has not got one back
)

// Switch is a thread getting or leaving a CPU.
type Switch struct {
	Time int64
	TID  int32
	To   ThreadState
}

// Interval is a stretch of time.
type Interval struct{ From, To int64 }

// schedule is the context switches of the traced threads.
type schedule struct {
	switches []Switch
	// watched is the times in which no switch is missing. Once finished, they are
	// in order and apart.
	watched []Interval
	// before[i] sums the switches up to and including i. It is worked out on first
	// need, which also sorts the switches by thread and time.
	before []offCPU
}

// offCPU sums the pauses that a series of switches shows.
type offCPU struct {
	preempted, blocked int64
	// faults counts the switches that cannot follow the one before, as when a
	// thread leaves a CPU twice running.
	faults int
}

// AddSwitch notes a context switch. They may come in any order.
func (b *Builder) AddSwitch(s Switch) {
	b.store.schedule.switches = append(b.store.schedule.switches, s)
}

// Watch notes a time for which every switch of the traced threads is added.
func (b *Builder) Watch(i Interval) {
	if i.From < i.To {
		b.store.schedule.watched = append(b.store.schedule.watched, i)
	}
}

func (s *schedule) mergeWatched() {
	slices.SortFunc(s.watched, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	var merged []Interval
	for _, next := range s.watched {
		if last := len(merged) - 1; last >= 0 && next.From <= merged[last].To {
			merged[last].To = max(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	s.watched = merged
}

// Watched lists the times in which every context switch was recorded.
func (t *Trace) Watched() []Interval {
	if t.read != nil {
		return t.read.Watched()
	}
	var within []Interval
	for _, w := range t.store.schedule.watched {
		if t.isFrame {
			w = Interval{max(w.From, t.window.Start), min(w.To, t.window.End)}
		}
		if w.From < w.To {
			within = append(within, w)
		}
	}
	return within
}

// Switches yields the context switches, by thread and then by time.
func (t *Trace) Switches() iter.Seq[Switch] {
	if t.read != nil {
		return t.read.Switches()
	}
	return func(yield func(Switch) bool) {
		t.store.schedule.index()
		for _, s := range t.store.schedule.switches {
			outside := t.isFrame && (s.Time < t.window.Start || s.Time >= t.window.End)
			if !outside && !yield(s) {
				return
			}
		}
	}
}

func byThreadAndTime(a, b Switch) int {
	if a.TID != b.TID {
		return cmp.Compare(a.TID, b.TID)
	}
	return cmp.Compare(a.Time, b.Time)
}

func (s *schedule) index() {
	if len(s.before) == len(s.switches) {
		return
	}
	slices.SortStableFunc(s.switches, byThreadAndTime)
	s.switches = slices.Compact(s.switches) // parts of one trace, once joined, each bring them
	s.before = make([]offCPU, len(s.switches))
	for i := 1; i < len(s.switches); i++ {
		previous, next, sum := s.switches[i-1], s.switches[i], s.before[i-1]
		switch {
		case previous.TID != next.TID:
		case (previous.To == Running) == (next.To == Running):
			sum.faults++
		case previous.To == Preempted:
			sum.preempted += next.Time - previous.Time
		case previous.To == Blocked:
			sum.blocked += next.Time - previous.Time
		}
		s.before[i] = sum
	}
}

// Split is where a span's time went. The parts add up to its duration.
type Split struct{ OnCPU, Preempted, Blocked int64 }

// Split says where the span's time went, if that is known. It never is for a
// goroutine, whose thread runs others while it waits.
func (s *Span) Split() (Split, bool) {
	if thread := s.Entry.Thread; thread.Task != 0 || thread.TID != s.Return.Thread.TID {
		return Split{}, false
	}
	return s.store.schedule.split(s.Entry.Thread.TID, Interval{s.Entry.Time, s.Return.Time})
}

// split divides a time at both ends of which the thread was running.
func (s *schedule) split(tid int32, during Interval) (Split, bool) {
	if !s.isWatched(during) {
		return Split{}, false
	}
	first, end := s.between(tid, during)
	if first >= end {
		return Split{OnCPU: during.To - during.From}, true
	}
	from, to := s.before[first], s.before[end-1]
	if s.switches[first].To == Running || s.switches[end-1].To != Running || to.faults != from.faults {
		return Split{}, false
	}
	preempted, blocked := to.preempted-from.preempted, to.blocked-from.blocked
	return Split{during.To - during.From - preempted - blocked, preempted, blocked}, true
}

func (s *schedule) isWatched(during Interval) bool {
	i := sort.Search(len(s.watched), func(i int) bool { return s.watched[i].To >= during.To })
	return i < len(s.watched) && s.watched[i].From <= during.From
}

// between returns the range of a thread's switches in a time, its end left out.
func (s *schedule) between(tid int32, during Interval) (first, end int) {
	s.index()
	first, _ = slices.BinarySearchFunc(s.switches, Switch{TID: tid, Time: during.From}, byThreadAndTime)
	end, _ = slices.BinarySearchFunc(s.switches, Switch{TID: tid, Time: during.To}, byThreadAndTime)
	return first, end
}

// condensed returns a few switches that stand for all of a thread's in a time at
// whose start it was running. Any span around that time splits as it would have.
func (s *schedule) condensed(tid int32, during Interval) []Switch {
	first, end := s.between(tid, during)
	const few = 5
	if end-first <= few {
		return s.switches[first:end]
	}
	var stillOff []Switch
	if s.switches[end-1].To != Running {
		stillOff = s.switches[end-1 : end]
		end--
	}
	start, from, to := s.switches[first].Time, s.before[first], s.before[end-1]
	if s.switches[first].To == Running || s.switches[end-1].To != Running || to.faults != from.faults {
		return []Switch{{start, tid, Running}, {start, tid, Running}} // a fault, as in the original
	}
	resumed := start + to.preempted - from.preempted
	woken := resumed + to.blocked - from.blocked
	pauses := []Switch{{start, tid, Preempted}, {resumed, tid, Running}, {resumed, tid, Blocked}, {woken, tid, Running}}
	return append(pauses, stillOff...)
}
