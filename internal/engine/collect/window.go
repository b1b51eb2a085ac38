package collect

import (
	"fmt"

	"probesh/internal/engine/calls"
	"probesh/internal/engine/census"
	"probesh/internal/trace"
)

// window is the trace that is being built.
type window struct {
	builder *trace.Builder
	start   int64
	lost    uint64
	gaps    []trace.Gap
	// dropped counts the events that came after the memory limit, from fullAt.
	dropped uint64
	fullAt  int64
	fault   error
	// counted is the calls of the probes that record no events.
	counted int
	load    trace.Load
	notices []Notice
	doubts  []Doubt
}

// ClosedWindow is a window that takes no more events.
type ClosedWindow struct {
	Builder *trace.Builder
	Window  trace.Window
	// Keys gives the probe of each ProbeID, and Fired those that have events.
	Keys  map[trace.ProbeID]calls.Key
	Fired map[calls.Key]bool
	// Overrun is how many records the kernel's buffer lost, and Dropped how many
	// events came after the memory limit.
	Overrun, Dropped uint64
	Census           census.Snapshot
	// Fault is set if some of the kernel's data could not be understood.
	Fault error
	// Doubts has each probe's first, if it came in this window.
	Doubts  []Doubt
	Notices []Notice
	Untimed []Untimed
	// Charged has each probe's entries and hits that are in the Window's Usage.
	Charged map[calls.Key]int
}

// CloseWindow closes the window at the watermark, and opens the next.
func (c *Collector) CloseWindow() (h ClosedWindow) {
	c.With(func(in *Intake) {
		h = in.closeWindow()
		in.openWindow()
	})
	return h
}

func (in *Intake) closeWindow() ClosedWindow {
	if in.dropped > 0 {
		in.builder.Lose(in.fullAt, in.watermark, in.dropped)
	}
	in.storeDoubtful()
	for _, closer := range in.closers {
		closer.CloseWindow(in)
	}
	for _, reader := range in.readers {
		if closer, ok := reader.(WindowCloser); ok {
			closer.CloseWindow(in)
		}
	}
	h := ClosedWindow{
		Builder: in.builder, Window: trace.Window{Start: in.start, End: in.watermark, Truncated: in.dropped > 0},
		Keys: map[trace.ProbeID]calls.Key{}, Fired: map[calls.Key]bool{},
		Overrun: in.lost, Dropped: in.dropped, Census: in.census.Snapshot(), Fault: in.fault, Doubts: in.doubts,
		Notices: in.notices,
	}
	h.Window.Usage.Traced, h.Charged = in.load, map[calls.Key]int{}
	for key, p := range in.probes {
		if p == nil {
			continue
		}
		if p.charged > 0 {
			h.Charged[p.key], p.charged = p.charged, 0
		}
		h.Keys[p.id], h.Fired[calls.Key(key)] = calls.Key(key), p.events > 0
		if lost := p.openEnd.takeLost(); lost > 0 {
			h.Untimed = append(h.Untimed, Untimed{p.key, lost})
		}
	}
	return h
}

func (in *Intake) openWindow() {
	gaps := in.gaps
	in.window = window{builder: trace.NewBuilder(), start: in.watermark}
	for _, gap := range gaps {
		if gap.To > in.start { // the loss is counted once, but no span may cross it
			in.AddGap(trace.Gap{From: in.start, To: gap.To})
		}
	}
	armed := 0
	for key, p := range in.probes {
		if p == nil || p.removed {
			in.probes[key] = nil
		} else {
			armed++
		}
	}
	in.builder.ExpectProbes(armed)
	for _, p := range in.probes {
		if p != nil {
			p.id, p.events = in.builder.AddProbe(p.info), 0
		}
	}
	for _, t := range in.threads {
		t.interned = false
	}
}

// Restart moves the start of a window that has no events yet.
func (c *Collector) Restart(start int64) {
	c.With(func(in *Intake) { in.start, in.watermark = start, start })
}

// Postpone moves the start of a window to the time when recording began.
func (c *Collector) Postpone(start int64) {
	c.With(func(in *Intake) { in.start = max(in.start, start) })
}

// Progress returns the events and the losses of this window so far.
func (c *Collector) Progress() (events int, lost uint64) {
	c.With(func(in *Intake) { events, lost = in.builder.Len()+in.counted, in.lost+in.dropped })
	return events, lost
}

// Builder is that of the open window, for a source that stores more than events.
func (in *Intake) Builder() *trace.Builder { return in.builder }

// IsFull says whether the window has reached its limit.
func (in *Intake) IsFull() bool { return in.dropped > 0 || in.builder.Bytes() >= in.limit }

// Start is when the window opened.
func (in *Intake) Start() int64 { return in.start }

// Watermark is the time before which all records have been taken.
func (in *Intake) Watermark() int64 { return in.watermark }

// AddGap notes a time in which records were lost.
func (in *Intake) AddGap(gap trace.Gap) {
	in.builder.AddGap(gap)
	in.gaps = append(in.gaps, gap)
	in.lost += gap.Lost
	in.lostUntil = max(in.lostUntil, gap.To)
}

// LostUntil is the end of the latest gap. It may lie ahead of the record at hand.
func (in *Intake) LostUntil() int64 { return in.lostUntil }

// AddCloser is for a WindowCloser that is no Reader.
func (in *Intake) AddCloser(closer WindowCloser) { in.closers = append(in.closers, closer) }

// Faultf notes that some of the kernel's data could not be understood.
func (in *Intake) Faultf(format string, args ...any) {
	if in.fault == nil {
		in.fault = fmt.Errorf(format, args...)
	}
}
