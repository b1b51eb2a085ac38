package bpf

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/keeper/wire"
)

// Arm implements engine.Recording.
func (e *Engine) Arm(ctx context.Context, probes []*engine.Probe, partial bool) ([]engine.Refusal, error) {
	var refusals []engine.Refusal
	book := newCookbook(len(probes))
	for _, p := range probes {
		if err := book.add(p); err != nil {
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: err})
		}
	}
	if len(book.probes) == 0 || len(refusals) > 0 && !partial {
		return refusals, nil
	}
	if err := e.recorder.Connect(ctx); err != nil {
		return nil, err
	}
	e.lastSet++
	wanted := book.set()
	wanted.ID, wanted.FirstSite = e.lastSet, e.nextSite
	wanted.Limits, wanted.BufferKB = e.settings.Limits(), e.bufferKB(wanted)
	e.nextSite += len(wanted.Sites)
	reply, err := e.call(ctx, wire.BPFRequest{Arm: wanted, Partial: partial})
	if failure, ok := errors.AsType[*wire.Error](err); ok && failure.Cause == wire.BadFilter {
		return nil, book.probes[0].FilterRefusal(failure.Message)
	} else if err != nil {
		return nil, err
	}
	refused := map[int]bool{}
	for index, p := range book.probes {
		if _, found := slices.BinarySearch(reply.Refused, index); found {
			refused[index] = true
			refusals = append(refusals, engine.Refusal{Probe: p, Cause: engine.ErrBadInstruction})
		}
	}
	if len(refused) == 0 || partial && len(refused) < len(book.probes) {
		e.adopt(book, wanted, refused)
	}
	return refusals, nil
}

// bufferKB is the size of the one buffer that all CPUs share. By default it holds a
// quarter of a second of the busiest function, or thousands of stacks.
func (e *Engine) bufferKB(wanted *recipe.Set) int {
	const usualKB, stacksKB, mostCPUs = 4 << 10, 32 << 10, 8
	cpus := e.recorder.Greeting().CPUs
	switch {
	case e.settings.BufferKB != 0:
		return min(e.settings.BufferKB*cpus, recipe.MaxBufferKB)
	case wanted.CopiesStacks():
		return stacksKB * min(cpus, mostCPUs/2)
	}
	return usualKB * min(cpus, mostCPUs)
}

// adopt notes a set that the kernel has, and begins to decode its records.
func (e *Engine) adopt(book *cookbook, wanted *recipe.Set, refused map[int]bool) {
	now := e.recorder.Now()
	s := &set{id: wanted.ID, probes: make([]*armed, len(book.probes))}
	s.firstSite, s.sites = wanted.FirstSite, len(wanted.Sites)
	for index, p := range book.probes {
		if refused[index] {
			continue
		}
		s.probes[index] = &armed{Probe: p, set: s, index: index}
		e.probes[p.Key] = s.probes[index]
		if p.ArmedAt == 0 {
			p.ArmedAt = now
		}
	}
	e.sets[s.id] = s
	e.recorder.Collector.With(func(in *collect.Intake) { e.reader.add(in, s, book, now) })
	if e.console.Verbose() {
		for _, site := range book.sites {
			p := book.probes[site.Probe]
			e.console.Verbosef("%s  # %s", describe(&wanted.Recipes[site.Recipe], site.Site, p), p.File.Path)
		}
	}
}

// describe spells a site for --verbose.
func describe(r *recipe.Recipe, site recipe.Site, p *engine.Probe) string {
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
	return text
}

// Disarm implements engine.Recording. Changing the kernel's links takes up to a tenth of
// a second, so a script that disarms many probes one by one pays that only for the last few.
func (e *Engine) Disarm(ctx context.Context, probes []*engine.Probe) error {
	const few = 32
	found := false
	for _, gone := range probes {
		if p := e.probes[gone.Key]; p != nil {
			found = true
			e.takeFromSet(p)
			delete(e.probes, p.Key)
			p.DisarmedAt = e.recorder.Now()
		}
	}
	switch {
	case !found:
		return nil
	case len(e.probes) > few && len(probes) < few:
		return e.recorder.Flush(ctx)
	}
	return e.removeFromKernel(ctx)
}

func (e *Engine) takeFromSet(p *armed) {
	p.set.probes[p.index] = nil
	e.removals[p.set.id] = append(e.removals[p.set.id], p.index)
}

// Commit implements engine.Recording.
func (e *Engine) Commit(ctx context.Context) ([]engine.Refusal, error) {
	return nil, e.removeFromKernel(ctx)
}

func (e *Engine) removeFromKernel(ctx context.Context) error {
	if len(e.removals) == 0 {
		return nil
	}
	removals := e.removals
	e.removals = map[int][]int{}
	request := &wire.BPFRequest{Alone: e.settings.Alone, Disarm: removals}
	_, err := e.recorder.CallAll(ctx, wire.Request{BPF: request}, wire.Request{Flush: &wire.None{}})
	for id := range removals {
		if s := e.sets[id]; !slices.ContainsFunc(s.probes, func(p *armed) bool { return p != nil }) {
			delete(e.sets, id)
			e.recorder.Collector.With(func(*collect.Intake) { e.reader.remove(s) })
		}
	}
	return err
}

// Supersede says that another engine is about to record all of this one's probes too.
func (e *Engine) Supersede() {
	e.recorder.Collector.With(func(*collect.Intake) {
		for _, site := range e.reader.sites {
			if site != nil {
				site.Outgoing = true
			}
		}
	})
}
