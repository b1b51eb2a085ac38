// Package bpf is the source that arms probes on uprobe_multi links. It turns plans into
// recipes, from which the keeper writes programs, and decodes the records that those make.
package bpf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/uprobes"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/console"
)

// Source implements engine.Source. What it arms ends with the keeper.
type Source struct {
	recorder *recorder.Recorder
	console  *console.Console
	reader   *reader
	settings engine.Settings
	// begunIn is the keeper's session in which its other half has begun.
	begunIn string
	// proved says that it has recorded a probe on the keeper.
	proved bool

	probes map[calls.Key]*armed
	// kernelEvents has those of the probes that are on tracepoints.
	kernelEvents map[calls.Key]KernelEvent
	sets         map[int]*set
	lastSet      int
	// nextSite is the number of the next site that is armed.
	nextSite int
	// removals has, by set, the disarmed probes that are still in the kernel.
	removals map[int][]int
}

// set is probes that were armed together.
type set struct {
	id     int
	probes []*armed // nil where one has been disarmed
	// firstSite is the number of the first of its sites.
	firstSite, sites int
}

// armed is a probe of this source.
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

// New returns a source that has touched nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Source {
	e := &Source{recorder: r, console: out}
	e.reader = &reader{totals: map[int][]calls.Key{}, streams: map[uint16]*stream{}}
	e.kernelEvents = map[calls.Key]KernelEvent{}
	e.probes, e.sets, e.removals = map[calls.Key]*armed{}, map[int]*set{}, map[int][]int{}
	r.With(func(in *collect.Intake) { in.SetReader(uprobes.Name, e.reader) })
	return e
}

// Takes implements engine.Source.
func (*Source) Takes(p *engine.Probe, chosen engine.Choice) (bool, error) {
	return chosen.Name == engine.BPF && p.Plan != nil && !p.Filter.NeedsFtrace(), nil
}

// Counts implements engine.Counter.
func (e *Source) Counts(ctx context.Context, reset bool) (map[calls.Key]engine.Count, error) {
	err := e.readTallies(ctx)
	counts := make(map[calls.Key]engine.Count, len(e.probes))
	for key, p := range e.probes {
		reached := p.tally.Filtered + p.tally.Passed
		counts[key] = engine.Count{Hits: p.hits(), Reached: new(reached > p.unreached), Strangers: new(p.tally.Strangers)}
		if reset {
			p.unreached = reached
		}
	}
	return counts, err
}

func (p *armed) hits() uint64 {
	return p.earlier + p.tally.Strangers + p.tally.Filtered + p.tally.Passed
}

func (e *Source) readTallies(ctx context.Context) error {
	if len(e.probes) == 0 {
		return nil
	}
	tallies, err := uprobes.Count.Call(ctx, e.recorder, wire.None{})
	if err != nil {
		return err
	}
	for id, s := range e.sets {
		rest := tallies[id]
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

// Configure implements engine.Source. The sizes are part of a program, so what is
// armed is armed anew.
func (e *Source) Configure(ctx context.Context, settings engine.Settings) error {
	before := e.settings
	sameSizes := settings.BufferKB == before.BufferKB && settings.Limits() == before.Limits()
	if !sameSizes && len(e.probes) > 0 {
		if err := e.checkQuiet(ctx); err != nil {
			return err
		}
	}
	e.settings = settings
	if sameSizes {
		return nil
	}
	err := e.armAgain(ctx)
	if err != nil {
		e.settings = before
	}
	return err
}

func (e *Source) checkQuiet(ctx context.Context) error {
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
func (e *Source) armAgain(ctx context.Context) error {
	if len(e.probes) == 0 {
		return nil
	}
	if err := e.readTallies(ctx); err != nil {
		return err
	}
	old := maps.Clone(e.probes)
	var probes []*engine.Probe
	for _, key := range slices.Sorted(maps.Keys(old)) {
		probes = append(probes, old[key].Probe)
	}
	if _, err := e.Arm(ctx, probes, false); err != nil {
		return err
	}
	for key, p := range old {
		e.probes[key].earlier = p.hits()
		e.takeFromSet(p)
	}
	return e.Commit(ctx)
}

// Prove implements engine.Prover.
func (e *Source) Prove(ctx context.Context) error {
	if e.proved || e.begunIn == "" || e.begunIn != e.recorder.SessionID() {
		return nil
	}
	err := uprobes.Prove.Send(ctx, e.recorder, wire.None{})
	e.proved = err == nil
	if _, failed := errors.AsType[*wire.Error](err); failed {
		return fmt.Errorf("the bpf engine does not work on this kernel (%w); run it again with --engine ftrace", err)
	}
	return nil
}

// Forget implements engine.Source. The keeper took the probes and their buffer with it.
func (e *Source) Forget() {
	if len(e.probes) > 0 {
		e.recorder.With(func(in *collect.Intake) { in.Sever(e.reader.lastQueued()) })
		e.console.Warn("keeper_died", "any events that were still in the kernel's buffer have been lost with the keeper")
	}
	clear(e.probes)
	clear(e.sets)
	clear(e.removals)
}
