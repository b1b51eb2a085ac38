package trace

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// Builder gathers events into a Trace.
type Builder struct {
	store  *store
	latest int64
	// late holds the rows that came out of order, until Finish merges them in.
	late []row

	threadIDs    map[Thread]ThreadID
	taskIDs      map[Thread]uint32
	stackTable   stackTable
	profile      func() *Profile // see SetProfile
	amendProfile func(*Profile)
	// tableBytes estimates the memory of the threads and stacks.
	tableBytes int64
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{
		store:      &store{byName: map[string]*group{}},
		latest:     math.MinInt64,
		threadIDs:  map[Thread]ThreadID{},
		taskIDs:    map[Thread]uint32{},
		stackTable: stackTable{frameIDs: map[string]FrameID{}, stackIDs: map[string]StackID{}},
	}
}

// ExpectProbes makes room for n more probes, which spares copying those that it has.
func (b *Builder) ExpectProbes(n int) {
	s := b.store
	s.probes, s.groups, s.groupOf = slices.Grow(s.probes, n), slices.Grow(s.groups, n), slices.Grow(s.groupOf, n)
	if len(s.byName) == 0 {
		s.byName = make(map[string]*group, n)
	}
}

// AddProbe makes a probe known, whether or not it will have events.
func (b *Builder) AddProbe(p Probe) ProbeID {
	s := b.store
	g := s.byName[p.Name]
	if g == nil {
		g = &group{name: p.Name, number: len(s.groups)}
		s.byName[p.Name] = g
		s.groups = append(s.groups, g)
	}
	g.latest = ProbeID(len(s.probes))
	s.probes = append(s.probes, p)
	s.groupOf = append(s.groupOf, g)
	if !p.Unlisted {
		g.listed++
	}
	return g.latest
}

// Unlist leaves a probe out of Names unless it has events, as befits one that
// was disarmed before it had a chance. It can still be asked about by name.
func (b *Builder) Unlist(id ProbeID) {
	if p := &b.store.probes[id]; !p.Unlisted {
		p.Unlisted = true
		b.store.groupOf[id].listed--
	}
}

// MarkDropped sets a probe's Dropped.
func (b *Builder) MarkDropped(id ProbeID, during Interval) { b.store.probes[id].Dropped = during }

// Thread returns the number of a thread, the same each time.
func (b *Builder) Thread(t Thread) ThreadID {
	id, seen := b.threadIDs[t]
	if !seen {
		id = ThreadID(len(b.store.threads))
		b.threadIDs[t] = id
		b.store.threads = append(b.store.threads, t)
		b.store.taskOf = append(b.store.taskOf, b.task(t))
		b.tableBytes += 4*int64(unsafe.Sizeof(t)) + int64(len(t.Comm)) // the list, two maps and their slack
	}
	return id
}

func (b *Builder) task(t Thread) uint32 {
	key := t.Flow()
	id, seen := b.taskIDs[key]
	if !seen {
		id = uint32(len(b.taskIDs))
		b.taskIDs[key] = id
	}
	return id
}

// Append adds an event, and keeps no reference to r or its strings. Events may
// come in any order, but those in time order cost least. Events of the same
// instant stay in the order given.
func (b *Builder) Append(r *Record) {
	s := b.store
	s.groupOf[r.Probe].count(r.Kind)
	var next row // a literal would be built aside and copied, which stalls the CPU
	next.time, next.frame, next.source = r.Time, int64(r.Frame), sourceOf(r.Probe, r.Kind)
	next.thread, next.stack, next.cpu = r.Thread, r.Stack, r.CPU
	if len(r.Values) > 0 {
		next.values = s.values.add(r.Values)
	}
	if r.Time < b.latest {
		b.late = append(b.late, next)
		return
	}
	b.latest = r.Time
	s.rows.extend()
	s.rows.set(s.rows.len-1, &next)
}

// AddCount notes calls of a probe that were counted, but left no event.
func (b *Builder) AddCount(id ProbeID, calls uint64) { b.store.groupOf[id].unrecorded += int(calls) }

// CountOnce takes back one of those, which has an event after all. It may have been counted in
// an earlier trace.
func (b *Builder) CountOnce(id ProbeID) { b.store.groupOf[id].unrecorded-- }

// Lose notes that n events were lost between two times. An n of 0 means that
// their number is unknown, which counts as at least one.
func (b *Builder) Lose(from, to int64, n uint64) {
	b.AddGap(Gap{From: from, To: max(to, from+1), Lost: max(n, 1), AtLeast: n == 0})
}

// AddGap notes a time in which events may be missing.
func (b *Builder) AddGap(g Gap) { b.store.gaps = append(b.store.gaps, g) }

// Len returns the number of events so far.
func (b *Builder) Len() int { return b.store.rows.len + len(b.late) }

// Bytes returns about how much memory the events so far take.
func (b *Builder) Bytes() int64 {
	late := int64(cap(b.late)) * int64(unsafe.Sizeof(row{}))
	return b.store.rows.bytes + b.store.values.bytes + b.tableBytes + late
}

// Finish returns the Trace, after which the Builder must not be used. The
// verdict on a probe is asked for only if it is silent and somebody wants to
// know, and at most once. With a nil function it is Unknown.
func (b *Builder) Finish(w Window, verdict func(ProbeID) Verdict) *Trace {
	s := b.store
	b.stackTable.describeDeferred()
	slices.SortStableFunc(b.late, func(x, y row) int { return cmp.Compare(x.time, y.time) })
	s.rows.merge(b.late)
	slices.SortStableFunc(s.gaps, func(x, y Gap) int { return cmp.Compare(x.From, y.From) })
	for id, g := range s.groupOf {
		s.probes[id].Returns = s.probes[id].Returns || g.returns > 0 // text does not say beforehand
	}
	if b.profile != nil {
		s.profile = b.profile()
	}
	if s.profile != nil && b.amendProfile != nil {
		b.amendProfile(s.profile)
	}
	s.bytes = b.Bytes()
	s.judge, s.arch = verdict, w.Origin.Arch
	return &Trace{store: s, end: s.rows.len, window: w}
}
