package trace

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"
)

// Profile is where the time of some threads went: when each ran and waited, and in
// what code. Package causes explains calls with it.
type Profile struct {
	// Period is the time between two samples of a running thread, or 0 if none were taken.
	Period    int64
	Timelines []*Timeline
	// Lost counts the records that had no room. The time that they told of has no stretches.
	Lost uint64
	// Lapses has, for each kind and owner, times that are in order and apart.
	Lapses map[Lapse][]Interval
	// Speeds has the readings of each CPU that tells its speed, in order.
	Speeds map[uint16][]Speed

	byActor map[Thread]*Timeline // made on first need
}

// Timeline is the history of one thread or goroutine.
type Timeline struct {
	Thread Thread
	// Traced is false for a bystander, whose history is kept only where it held up a traced thread.
	// It is false for a goroutine too, since its running time is some thread's as well.
	Traced bool
	// Stretches are in order, and do not overlap. Nothing is known of the time between two.
	Stretches []Stretch
	Samples   []Sample // in order

	standIns *standIns // made on first need; see PlaceOf
}

// ThreadState is what the scheduler is doing with a thread.
type ThreadState uint8

// The states of a thread. Saved files hold these numbers.
const (
	Running   ThreadState = iota
	Preempted             // it was taken off its CPU while it could still run
	Blocked               // it gave up its CPU to wait for something
	Woken                 // its wait has ended, and it has no CPU yet
	Throttled             // it could run, and its CPU was left idle
	Halted                // Go's collector had stopped the goroutine, or had put it to work
)

// Interval is a stretch of time.
type Interval struct{ From, To int64 }

// Length is the duration of the interval.
func (i Interval) Length() int64 { return i.To - i.From }

// Clip returns the part that lies in another interval. Its length is 0 if none does.
func (i Interval) Clip(to Interval) Interval {
	from := max(i.From, to.From)
	return Interval{from, max(from, min(i.To, to.To))}
}

// Stretch is a time that a thread spent in one state.
type Stretch struct {
	Interval
	// At is where the thread had left its CPU. It is nil while it runs, and if that is not known.
	At *Place
	// Culprit is the thread that ended the wait, or that had the CPU, if any did.
	Culprit *Thread
	CPU     uint16
	State   ThreadState
}

// Sample is where a running thread was at one moment. At is nil if its stack was not kept.
type Sample struct {
	Time int64
	At   *Place
	// Halvings is how often the rate of samples had been halved. Each doubles the time that this one stands for.
	Halvings uint8
}

// Place is where a thread was.
type Place struct {
	// Spot stands for the instruction and the stack pointer of a thread that left its CPU.
	// Every wait has one, though not every wait has a Stack.
	Spot  uint64
	Stack *Stack
	// Kernel is the kernel's functions, innermost first.
	Kernel []string
}

// LapseKind is what was amiss during a Lapse.
type LapseKind uint8

// The kinds of Lapse. Saved files hold these numbers.
const (
	Stolen     LapseKind = iota // a hypervisor or an interrupt had a CPU
	Unsampled                   // a CPU's samples were lost
	OverQuota                   // a process's cgroup had used up its share of the CPUs
	Unfollowed                  // goroutines were not followed; its Owner is 0
)

// Lapse is something that befalls all the threads of a CPU or a process.
type Lapse struct {
	Kind LapseKind
	// Owner is the CPU, or for OverQuota the process.
	Owner int32
}

// Speed is how fast a CPU was. What the kernel does not tell is 0.
type Speed struct {
	Time int64
	// Capacity is 1024 for the machine's biggest core.
	MHz, Capacity int32
}

// What the items of a Profile take in memory, with the slack of their lists.
const (
	StretchBytes = int64(unsafe.Sizeof(Stretch{})) * 5 / 4
	SampleBytes  = int64(unsafe.Sizeof(Sample{})) * 5 / 4
)

// SetProfile gives the trace a profile, which Finish will get from describe.
func (b *Builder) SetProfile(describe func() *Profile) { b.profile = describe }

// AmendProfile has Finish call amend with the profile, if the trace has one.
func (b *Builder) AmendProfile(amend func(*Profile)) { b.amendProfile = amend }

// Charge counts memory that the profile takes.
func (b *Builder) Charge(bytes int64) { b.tableBytes += bytes }

// Profile returns where the threads' time went, or nil if that was not recorded. It may
// reach beyond the trace's window. That of a Follower's window has recent history too.
func (t *Trace) Profile() *Profile { return t.store.fullProfile() }

// Profile returns that of the span's trace, or nil.
func (s *Span) Profile() *Profile { return s.store.fullProfile() }

func (s *store) fullProfile() *Profile { return cmp.Or(s.history, s.profile) }

// actor returns the part of t that says whose Timeline it is.
func (t Thread) actor() Thread {
	if t.Task != 0 {
		return t.Flow()
	}
	return Thread{PID: t.PID, TID: t.TID}
}

// TimelineOf returns the history of a thread. It is empty if none was recorded.
func (p *Profile) TimelineOf(thread Thread) *Timeline {
	if p.byActor == nil {
		p.byActor = make(map[Thread]*Timeline, len(p.Timelines))
		for _, line := range p.Timelines {
			p.byActor[line.Thread.actor()] = line
		}
	}
	if line, known := p.byActor[thread.actor()]; known {
		return line
	}
	return &Timeline{Thread: thread}
}

// AddTimelines adds those of threads or goroutines that have none yet.
func (p *Profile) AddTimelines(lines []*Timeline) {
	p.Timelines, p.byActor = append(p.Timelines, lines...), nil
}

// StretchesIn returns the stretches that overlap a time. The first and the last may reach beyond it.
func (l *Timeline) StretchesIn(during Interval) []Stretch {
	all := l.Stretches
	all = all[sort.Search(len(all), func(i int) bool { return all[i].To > during.From }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].From >= during.To })]
}

// SamplesIn returns the samples that were taken during a time.
func (l *Timeline) SamplesIn(during Interval) []Sample {
	all := l.Samples
	all = all[sort.Search(len(all), func(i int) bool { return all[i].Time >= during.From }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Time >= during.To })]
}

// Overlap returns how much of a time lies in a lapse.
func (p *Profile) Overlap(lapse Lapse, during Interval) (ns int64) {
	all := p.Lapses[lapse]
	first := sort.Search(len(all), func(i int) bool { return all[i].To > during.From })
	for _, each := range all[first:] {
		if each.From >= during.To {
			break
		}
		ns += each.Clip(during).Length()
	}
	return ns
}

// AddLapse notes a lapse, which may overlap earlier ones.
func (p *Profile) AddLapse(lapse Lapse, during Interval) {
	if p.Lapses == nil {
		p.Lapses = map[Lapse][]Interval{}
	}
	all := p.Lapses[lapse]
	first := sort.Search(len(all), func(i int) bool { return all[i].To >= during.From })
	end := first
	for ; end < len(all) && all[end].From <= during.To; end++ {
		during = Interval{min(during.From, all[end].From), max(during.To, all[end].To)}
	}
	p.Lapses[lapse] = slices.Replace(all, first, end, during)
}

// AddSpeed notes a CPU's next reading.
func (p *Profile) AddSpeed(cpu uint16, speed Speed) {
	if p.Speeds == nil {
		p.Speeds = map[uint16][]Speed{}
	}
	if all := p.Speeds[cpu]; len(all) == 0 || all[len(all)-1].Time < speed.Time {
		p.Speeds[cpu] = append(all, speed)
	}
}

// SpeedAt returns a CPU's last reading before a time, or else its first.
func (p *Profile) SpeedAt(cpu uint16, time int64) Speed {
	all := p.Speeds[cpu]
	if len(all) == 0 {
		return Speed{}
	}
	return all[max(0, sort.Search(len(all), func(i int) bool { return all[i].Time > time })-1)]
}

// Split is where a span's time went. The parts add up to its duration.
type Split struct {
	OnCPU int64
	// Preempted is all the time in which the thread could run and had no CPU.
	Preempted int64
	Blocked   int64
}

// Split says where the span's time went, if all of that is known.
func (s *Span) Split() (Split, bool) {
	if s.Profile() == nil {
		return Split{}, false
	}
	thread, during := s.Extent()
	return s.Profile().TimelineOf(thread).Split(during)
}

// Extent returns who ran the span and when; see Spans.Extent.
func (s *Span) Extent() (Thread, Interval) {
	return Spans{store: s.store, pairs: []pair{{entry: uint32(s.Entry.Index), end: uint32(s.Return.Index)}}}.Extent(0)
}

// Split says where a time went, if all of that is known.
func (l *Timeline) Split(during Interval) (split Split, known bool) {
	for _, stretch := range l.StretchesIn(during) {
		switch ns := stretch.Clip(during).Length(); stretch.State {
		case Running:
			split.OnCPU += ns
		case Blocked, Halted:
			split.Blocked += ns
		default:
			split.Preempted += ns
		}
	}
	return split, split.OnCPU+split.Preempted+split.Blocked == during.Length()
}
