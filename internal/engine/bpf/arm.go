package bpf

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/uprobes"
	"probesh/internal/keeper/wire"
)

// Arm implements engine.Source.
func (e *Source) Arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	var refusals []engine.Refusal
	builder := newSetBuilder(e.recorder.Target.Files().Arch(), len(probes))
	for _, p := range probes {
		if err := builder.add(p, e.stepsOf(p, len(builder.probes))); err != nil {
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: err})
		}
	}
	if len(builder.probes) == 0 || len(refusals) > 0 && !partial {
		return refusals, nil
	}
	e.lastSet++
	wanted := builder.set()
	wanted.ID, wanted.FirstSite = e.lastSet, e.nextSite
	wanted.Limits, wanted.BufferKB = e.settings.Limits(), e.bufferKB(wanted, builder.probes[0].Tap != nil)
	e.nextSite += len(wanted.Sites)
	indexes, err := uprobes.Arm.Call(ctx, e.recorder, uprobes.Arming{Set: *wanted, Partial: partial})
	if id := e.recorder.SessionID(); id != e.begunIn {
		e.begunIn = id
		e.recorder.With(func(*collect.Intake) { e.reader.restart() })
		e.console.Verbosef("BPF session: probesh_%s", id)
	}
	if err != nil {
		return nil, err
	}
	refused := map[int]bool{}
	for index, p := range builder.probes {
		if _, found := slices.BinarySearch(indexes, index); found {
			refused[index] = true
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: engine.ErrBadInstruction})
		}
	}
	if len(refused) == 0 || partial && len(refused) < len(builder.probes) {
		e.adopt(builder, wanted, refused)
	}
	return refusals, nil
}

func (e *Source) stepsOf(p *engine.Probe, index int) []step {
	if p.Plan == nil {
		return e.kernelEvents[p.Key].steps()
	}
	steps := stepsOf(p)
	addHolds(steps, p, index, e.settings.Limits())
	return steps
}

// bufferKB is the size of the one buffer that all CPUs share. By default it holds a
// quarter of a second of the busiest function, or thousands of stacks. probesh's own probes take only a few.
func (e *Source) bufferKB(wanted *recipe.Set, isOwn bool) int {
	const quietKB, usualKB, stacksKB, mostCPUs = 1 << 10, 4 << 10, 32 << 10, 8
	cpus := e.recorder.Greeting().CPUs
	switch {
	case e.settings.BufferKB != 0:
		return min(e.settings.BufferKB*cpus, recipe.MaxBufferKB)
	case !slices.ContainsFunc(wanted.Recipes, func(r recipe.Recipe) bool { return !r.Quiet }):
		return quietKB
	case wanted.CopiesStacks() && !isOwn:
		return stacksKB * min(cpus, mostCPUs/2)
	}
	return usualKB * min(cpus, mostCPUs)
}

// adopt notes a set that the kernel has, and begins to decode its records.
func (e *Source) adopt(builder *setBuilder, wanted *recipe.Set, refused map[int]bool) {
	now := e.recorder.Now()
	s := &set{id: wanted.ID, probes: make([]*armed, len(builder.probes))}
	s.firstSite, s.sites = wanted.FirstSite, len(wanted.Sites)
	for index, p := range builder.probes {
		if refused[index] {
			continue
		}
		s.probes[index] = &armed{Probe: p, set: s, index: index}
		e.probes[p.Key] = s.probes[index]
	}
	e.sets[s.id] = s
	e.recorder.With(func(in *collect.Intake) { e.reader.add(in, s, builder, now) })
	if e.console.Verbose() {
		for _, site := range builder.sites {
			p := builder.probes[site.Probe]
			e.console.Verbosef("%s", describe(&wanted.Recipes[site.Recipe], site.Site, p))
		}
	}
}

// describe spells a site for --verbose.
func describe(r *recipe.Recipe, site recipe.Site, p *engine.Probe) string {
	if r.Tracepoint != nil {
		return fmt.Sprintf("bpf tracepoint %s", r.Tracepoint)
	}
	kind := "uprobe"
	if r.KernelReturn {
		kind = "uretprobe"
	}
	text := fmt.Sprintf("bpf %s %s at %#x", kind, p.Info.Name, site.Offset)
	if site.Semaphore != 0 {
		text += fmt.Sprintf("(%#x)", site.Semaphore)
	}
	for _, value := range r.Values {
		text += " " + value.Value.Spell(p.Plan.Arch)
	}
	if r.Filter != nil {
		text += " if " + p.Filter.Text
	}
	return text + "  # " + p.File.Path
}

// Disarm implements engine.Source. Changing the kernel's links takes up to a tenth of
// a second, so a script that disarms many probes one by one pays that only for the last few.
func (e *Source) Disarm(ctx context.Context, probes []*engine.Probe) error {
	const few = 32
	for _, p := range probes {
		e.takeFromSet(e.probes[p.Key])
		delete(e.probes, p.Key)
		delete(e.kernelEvents, p.Key)
	}
	if len(e.probes) > few && len(probes) < few {
		return e.recorder.Flush(ctx)
	}
	return e.Commit(ctx)
}

func (e *Source) takeFromSet(p *armed) {
	p.set.probes[p.index] = nil
	e.removals[p.set.id] = append(e.removals[p.set.id], p.index)
}

// Commit implements engine.Committer.
func (e *Source) Commit(ctx context.Context) error {
	if len(e.removals) == 0 {
		return nil
	}
	removals := e.removals
	e.removals = map[int][]int{}
	err := cmp.Or(uprobes.Disarm.Send(ctx, e.recorder, removals), e.recorder.Flush(ctx))
	for id := range removals {
		if s := e.sets[id]; !slices.ContainsFunc(s.probes, func(p *armed) bool { return p != nil }) {
			delete(e.sets, id)
			e.recorder.With(func(*collect.Intake) { e.reader.remove(s) })
		}
	}
	return err
}

// RecordAll implements engine.Summarizer.
func (e *Source) RecordAll(ctx context.Context) error {
	if len(e.probes) == 0 {
		return nil
	}
	return uprobes.RecordAll.Send(ctx, e.recorder, wire.None{})
}
