package collect

import (
	"maps"
	"slices"
	"strings"
	"time"

	"probesh/internal/engine/calls"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// A probe with over= counts every call, and stores only the slow ones. So an entry waits here
// until its call has returned, or has become slow. Under a Held site the kernel does the same
// first, and most calls never come this far.

// slowCalls is the state of such a probe.
type slowCalls struct {
	// open has the entries in each frame, latest last.
	open map[calls.ID][]*openEntry
	// overlaid has the frames in which a call has entered while another was open. Usually an
	// exception had ended that. But if the frame then has a return too many, its process runs
	// fibers on one stack, and is put into sharing.
	overlaid map[calls.ID]*Thread
	sharing  map[uint32]bool // by census.Image.Serial
	// doubtful are this window's returns in overlaid frames. They wait for its end.
	doubtful              []doubtfulReturn
	nextTypical, lookedAt int64
}

type openEntry struct {
	Hit
	// isStored says that it is in a window already, since it has become slow.
	isStored bool
}

type doubtfulReturn struct {
	image uint32
	trace.Record
}

func newSlowCalls() *slowCalls {
	return &slowCalls{open: map[calls.ID][]*openEntry{}, overlaid: map[calls.ID]*Thread{}, sharing: map[uint32]bool{}}
}

// isHeldAlready takes an entry that comes for the second time, and says whether this is one.
func (in *Intake) isHeldAlready(hit *Hit, p *probeState) bool {
	id := callOf(hit, p.key)
	open := p.slow.open[id]
	if hit.Site.Role != probe.Entry || len(open) == 0 || open[0].Time != hit.Time {
		return false
	}
	if hit.Abandoned {
		in.abandon(p, id, hit.Thread, in.watermark)
	}
	return true
}

// takeIfSlow takes a real entry or return.
func (in *Intake) takeIfSlow(hit *Hit, p *probeState) {
	id := callOf(hit, p.key)
	if hit.Site.Role == probe.Entry {
		in.enterSlow(hit, p, id)
	} else {
		in.leaveSlow(hit, p, id)
	}
}

func (in *Intake) enterSlow(hit *Hit, p *probeState, id calls.ID) {
	const deepest = 64 // of the calls that nest without frames, or in one by tail jumps
	s := p.slow
	if !hit.Site.Held {
		in.AddCalls(p.key, 1)
		hit.Typical = p.info.TypicalEvery > 0 && hit.Time >= s.nextTypical
		if hit.Typical {
			s.nextTypical = hit.Time + p.info.TypicalEvery
		}
	}
	isAbandoned := hit.Site.Held && hit.Abandoned
	if isAbandoned || len(s.open[id]) > 0 && p.info.OneReturn && hit.Frame != 0 {
		in.abandon(p, id, hit.Thread, hit.Time)
	}
	if open := s.open[id]; !isAbandoned {
		s.open[id] = append(open[max(0, len(open)-deepest):], &openEntry{Hit: hit.clone()})
	}
}

// abandon gives up the call that is open in a frame which another has entered.
func (in *Intake) abandon(p *probeState, id calls.ID, thread *Thread, now int64) {
	if id.Task == 0 {
		p.slow.overlaid[id] = thread
	}
	in.giveUp(p, id, now)
}

func (in *Intake) giveUp(p *probeState, id calls.ID, now int64) {
	for _, entry := range p.slow.open[id] {
		if entry.isStored { // the tap has been told that it began
			p.tap.tell(in, &Hit{Site: &Site{Rule: calls.Rule{Role: probe.Return}}, Thread: entry.Thread, Time: now})
		}
	}
	delete(p.slow.open, id)
}

func (in *Intake) leaveSlow(hit *Hit, p *probeState, id calls.ID) {
	s := p.slow
	open, isOverlaid := s.open[id], s.overlaid[id] != nil
	if len(open) == 0 {
		if isOverlaid {
			s.sharing[id.Image] = true
			in.Notice(SharedStack)
		}
		return
	}
	entry := open[len(open)-1]
	if s.open[id] = open[:len(open)-1]; len(open) == 1 {
		delete(s.open, id)
	}
	if !entry.isStored {
		if hit.Site.Silent || hit.Time-entry.Time < p.info.Over && !entry.Typical {
			return
		}
		if entry.Thread.ended { // its goroutine or its fiber has moved
			entry.Thread = hit.Thread
		}
		in.storeEntry(entry, p)
		in.lookUp(hit.Thread)
	}
	if !isOverlaid || hit.Site.Silent || in.IsFull() {
		in.keep(hit, p)
		return
	}
	p.tap.tell(in, hit)
	s.doubtful = append(s.doubtful, doubtfulReturn{id.Image, *in.recordOf(new(hit.clone()), p, 0)})
}

// storeEntry stores an entry whose call has been counted. It may let go of the lock.
func (in *Intake) storeEntry(entry *openEntry, p *probeState) {
	entry.isStored = true
	in.lookUp(entry.Thread)
	counted := p.calls
	in.keep(&entry.Hit, p)
	if p.calls > counted {
		p.calls, in.counted = counted, in.counted-1
		in.builder.CountOnce(p.id)
	}
}

// storeOpenSlow stores, now and then, the entries of the calls that are slow already.
func (in *Intake) storeOpenSlow(now int64) {
	const interval = int64(50 * time.Millisecond)
	for _, p := range slices.Clone(in.slowProbes) {
		if p.removed || now-p.slow.lookedAt < interval {
			continue
		}
		p.slow.lookedAt = now
		in.forgetEnded(p, now)
		var slow []*openEntry
		for _, open := range p.slow.open {
			for _, entry := range open {
				if !entry.isStored && now-entry.Time >= p.info.Over {
					slow = append(slow, entry)
				}
			}
		}
		for _, entry := range slow {
			in.storeEntry(entry, p)
		}
	}
}

// forgetEnded forgets the calls of the threads that have ended, and if there are too many
// others that are slow, those too: goroutines that have panicked leave theirs open for good.
func (in *Intake) forgetEnded(p *probeState, now int64) {
	const mostOpen = 50_000
	isCrowded := len(p.slow.open) > mostOpen
	for id, open := range p.slow.open {
		if latest := open[len(open)-1]; latest.Thread.ended || isCrowded && latest.isStored {
			in.giveUp(p, id, now)
		}
	}
	maps.DeleteFunc(p.slow.overlaid, func(_ calls.ID, thread *Thread) bool { return thread.ended })
}

// storeDoubtful stores, as a window closes, the returns that nothing has spoken against.
func (in *Intake) storeDoubtful() {
	for _, p := range in.slowProbes {
		for _, r := range p.slow.doubtful {
			if !p.slow.sharing[r.image] {
				in.builder.Append(&r.Record)
			}
		}
		p.slow.doubtful = nil
	}
	in.slowProbes = slices.DeleteFunc(in.slowProbes, func(p *probeState) bool { return p.removed })
}

// clone returns a copy that shares no memory with a record.
func (h *Hit) clone() Hit {
	c := *h
	c.Values = slices.Clone(h.Values)
	for i, value := range c.Values {
		if value.Kind() == trace.String {
			c.Values[i] = trace.StringValue(strings.Clone(value.String()))
		}
	}
	if h.Sample != nil {
		sample := *h.Sample
		sample.Registers = slices.Clone(sample.Registers)
		sample.Stack, sample.Other = slices.Clone(sample.Stack), slices.Clone(sample.Other)
		c.Sample = &sample
	}
	return c
}
