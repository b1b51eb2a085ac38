// Package collect turns the keeper's stream into traces: it merges the CPUs'
// pages in time order, decodes each record, and stores it as an event.
package collect

import (
	"fmt"
	"sync"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine/census"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/stacks"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/sideband"
	"probesh/internal/trace"
)

// Collector is a client.Sink. Its methods may be called from any goroutine.
type Collector struct {
	mu       sync.Mutex
	unwinder *stacks.Unwinder
	onFull   func(limit int64)

	layout  ring.Layout
	streams []*stream
	pending []sideband.Record // sorted, and later than the watermark
	// watermark is the time before which all records have been taken.
	watermark int64
	fault     error

	census   *census.Census
	decoders table[decoderKey, decoder]
	probes   table[schema.Key, probeState] // nil once a removed probe has been read
	threads  map[int32]*thread
	calls    map[call]openCall
	// wantCallers is set once any probe records stacks.
	wantCallers bool

	window
	limit  int64
	record trace.Record // reused, with its Values
	sample stacks.Sample
	burst  trace.Burst
	turn   uint64 // see precedent
}

// window is the trace that is being built.
type window struct {
	builder *trace.Builder
	start   int64
	lost    uint64
	gaps    []trace.Gap
	// dropped counts the events that came after the memory limit, from fullAt.
	dropped uint64
	fullAt  int64
}

type probeState struct {
	info    trace.Probe
	id      trace.ProbeID // in the current builder
	events  int           // in the current window
	calls   int           // since it was armed
	removed bool
}

func (p *probeState) count(kind trace.Kind) {
	if p.events++; kind != trace.Return {
		p.calls++
	}
}

// New returns a collector whose first window opens now. It calls onFull, once a
// window, if the events outgrow the limit.
func New(unwinder *stacks.Unwinder, limit int64, onFull func(limit int64)) *Collector {
	now := wire.Now()
	return &Collector{
		unwinder: unwinder, limit: limit, onFull: onFull, watermark: now,
		census: census.New(), threads: map[int32]*thread{}, calls: map[call]openCall{},
		window: window{builder: trace.NewBuilder(), start: now},
	}
}

func (c *Collector) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// SetLayout must be called before any event is enabled.
func (c *Collector) SetLayout(layout ring.Layout) { c.locked(func() { c.layout = layout }) }

// SetLimit changes how many bytes of events a window may hold.
func (c *Collector) SetLimit(limit int64) { c.locked(func() { c.limit = limit }) }

// WithCensus lends f the census, which is otherwise in constant change.
func (c *Collector) WithCensus(f func(*census.Census)) {
	c.locked(func() {
		f(c.census)
		c.lookThreadsUpAgain()
	})
}

// Prefer names the frames of stacks in a file by the symbols that it was opened with.
func (c *Collector) Prefer(binary *symbols.Binary) { c.locked(func() { c.unwinder.Prefer(binary) }) }

// AddProbe begins to store the records of a probe's sites.
func (c *Collector) AddProbe(key schema.Key, info trace.Probe) {
	c.locked(func() { c.probes.set(key, &probeState{info: info, id: c.builder.AddProbe(info)}) })
}

// RemoveProbe ignores a probe's records from now on. It stays in this window,
// though unless listed, not among its names if it is silent.
func (c *Collector) RemoveProbe(key schema.Key, listed bool) {
	c.locked(func() {
		p := c.probes[key]
		if p.removed = true; !listed {
			c.builder.Unlist(p.id)
		}
	})
}

// Calls returns how many calls of a probe have been stored since it was armed.
func (c *Collector) Calls(key schema.Key) (n int) {
	c.locked(func() {
		if p := c.probes.get(key); p != nil {
			n = p.calls
		}
	})
	return n
}

// Progress returns the events and the losses of this window so far.
func (c *Collector) Progress() (events int, lost uint64) {
	c.locked(func() { events, lost = c.builder.Len(), c.lost+c.dropped })
	return events, lost
}

// Harvest is a closed window.
type Harvest struct {
	Builder *trace.Builder
	Window  trace.Window
	// Keys gives the probe of each ProbeID, and Fired those that have events.
	Keys  map[trace.ProbeID]schema.Key
	Fired map[schema.Key]bool
	// Overrun is how many records the kernel's buffer lost, and Dropped how many
	// events came after the memory limit.
	Overrun, Dropped uint64
	Census           census.Snapshot
	// Fault is set if some of the kernel's data could not be understood.
	Fault error
}

// Take closes the window at the watermark, and opens the next.
func (c *Collector) Take() Harvest {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, end := c.window, c.watermark
	h := Harvest{
		Builder: old.builder, Window: trace.Window{Start: old.start, End: end, Truncated: old.dropped > 0},
		Keys: map[trace.ProbeID]schema.Key{}, Fired: map[schema.Key]bool{},
		Overrun: old.lost, Dropped: old.dropped, Census: c.census.Snapshot(), Fault: c.fault,
	}
	if old.dropped > 0 {
		old.builder.Lose(old.fullAt, end, old.dropped)
	}
	c.window, c.fault = window{builder: trace.NewBuilder(), start: end}, nil
	for _, gap := range old.gaps {
		if gap.To > end { // the loss is counted once, but no span may cross it
			c.addGap(trace.Gap{From: end, To: gap.To})
		}
	}
	for key, p := range c.probes {
		if p == nil {
			continue
		}
		h.Keys[p.id], h.Fired[schema.Key(key)] = schema.Key(key), p.events > 0
		if p.removed {
			c.probes[key] = nil
		} else {
			p.id, p.events = c.builder.AddProbe(p.info), 0
		}
	}
	for _, t := range c.threads {
		t.interned = false
	}
	return h
}

// Restart moves the start of a window that has no events yet.
func (c *Collector) Restart(start int64) {
	c.locked(func() { c.start, c.watermark = start, start })
}

func (c *Collector) addGap(gap trace.Gap) {
	c.builder.AddGap(gap)
	c.gaps, c.lost = append(c.gaps, gap), c.lost+gap.Lost
}

func (c *Collector) noteFault(format string, args ...any) {
	if c.fault == nil {
		c.fault = fmt.Errorf(format, args...)
	}
}
