package trace

import (
	"iter"
	"slices"

	"probesh/internal/base/note"
)

// Trace is the events of a window of time, in time order.
type Trace struct {
	store *store
	// first and end bound the store's rows that belong to this Trace.
	first, end int
	window     Window
	isFrame    bool
	// subset, if set, keeps only some calls of one probe; see Group.
	subset *subset
	// read is set in a window of a Follower: it is the trace that the window was
	// made from. The rows before first were carried over from earlier windows.
	read *Trace
	// notes is a pointer so that Traces can be compared.
	notes *note.List
}

// isPart reports whether some of the store's rows may not belong to the trace.
func (t *Trace) isPart() bool { return t.isFrame || t.subset != nil || t.first > 0 }

// Selection chooses probes. The zero Selection is all of them.
type Selection struct {
	name  string
	named bool
}

// All selects every probe.
func All() Selection { return Selection{} }

// Named selects the probe of that name, or nothing if there is none.
func Named(name string) Selection { return Selection{name: name, named: true} }

// Window returns the time that the trace covers.
func (t *Trace) Window() Window { return t.window }

// Duration returns the length of the window in nanoseconds.
func (t *Trace) Duration() int64 { return t.window.End - t.window.Start }

// IsFrame reports whether the trace is one of another's Frames.
func (t *Trace) IsFrame() bool { return t.isFrame }

// Len returns the number of events, returns included.
func (t *Trace) Len() int { return t.Events(All()).Len() }

// Bytes returns about how much memory its events take, with those that it shares.
func (t *Trace) Bytes() int64 { return t.store.bytes }

// Names lists the probes, silent ones too, in the order that they were added.
func (t *Trace) Names() []string {
	if t.subset != nil {
		return []string{t.subset.of.name}
	}
	names := make([]string, 0, len(t.store.groups))
	for _, g := range t.store.groups {
		if g.listed > 0 || g.fired() {
			names = append(names, g.name)
		}
	}
	return names
}

// Probe returns the latest probe of that name.
func (t *Trace) Probe(name string) (*Probe, bool) {
	g, known := t.store.byName[name]
	if !known {
		return nil, false
	}
	return &t.store.probes[g.latest], true
}

// Count returns the number of calls and hits. Returns are not counted.
func (t *Trace) Count(sel Selection) int {
	calls := t.Unrecorded(sel)
	if t.isPart() {
		events := t.Events(sel)
		for i := range events.Len() {
			if t.store.rows.source(events.row(i)).kind() != Return {
				calls++
			}
		}
		return calls
	}
	for _, g := range t.store.selected(sel) {
		calls += g.calls
	}
	return calls
}

// Unrecorded returns how many of the calls that Count gives have no event.
// Nothing more is known of those, so a frame or a group has none.
func (t *Trace) Unrecorded(sel Selection) int {
	if t.isFrame || t.subset != nil {
		return 0
	}
	calls := 0
	for _, g := range t.store.selected(sel) {
		calls += g.unrecorded
	}
	return calls
}

func (s *store) selected(sel Selection) []*group {
	if !sel.named {
		return s.groups
	}
	if g, known := s.byName[sel.name]; known {
		return []*group{g}
	}
	return nil
}

// Gaps lists the times in which events may be missing, earliest first.
func (t *Trace) Gaps() []Gap {
	if !t.isFrame {
		return t.store.gaps
	}
	var within []Gap
	for _, g := range t.store.gaps {
		if g.From < t.window.End && g.To > t.window.Start {
			within = append(within, g)
		}
	}
	return within
}

// Lost returns the number of events lost, and whether the true number may be
// higher. A frame is charged with the whole of each loss that overlaps it.
func (t *Trace) Lost() (n uint64, atLeast bool) {
	for _, g := range t.Gaps() {
		n += g.Lost
		atLeast = atLeast || g.AtLeast
	}
	return n, atLeast
}

// Tables are what the numbers in a Trace's Records refer to. They must not be
// changed.
type Tables struct {
	Probes  []Probe
	Threads []Thread
	Stacks  []Stack // StackID n is Stacks[n-1]
}

// Tables returns the probes, threads and stacks by number.
func (t *Trace) Tables() Tables { return Tables{t.store.probes, t.store.threads, t.store.stacks} }

// Records yields every event as it is stored. The Record is reused.
func (t *Trace) Records() iter.Seq[*Record] { return t.Events(All()).records() }

func (e Events) records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		var record Record
		for i := range e.n {
			r := e.store.rows.row(e.row(i))
			record = Record{
				Time: r.time, Probe: r.source.probe(), Kind: r.source.kind(), Thread: r.thread, CPU: r.cpu,
				Frame: uint64(r.frame), Values: e.store.values.get(record.Values[:0], r.values), Stack: r.stack,
			}
			if !yield(&record) {
				return
			}
		}
	}
}

// Events is a sequence of events, made on demand.
type Events struct {
	store *store
	// rows lists the events. If it is nil, they are the n rows from first on.
	rows     []uint32
	first, n int
}

// Events returns the selected probes' events, returns included.
func (t *Trace) Events(sel Selection) Events {
	if t.subset != nil {
		return t.among(t.subset.selected(sel).rows)
	}
	if !sel.named {
		return Events{store: t.store, first: t.first, n: t.end - t.first}
	}
	g, known := t.store.byName[sel.name]
	if !known || g.events() == 0 {
		return Events{store: t.store}
	}
	rows := t.store.eventsOf(g).rows
	if rows == nil {
		return t.Events(All())
	}
	return t.among(rows)
}

// among returns those of some rows, which are in order, that lie in the trace's range.
func (t *Trace) among(rows []uint32) Events {
	from, _ := slices.BinarySearch(rows, uint32(t.first))
	to, _ := slices.BinarySearch(rows, uint32(t.end))
	return Events{store: t.store, rows: rows[from:to], n: to - from}
}

// Len returns the number of events.
func (e Events) Len() int { return e.n }

// At returns event i.
func (e Events) At(i int) Event { return e.store.event(e.row(i)) }

func (e Events) row(i int) int {
	if e.rows == nil {
		return e.first + i
	}
	return int(e.rows[i])
}
