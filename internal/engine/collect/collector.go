// Package collect turns what the sources record into traces. It merges their
// records in time order, works out which thread and call each belongs to, and
// stores the events of one window, the time between two reads.
//
// Records of different CPUs arrive out of order. A watermark is the keeper's word
// that everything from before a time has been sent; records wait for one.
package collect

import (
	"slices"
	"sync"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/sideband"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Collector is a client.Sink. Its methods may be called from any goroutine, and it
// does no I/O while it holds its lock.
type Collector struct {
	intake Intake
}

// Intake is a Collector that is locked. Sources are lent it, to put records in.
type Intake struct {
	mu       sync.Mutex
	unwinder *stacks.Unwinder
	onFull   func(limit int64)
	// preferred and debugPlaces are for the unwinder, which only the merging goroutine may touch.
	preferred   []stacks.Preferred
	debugPlaces []string
	space       addressSpace // reused for each stack

	readers map[wire.Source]Reader
	queues  []Queue
	closers []WindowCloser
	pending []sideband.Record // sorted, and later than the watermark
	// watermark is the time before which all records have been taken.
	watermark int64
	lostUntil int64

	census  *census.Census
	probes  Table[calls.Key, probeState] // nil once a removed probe has been read
	threads map[int32]*Thread
	// lastEnded is the thread that last left threads. Its last records may be yet to come.
	lastEnded int32
	open      calls.Open
	// recordedPIDs has the processes that have had events since they last began a program.
	recordedPIDs map[int32]bool
	// slowProbes are those that record only slow calls.
	slowProbes []*probeState
	// taps has the probes that are in no window.
	taps map[calls.Key]Tap
	// extended has, for each probe that only adds sites to another, that other.
	extended map[calls.Key]calls.Key
	// wantCallers is set once any probe records stacks.
	wantCallers bool
	noticed     [noticeCount]bool

	window
	limit  int64
	record trace.Record // reused for each event
	// burst holds the latest events, if they have neither values nor stacks and share
	// a thread and a CPU. Storing those together halves their cost.
	burst trace.Burst
}

type probeState struct {
	key     calls.Key
	info    trace.Probe
	finish  probe.Finish
	id      trace.ProbeID // in the current builder
	events  int           // in the current window
	calls   int           // since it was armed
	removed bool
	// everywhere says that it records every process.
	everywhere bool
	tap        Tap
	// moved has the threads that have changed over, while it moves to another source.
	moved map[*Thread]bool
	// slow is nil unless it records only slow calls.
	slow *slowCalls
	// openEnd is nil unless its plan has one.
	openEnd *openEnd
	inCode  bool
	// load is the work of its recorded hits since it was armed. charged counts those of them, in
	// the current window, that the kernel counts too.
	load    trace.Load
	charged int
	clock   callClock
	// doubted says that the user has been warned of one of its values.
	doubted bool
	// callees has the names of the places that its calls through a pointer have gone to.
	callees map[calleeKey]trace.Value
}

// New returns a collector with an empty window. It calls onFull, once a window, if
// the events outgrow the limit.
func New(unwinder *stacks.Unwinder, limit int64, onFull func(limit int64)) *Collector {
	return &Collector{intake: Intake{
		unwinder: unwinder, limit: limit, onFull: onFull,
		readers: map[wire.Source]Reader{}, census: census.New(), threads: map[int32]*Thread{}, open: calls.Open{},
		taps: map[calls.Key]Tap{}, recordedPIDs: map[int32]bool{}, extended: map[calls.Key]calls.Key{},
		window: window{builder: trace.NewBuilder()},
	}}
}

// With lends f the Intake. The same lock guards what a source needs to decode its
// records.
func (c *Collector) With(f func(*Intake)) {
	c.intake.mu.Lock()
	defer c.intake.mu.Unlock()
	f(&c.intake)
}

// Unlocked runs something slow, such as reading a file, in the middle of a merge.
// Anything may have changed when it returns, even the window.
func (in *Intake) Unlocked(now int64, slow func()) {
	in.storeBurst()
	in.watermark = max(in.watermark, now-1)
	in.mu.Unlock()
	defer in.mu.Lock()
	slow()
}

// SetLimit changes how many bytes of events a window may hold.
func (c *Collector) SetLimit(limit int64) { c.With(func(in *Intake) { in.limit = limit }) }

// WithCensus lends f the census, which is otherwise in constant change.
func (c *Collector) WithCensus(f func(*census.Census)) {
	c.With(func(in *Intake) {
		f(in.census)
		in.lookThreadsUpAgain()
	})
}

// Prefer names the frames of stacks in a file by the symbols that it was opened with.
func (c *Collector) Prefer(binary stacks.Preferred) {
	c.With(func(in *Intake) {
		if !slices.Contains(in.preferred, binary) {
			in.preferred = append(in.preferred, binary)
		}
	})
}

// HasProbes says whether the window has any probe, armed or not.
func (c *Collector) HasProbes() (has bool) {
	c.With(func(in *Intake) { has = slices.ContainsFunc(in.probes, func(p *probeState) bool { return p != nil }) })
	return has
}

// ExpectProbes makes room for n calls of AddProbe.
func (c *Collector) ExpectProbes(n int) { c.With(func(in *Intake) { in.builder.ExpectProbes(n) }) }

// AddProbe begins to store the records of a probe's sites.
// Only a probe in a program's code has a plan. With everywhere, it records even the
// children that are left out.
func (c *Collector) AddProbe(key calls.Key, info trace.Probe, plan *probe.Plan, everywhere bool) {
	p := &probeState{key: key, info: info, everywhere: everywhere}
	if plan != nil {
		p.finish, p.inCode = plan.Finish, true
	}
	if info.Over > 0 {
		p.slow = newSlowCalls()
	}
	if plan != nil && plan.OpenEnd != nil {
		p.openEnd = newOpenEnd()
	}
	c.With(func(in *Intake) {
		p.id = in.builder.AddProbe(info)
		in.probes.Set(key, p)
		if p.slow != nil {
			in.slowProbes = append(in.slowProbes, p)
		}
	})
}

// RemoveProbe ignores a probe's records from now on. It stays in this window,
// though unless listed, not among its names if it is silent.
func (c *Collector) RemoveProbe(key calls.Key, listed bool) {
	c.With(func(in *Intake) {
		p := in.probes[key]
		p.removed = true
		if !listed {
			in.builder.Unlist(p.id)
		}
	})
}

// Calls returns how many calls of a probe have been stored since it was armed.
func (c *Collector) Calls(key calls.Key) (n int) {
	c.With(func(in *Intake) {
		if p := in.probes.Get(key); p != nil {
			n = p.calls
		}
	})
	return n
}
