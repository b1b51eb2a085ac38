package overhead

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"probesh/internal/base/cache"
	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/engine/collect"
	"probesh/internal/keeper/wire"
	"probesh/internal/probe"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/trace"
)

// Bench is a session's means of timing probes. What it records is in no trace.
type Bench struct {
	Target  target.Target
	Engine  engine.Engine
	Library *symbols.Library
	// BufferKB is the size that the user chose for the kernel's buffers, or 0.
	BufferKB int
}

// ErrSmallBuffer says that the trial calls could overflow the kernel's buffers, where
// their loss would count against the user's own probes.
var ErrSmallBuffer = errors.New("the kernel's buffers are too small to measure with")

// Table returns the costs on the traced machine. They are measured once for each
// of its boots and engines, and kept in the user's cache. With afresh they are measured anyway.
func (b Bench) Table(ctx context.Context, afresh bool) (*Table, error) {
	choice, err := b.Engine.Choose(ctx)
	if err != nil {
		return nil, err
	}
	machine := b.Engine.Greeting()
	key := fmt.Sprintf("overhead %s %s %s", machine.Version, machine.Boot, choice.Name)
	store, err := cache.Default()
	if err != nil || machine.Boot == "" {
		return b.measure(ctx)
	}
	if table := readCached(store, key); table != nil && !afresh {
		return table, nil
	}
	table, err := b.measure(ctx)
	if err == nil {
		// Without a cache, the next run measures again.
		_, _ = store.Put(ctx, key, func(w io.Writer) error { return json.NewEncoder(w).Encode(table) })
	}
	return table, err
}

func readCached(store cache.Cache, key string) *Table {
	path, _ := store.Find(key)
	text, err := os.ReadFile(path)
	var table Table
	if err != nil || json.Unmarshal(text, &table) != nil || table[together].PerCall <= 0 {
		return nil
	}
	return &table
}

func (b Bench) measure(ctx context.Context) (_ *Table, err error) {
	const neededKB = 1024
	if b.BufferKB > 0 && b.BufferKB < neededKB {
		return nil, ErrSmallBuffer
	}
	self, err := b.Target.Self(ctx)
	if err != nil {
		return nil, err
	}
	probes, err := b.probesIn(self.Path)
	if err != nil {
		return nil, err
	}
	timings := make([]timing, len(probes))
	for k, p := range probes {
		p.Tap = timings[k].take
	}
	if err := b.run(ctx, probes, self.Path); err != nil {
		return nil, err
	}
	var table Table
	for k, timing := range timings {
		if len(timing.spans) < rounds/4 {
			return nil, fmt.Errorf("only %d of %d trial calls were recorded", len(timing.spans), rounds)
		}
		table[k] = trace.Costs{Overhead: median(timing.spans), PerCall: median(timing.periods)}
	}
	return &table, nil
}

// run has the subject call each leaf while the probes are armed.
func (b Bench) run(ctx context.Context, probes []*engine.Probe, self string) error {
	refusals, err := b.Engine.Arm(ctx, probes, false)
	if err != nil {
		return err
	}
	if len(refusals) > 0 {
		return refusals[0].Cause
	}
	result, err := b.Target.Run(ctx, launch.Spec{Argv: []string{self, SubjectArg}, Mode: launch.Background})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("the trial program ended with status %d", result.ExitCode)
	}
	return errors.Join(err, b.Engine.Disarm(ctx, probes))
}

// probesIn returns a probe of each kind, on its leaf in a probesh binary.
func (b Bench) probesIn(path string) ([]*engine.Probe, error) {
	sym, err := b.Library.Resolve(path, leavesName, symbols.ResolveOptions{})
	if err != nil {
		return nil, err
	}
	var probes []*engine.Probe
	for k := range kinds {
		probes = append(probes, &engine.Probe{
			Info: trace.Probe{Name: "overhead", Returns: true}, Audience: wire.Everyone,
			Plan: planOf(k, sym), Binary: sym.Binary,
		})
	}
	return probes, nil
}

func planOf(k kind, sym *symbols.Symbol) *probe.Plan {
	plan := &probe.Plan{Arch: sym.Binary.File.Arch, Returns: true}
	leaf, frame := sym.Offset+uint64(k)*leafSize, plan.EntryFrame()
	end := probe.Site{Offset: leaf + leafEnd, Role: probe.Return, Frame: frame}
	if k == kernelReturn {
		end.Offset, end.KernelReturn = leaf, true
	}
	if k == together {
		end.Offset = leaf
	}
	if k == withStack {
		plan.Stack = probe.WholeStack
	}
	plan.Sites = []probe.Site{{Offset: leaf, Role: probe.Entry, Frame: frame}, end}
	return plan
}

// timing gathers the times of one leaf's calls.
type timing struct {
	// entered has the latest entry of each thread: another probesh may be measuring too.
	entered map[int32]int64
	// spans are from an entry to its return, and periods from one entry to the next.
	spans, periods []int64
}

func (t *timing) take(_ *collect.Intake, hit *collect.Hit) {
	role, tid, time := hit.Site.Role, hit.Thread.TID(), hit.Time
	last, seen := t.entered[tid]
	switch {
	case seen && role == probe.Return:
		t.spans = append(t.spans, time-last)
	case seen:
		t.periods = append(t.periods, time-last)
	case t.entered == nil:
		t.entered = map[int32]int64{}
	}
	if role == probe.Entry {
		t.entered[tid] = time
	}
}

func median(times []int64) int64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)/2]
}
