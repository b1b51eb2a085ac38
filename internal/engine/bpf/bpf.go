// Package bpf is the engine that arms probes on uprobe_multi links. It turns plans into
// recipes, from which the keeper writes programs, and decodes the records that those make.
package bpf

import (
	"context"
	"errors"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/console"
)

// Engine implements engine.Recording. What it arms ends with the keeper.
type Engine struct {
	recorder *recorder.Recorder
	console  *console.Console
	reader   *reader
	settings engine.Settings
	// begunIn is the keeper's session in which the engine's other half has begun.
	begunIn *wire.Session

	probes  map[calls.Key]*armed
	sets    map[int]*set
	lastSet int
	// nextSite is the number of the next site that is armed.
	nextSite int
	// removals has, by set, the disarmed probes that are still in the kernel.
	removals map[int][]int
}

var _ engine.Recording = (*Engine)(nil)

// set is probes that were armed together.
type set struct {
	id     int
	probes []*armed // nil where one has been disarmed
	// firstSite is the number of the first of its sites.
	firstSite, sites int
}

// armed is a probe of this engine.
type armed struct {
	*engine.Probe
	set   *set
	index int
	// tally is the kernel's as last read, and earlier is the hits that it had in other sets.
	tally   recipe.Tally
	earlier uint64
	// unreached is how many hits its audience had made when Reached last started afresh.
	unreached uint64
}

// New returns an engine that has touched nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Engine {
	e := &Engine{recorder: r, console: out, reader: &reader{totals: map[int][]calls.Key{}}}
	e.probes, e.sets, e.removals = map[calls.Key]*armed{}, map[int]*set{}, map[int][]int{}
	r.Collector.With(func(in *collect.Intake) { in.SetReader(wire.BPF, e.reader) })
	return e
}

// Begun says whether the keeper tells this engine of the processes that are followed.
func (e *Engine) Begun() bool { return e.begunIn != nil && e.begunIn == e.recorder.Session() }

func (e *Engine) call(ctx context.Context, request wire.BPFRequest) (wire.BPFReply, error) {
	request.Alone = e.settings.Alone
	reply, err := e.recorder.Call(ctx, wire.Request{BPF: &request})
	if session := e.recorder.Session(); session != nil && !e.Begun() {
		e.begunIn = session
		e.recorder.Collector.With(func(*collect.Intake) { e.reader.restart() })
		e.console.Verbosef("BPF session: probesh_%s", session.ID)
	}
	return reply.BPF, err
}

// Follow implements engine.Recording.
func (e *Engine) Follow(ctx context.Context, process wire.Follow) (int64, error) {
	if !e.Begun() {
		if _, err := e.call(ctx, wire.BPFRequest{}); err != nil {
			return 0, err
		}
	}
	return e.recorder.Follow(ctx, process)
}

// Counts implements engine.Recording.
func (e *Engine) Counts(ctx context.Context, reset bool) (map[calls.Key]engine.Count, error) {
	err := e.readTallies(ctx)
	counts := make(map[calls.Key]engine.Count, len(e.probes))
	for key, p := range e.probes {
		reached := p.tally.Filtered + p.tally.Passed
		counts[key] = engine.Count{Hits: p.hits(), Reached: new(reached > p.unreached)}
		if reset {
			p.unreached = reached
		}
	}
	return counts, err
}

func (p *armed) hits() uint64 {
	return p.earlier + p.tally.Strangers + p.tally.Filtered + p.tally.Passed
}

func (e *Engine) readTallies(ctx context.Context) error {
	if len(e.probes) == 0 {
		return nil
	}
	reply, err := e.call(ctx, wire.BPFRequest{Count: true})
	if err != nil {
		return err
	}
	for id, s := range e.sets {
		rest := reply.Tallies[id]
		for _, p := range s.probes {
			var tally recipe.Tally
			tally, rest = rest.Cut()
			if p != nil {
				p.tally = tally
			}
		}
	}
	return nil
}

// Configure implements engine.Recording. The sizes are part of a program, so what is
// armed is armed anew.
func (e *Engine) Configure(ctx context.Context, settings engine.Settings) error {
	before := e.settings
	sameSizes := settings.BufferKB == before.BufferKB && settings.Limits() == before.Limits()
	if !sameSizes && len(e.probes) > 0 {
		if err := e.checkQuiet(ctx); err != nil {
			return err
		}
	}
	e.settings = settings
	if e.Begun() && settings.Alone != before.Alone {
		if _, err := e.call(ctx, wire.BPFRequest{}); err != nil {
			return err
		}
	}
	if sameSizes {
		return nil
	}
	err := e.armAgain(ctx)
	if err != nil {
		e.settings = before
	}
	return err
}

func (e *Engine) checkQuiet(ctx context.Context) error {
	recording, err := e.recorder.PollTraced(ctx)
	for _, p := range e.probes {
		recording = recording || p.Audience == wire.Everyone
	}
	if err == nil && recording {
		return errors.New("the buffer cannot be resized while it records, nor can strings and stacks, " +
			"because events would be dropped; call configure() before arm()")
	}
	return err
}

// armAgain puts all probes into one new set, while nothing can hit them.
func (e *Engine) armAgain(ctx context.Context) error {
	if len(e.probes) == 0 {
		return nil
	}
	if err := e.readTallies(ctx); err != nil {
		return err
	}
	old := maps.Clone(e.probes)
	if _, err := e.Arm(ctx, e.Probes(), false); err != nil {
		return err
	}
	for key, p := range old {
		e.probes[key].earlier = p.hits()
		e.takeFromSet(p)
	}
	return e.removeFromKernel(ctx)
}

// Probes lists the armed probes, in the order of arming.
func (e *Engine) Probes() (probes []*engine.Probe) {
	for _, key := range slices.Sorted(maps.Keys(e.probes)) {
		probes = append(probes, e.probes[key].Probe)
	}
	return probes
}

// Prove has the keeper trace a function of its own, and says what went wrong, if anything did.
func (e *Engine) Prove(ctx context.Context) error {
	_, err := e.call(ctx, wire.BPFRequest{Prove: true})
	return err
}

// Forget follows the death of the keeper, which took the probes and their buffer with it.
func (e *Engine) Forget() {
	hadProbes := len(e.probes) > 0
	e.recorder.Collector.With(func(in *collect.Intake) {
		if hadProbes {
			in.Sever(e.reader.lastQueued())
		}
	})
	if hadProbes {
		e.console.Warnf("any events that were still in the kernel's buffer have been lost with the keeper")
	}
	clear(e.probes)
	clear(e.sets)
	clear(e.removals)
}
