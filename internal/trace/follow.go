package trace

import (
	"cmp"
	"slices"
)

// Follower turns successive reads into windows, each of which has the spans that
// end in it, whenever they began. Its memory does not grow with their number.
// The zero Follower is ready for the first read.
type Follower struct {
	previous *Trace
	// ended is the windows so far, without their events.
	ended *Trace
	// room, if not 0, replaces mostCarried.
	room int
}

// seam is what a window's store knows of the windows before and after it.
type seam struct {
	// carried holds, by the row of their entries, the calls that were open as the
	// window began.
	carried map[uint32]history
	// open is the calls that are open as it ends, and active those of each Flow
	// that are on its stack.
	open   []uint32
	active map[uint32][]uint32
	isLast bool
}

// history is what happened to a call in earlier windows.
type history struct {
	// thinned says that the events within it were let go.
	thinned bool
	// counted is the time that their totals gave to its recursive calls.
	counted int64
}

// mostOpen bounds the calls that are awaited. A thread that exits in a call
// leaves it open for good, so beyond this many the oldest are given up.
const mostOpen = 50_000

// Next returns the window of a read that follows the one before.
func (f *Follower) Next(read *Trace, isLast bool) *Trace {
	window := new(*read)
	if f.previous != nil && len(f.previous.store.seam.open) > 0 {
		window = resume(f.previous, read, cmp.Or(f.room, mostCarried))
	}
	window.read = read

	s, open := window.store, window.openCalls()
	s.history = historyAfter(f.previous, read)
	s.seam.isLast = isLast
	s.seam.open = slices.Sorted(slices.Values(slices.Concat(open.active, open.parked)))
	s.seam.open = s.seam.open[max(0, len(s.seam.open)-mostOpen):]
	s.seam.active = map[uint32][]uint32{}
	for _, row := range open.active {
		s.seam.active[s.flowOf(row)] = append(s.seam.active[s.flowOf(row)], row)
	}
	f.previous, f.ended = window, JoinCounts(f.ended, read)
	return window
}

// Counts returns the JoinCounts of all the reads so far, or nil before the first.
func (f *Follower) Counts() *Trace { return f.ended }

// Call is a span, or an entry or a hit that has no return.
type Call struct {
	Span  *Span
	Event *Event
}

// Calls goes through a window's calls in the order that they finished.
type Calls struct {
	window     *Trace
	unfinished bool
	row        uint32
	ahead      []pair // by their ends
}

// Calls returns a window's calls. One of a probe without returns finishes at once.
// With unfinished, so does a call that is now known never to return, or that is
// open as the last window ends.
func (t *Trace) Calls(unfinished bool) *Calls {
	spans := slices.Clone(t.Spans(All()).pairs)
	slices.SortFunc(spans, func(a, b pair) int { return cmp.Compare(a.end, b.end) })
	return &Calls{window: t, unfinished: unfinished, ahead: spans}
}

// Next returns the next call, if there is one.
func (c *Calls) Next() (Call, bool) {
	for s := c.window.store; int(c.row) < c.window.end; {
		row := c.row
		c.row++
		if len(c.ahead) > 0 && c.ahead[0].end == row {
			span := s.span(c.ahead[0])
			c.ahead = c.ahead[1:]
			return Call{Span: &span}, true
		}
		if c.window.endsWithoutReturn(row, c.unfinished) {
			return Call{Event: new(s.event(int(row)))}, true
		}
	}
	return Call{}, false
}

func (t *Trace) endsWithoutReturn(row uint32, unfinished bool) bool {
	s, source := t.store, t.store.rows.source(int(row))
	isNew := int(row) >= t.first
	switch {
	case source.kind() == Return:
		return false
	case !s.probes[source.probe()].Returns:
		return isNew
	case !unfinished:
		return false
	}
	_, wasOpen := s.seam.carried[row]
	_, isOpen := slices.BinarySearch(s.seam.open, row)
	_, hasSpan := slices.BinarySearchFunc(s.spansOfAll(), pair{entry: row}, byEntry)
	return (isNew || wasOpen) && !hasSpan && (!isOpen || s.seam.isLast)
}

// OpenCaller returns the entry of the innermost call around the span that had yet
// to return when its window ended. Only a Follower's spans have one.
func (s *Span) OpenCaller() (Event, bool) {
	entry := uint32(s.Entry.Index)
	active := s.store.seam.active[s.store.flowOf(entry)]
	before, _ := slices.BinarySearch(active, entry)
	frame := s.store.frameAt(entry)
	for _, row := range slices.Backward(active[:before]) {
		if outer := s.store.frameAt(row); outer == 0 || frame == 0 || outer >= frame {
			return s.store.event(int(row)), true
		}
	}
	return Event{}, false
}
