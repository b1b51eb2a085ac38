package profiler

import (
	"cmp"
	"slices"

	"probesh/internal/engine/collect"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// window is the profile that is being built.
type window struct {
	// building is nil until it has anything.
	building  *trace.Profile
	timelines map[timelineKey]*trace.Timeline
	// fresh are the samples that wait for their stacks to be unwound.
	fresh []freshSample
	// isFull says that something has just found no room.
	isFull  bool
	console *console.Console
}

type timelineKey struct{ pid, tid int32 }

type freshSample struct {
	thread *thread
	sample
}

func (t *tracker) profile() *trace.Profile {
	if t.building == nil {
		t.building, t.timelines = &trace.Profile{}, map[timelineKey]*trace.Timeline{}
		for cpu, speed := range t.speeds {
			t.building.AddSpeed(cpu, speed)
		}
	}
	t.building.Period = max(t.building.Period, t.period)
	return t.building
}

// timelineFor returns that of a thread, if the window has room for so many more bytes.
func (t *tracker) timelineFor(th *thread, bytes int64) *trace.Timeline {
	if t.in.IsFull() {
		t.isFull = true
		return nil
	}
	t.in.Builder().Charge(bytes)
	p, key := t.profile(), timelineKey{th.identity.PID, th.tid}
	line := t.timelines[key]
	if line == nil {
		line = &trace.Timeline{}
		p.Timelines, t.timelines[key] = append(p.Timelines, line), line
	}
	line.Thread, line.Traced = *th.identity, line.Traced || th.isTraced && t.period > 0
	return line
}

func (t *tracker) store(th *thread, s *stretch) {
	line := t.timelineFor(th, trace.StretchBytes)
	if line == nil {
		return
	}
	stored := trace.Stretch{Interval: s.Interval, CPU: s.cpu, State: s.state}
	if s.at != nil {
		stored.At = s.at.Place
	}
	if s.culprit != nil {
		stored.Culprit = s.culprit.identity
	}
	line.Stretches = append(line.Stretches, stored)
}

func (t *tracker) storeSample(th *thread, s sample) {
	if line := t.timelineFor(th, trace.SampleBytes); line != nil {
		line.Samples = append(line.Samples, trace.Sample{Time: s.time, At: s.at.Place, Halvings: s.halvings})
	}
}

// CloseWindow implements collect.WindowCloser. A stretch that is under way goes into this
// window as far as it has come, and into a later one whole.
func (t *tracker) CloseWindow(in *collect.Intake) {
	t.in, t.now = in, max(t.now, in.Watermark())
	t.closedAt = t.now
	hit := map[int32]bool{}
	if t.now > t.knownSince {
		for tid := range in.HitThreads() {
			hit[t.thread(tid).tid] = true
		}
	}
	for tid, th := range t.threads {
		s := th.current
		if s.From == 0 && hit[tid] && t.period == 0 && th.diedAt == 0 { // it has hit a probe, and never left its CPU
			s = stretch{Interval: trace.Interval{From: max(t.knownSince, th.knownUntil)}, cpu: trace.NoCPU}
		}
		s.To = t.now
		if s.From == 0 || s.Length() <= 0 || th.isGoneIn(&s) || !t.wants(t.thread(tid), s.From) {
			continue
		}
		if s.state == trace.Preempted {
			t.blameOccupant(&s, s.cpu)
		}
		t.store(th, &s)
	}
	if t.building == nil && t.knownSince == never {
		return
	}
	p := t.profile()
	t.building, t.timelines, t.isFull = nil, nil, false
	in.Builder().SetProfile(func() *trace.Profile {
		t.unnamed.nameAll()
		for _, line := range p.Timelines {
			line.Stretches = inOrder(line.Stretches, func(s trace.Stretch) int64 { return s.From })
			line.Samples = inOrder(line.Samples, func(s trace.Sample) int64 { return s.Time })
		}
		if p.Lost > 0 {
			t.console.Warn("lost_profile", "%s of where the time went had no room in the kernel's buffer, so some "+
				"time is unknown. Enlarge the buffer with configure(buffer_kb=...), or --buffer-kb",
				render.Plural(p.Lost, "record"))
		}
		return p
	})
}

// inOrder sorts what a history may have added late, and twice.
func inOrder[T any](items []T, timeOf func(T) int64) []T {
	byTime := func(a, b T) int { return cmp.Compare(timeOf(a), timeOf(b)) }
	if !slices.IsSortedFunc(items, byTime) {
		slices.SortFunc(items, byTime)
	}
	return slices.CompactFunc(items, func(a, b T) bool { return byTime(a, b) == 0 })
}
