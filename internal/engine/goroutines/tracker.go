package goroutines

import (
	"math"
	"slices"

	"probesh/internal/engine/census"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/stacks"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Tracker turns the hits of the Plans into goroutines' timelines. The collector's lock guards it.
type Tracker struct {
	// since is the time from which it has had every hit, or never.
	since    int64
	programs map[int32]*program
	journal  journal
	hits     uint64
}

// program is a process with what is needed to read its hits.
type program struct {
	*process
	image  *census.Image
	chains map[addresses]*stacks.Chain
}

type addresses [mostFrames]uint64

const never = math.MaxInt64

// NewTracker returns one that is stopped.
func NewTracker() *Tracker { return &Tracker{since: never, programs: map[int32]*program{}} }

// Start says that it gets every hit from a time on.
func (t *Tracker) Start(since int64) { t.since = since }

// Stop says that hits after the watermark may be missing.
func (t *Tracker) Stop(in *collect.Intake) {
	t.catchUp(in)
	t.restart(never)
}

// restart forgets what each goroutine is doing, and passes over the hits before a time.
func (t *Tracker) restart(since int64) {
	t.since = since
	clear(t.programs)
}

// Hits counts all that it has been given.
func (t *Tracker) Hits() uint64 { return t.hits }

func (t *Tracker) skipLosses(in *collect.Intake) {
	if in.LostUntil() > t.since {
		t.restart(in.LostUntil())
	}
}

// TakeCall is the collect.Tap of a timed function, in a program whose Plans are armed.
func (t *Tracker) TakeCall(in *collect.Intake, hit *collect.Hit) {
	t.skipLosses(in)
	if hit.Time < t.since || hit.Task == 0 {
		return
	}
	p := t.programOf(hit.Thread.Image)
	p.noteCall(hit.Task, hit.Who())
	switch hit.Site.Role {
	case probe.Entry:
		p.countOpen(hit.Task, 1)
	case probe.Return:
		p.countOpen(hit.Task, -1)
	}
}

// Take is the collect.Tap of the Plans.
func (t *Tracker) Take(in *collect.Intake, hit *collect.Hit) {
	t.hits++
	t.skipLosses(in)
	if in.IsFull() && t.since != never {
		t.restart(hit.Time + 1)
		in.NoteFull(hit.Time)
	}
	if hit.Time < t.since || len(hit.Values) < wakerAt {
		return
	}
	c := change{
		step: step(numberAt(hit, stepAt)), from: status(numberAt(hit, fromAt)), to: status(numberAt(hit, toAt)),
		goroutine: numberAt(hit, goroutineAt), waker: numberAt(hit, wakerAt), time: hit.Time, on: hit.Who(),
	}
	p := t.programOf(hit.Thread.Image)
	c.stack = p.stackOf(in, hit)
	if c.goroutine != 0 && t.programs[c.on.PID] == p { // unless it was stopped while the stack was looked up
		p.apply(&c)
		in.Builder().Charge(t.journal.takeBytes())
	}
}

// numberAt gives 0 for a value that could not be read.
func numberAt(hit *collect.Hit, index int) uint64 {
	if index >= len(hit.Values) || hit.Values[index].Kind() == trace.None {
		return 0
	}
	return hit.Values[index].Uint()
}

func (t *Tracker) programOf(image *census.Image) *program {
	p := t.programs[image.PID]
	if p == nil || p.image.Serial != image.Serial {
		p = &program{newProcess(t.since, &t.journal), image, map[addresses]*stacks.Chain{}}
		t.programs[image.PID] = p
	}
	return p
}

// stackOf returns a hit's stack, or nil. It may let go of the collector's lock.
func (p *program) stackOf(in *collect.Intake, hit *collect.Hit) *stacks.Chain {
	const mostChains = 1 << 14
	var key addresses
	depth := 0
	for ; depth < len(key) && numberAt(hit, stackAt+depth) != 0; depth++ {
		key[depth] = numberAt(hit, stackAt+depth)
	}
	chain, known := p.chains[key]
	if known || depth == 0 {
		return chain
	}
	if len(p.chains) == mostChains {
		clear(p.chains)
	}
	chain = in.StackOf(hit, slices.Clone(key[:depth]), stackAt+depth < len(hit.Values))
	p.chains[key] = chain
	return chain
}

// catchUp records what the goroutines that are on threads have done up to the watermark.
func (t *Tracker) catchUp(in *collect.Intake) {
	t.skipLosses(in)
	if t.since == never {
		return
	}
	for pid, p := range t.programs {
		p.cutOff(in.Watermark())
		if p.image.Ended != 0 {
			delete(t.programs, pid)
		}
	}
}

// CloseWindow implements collect.WindowCloser.
func (t *Tracker) CloseWindow(in *collect.Intake) {
	t.catchUp(in)
	if t.hits == 0 && len(t.journal.active) == 0 {
		return
	}
	histories, missed := t.journal.takeHistories(), trace.Interval{From: in.Start(), To: min(t.since, in.Watermark())}
	in.Builder().AmendProfile(func(p *trace.Profile) {
		addTimelines(p, histories)
		if missed.Length() > 0 {
			p.AddLapse(trace.Lapse{Kind: trace.Unfollowed}, missed)
		}
	})
}
