package trace

import (
	"cmp"
	"math"
	"slices"
)

// pair is the rows of a call's entry and return. No return is row 0, so an end
// of 0 marks a call that has none.
type pair struct{ entry, end uint32 }

// pairing is the state of one probe's calls after some of its events.
type pairing struct {
	// calls has an item for each entry, in order.
	calls []pair
	open  perTask[openCalls]
	gaps  gapCursor
	// overlaid says that some call may have entered the frame of another that was open.
	overlaid bool
}

// pairCalls matches returns to entries among one probe's events.
func (s *store) pairCalls(events Events, entries int) *pairing {
	p := &pairing{
		calls: make([]pair, 0, entries),
		open:  perTask[openCalls]{store: s},
		gaps:  gapCursor{ahead: s.gaps, clearSince: math.MinInt64},
	}
	owners := frameOwners{byFrame: map[processFrame]*openCalls{}}
	for n := range events.n {
		row := uint32(events.row(n))
		k, i := s.rows.locate(int(row))
		open, frame := p.open.of(k.thread[i]), optional(k.frame, i)
		thread := &s.threads[k.thread[i]]
		if k.source[i].kind() != Return {
			owners.enter(open, thread, frame)
			p.overlaid = p.overlaid || open.mayHold(frame)
			open.enter(openCall{frame: frame, index: len(p.calls)})
			p.calls = append(p.calls, pair{entry: row})
		} else if index, found := owners.leave(open, thread, frame); found {
			if call := &p.calls[index]; s.rows.time(int(call.entry)) >= p.gaps.advance(k.time[i]) {
				call.end = row
			}
		}
	}
	p.overlaid = p.overlaid || owners.takeovers > 0
	return p
}

// gapCursor walks the gaps in step with the events.
type gapCursor struct {
	ahead      []Gap
	clearSince int64
}

// advance returns the time since which nothing is missing, as of now.
func (c *gapCursor) advance(now int64) int64 {
	for len(c.ahead) > 0 && c.ahead[0].From < now {
		c.clearSince = max(c.clearSince, c.ahead[0].To)
		c.ahead = c.ahead[1:]
	}
	return c.clearSince
}

// perTask keeps a T for each line of execution. Events come in runs from one
// thread, so it remembers the last and mostly spares the map.
type perTask[T any] struct {
	store      *store
	all        map[uint32]*T
	last       *T
	lastThread ThreadID
}

func (p *perTask[T]) of(thread ThreadID) *T {
	if p.last == nil || thread != p.lastThread {
		p.switchTo(thread)
	}
	return p.last
}

func (p *perTask[T]) switchTo(thread ThreadID) {
	task := p.store.taskOf[thread]
	p.last, p.lastThread = p.all[task], thread
	if p.last == nil {
		if p.all == nil {
			p.all = map[uint32]*T{}
		}
		p.last = new(T)
		p.all[task] = p.last
	}
}

type openCall struct {
	frame int64
	index int // in the list of pairs
}

// openCalls is the calls of one probe, in one task, that have yet to return.
//
// A return belongs to the latest entry with the same frame, or simply to the
// latest where frames are unknown. Entries that share a frame are all kept:
// the earlier may have made a tail call, and then its return is still to come.
type openCalls struct {
	stack []openCall
	// parked holds, by frame, the calls that the stack has since risen above.
	// Most were left by a longjmp or an exception and will never return, but
	// one on a coroutine's or a signal handler's other stack still may.
	parked map[int64]int
	// vacated is the frame of the last event, if that was a return.
	vacated int64
	owns    ownership
}

// mayHold says whether a call could be open in a frame.
func (o *openCalls) mayHold(frame int64) bool {
	return len(o.parked) > 0 || len(o.stack) > 0 && o.top().frame <= frame
}

func (o *openCalls) enter(call openCall) {
	o.dropVacated()
	o.parkBelow(call.frame)
	o.stack = append(o.stack, call)
}

// dropVacated forgets what is still open in the frame that last returned. The
// returns of a chain of tail calls come together, so those were abandoned.
func (o *openCalls) dropVacated() {
	for o.vacated != 0 && len(o.stack) > 0 && o.top().frame == o.vacated {
		o.pop()
	}
	o.vacated = 0
}

// leave returns the call that a return in that frame ends.
func (o *openCalls) leave(frame int64) (index int, found bool) {
	o.parkBelow(frame)
	o.vacated = frame
	if len(o.stack) > 0 && (frame == 0 || o.top().frame == 0 || o.top().frame == frame) {
		return o.pop().index, true
	}
	return o.unpark(frame)
}

// giveUp returns the call in that frame, which has returned on another thread.
// That says nothing of this thread's other calls.
func (o *openCalls) giveUp(frame int64) (index int, found bool) {
	// The stack's frames descend, so this finds the first that is below frame.
	below, _ := slices.BinarySearchFunc(o.stack, frame-1, func(call openCall, frame int64) int {
		return cmp.Compare(frame, call.frame)
	})
	if below == 0 || o.stack[below-1].frame != frame {
		return o.unpark(frame)
	}
	index = o.stack[below-1].index
	o.stack = slices.Delete(o.stack, below-1, below)
	return index, true
}

func (o *openCalls) unpark(frame int64) (index int, found bool) {
	index, found = o.parked[frame]
	delete(o.parked, frame)
	return index, found
}

func (o *openCalls) parkBelow(frame int64) {
	for frame != 0 && len(o.stack) > 0 && o.top().frame != 0 && o.top().frame < frame {
		if o.parked == nil {
			o.parked = map[int64]int{}
		}
		call := o.pop()
		o.parked[call.frame] = max(o.parked[call.frame], call.index)
	}
}

func (o *openCalls) top() *openCall { return &o.stack[len(o.stack)-1] }

func (o *openCalls) pop() openCall {
	call := *o.top()
	o.stack = o.stack[:len(o.stack)-1]
	return call
}
