// Package ftrace is the source that arms probes through tracefs, and reads their
// records from the ftrace buffer. It works on every kernel that probesh supports, and
// it alone records kept sessions.
package ftrace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/console"
)

// Source implements engine.Source.
type Source struct {
	recorder *recorder.Recorder
	console  *console.Console
	reader   *reader
	settings engine.Settings

	// instanceOf is the keeper's session in which an instance was made, with buffers
	// of bufferKB.
	instanceOf string
	bufferKB   int

	probes    map[calls.Key]*armed
	batches   []*batch
	lastEvent wire.EventID
	keptAs    string
	// warnedOfCut says that the user has been told of a string that was cut.
	warnedOfCut bool
}

// armed is a probe of this source.
type armed struct {
	*engine.Probe
	// Tracepoint is nil for a probe in code.
	Tracepoint *tracepoint.Subject
	// stringBytes is the setting when it was armed.
	stringBytes int
	batch       *batch // nil unless it is in the kernel
	// count is its Count as last read. The kernel counts for each batch afresh, and
	// offset is what turns its number into count.Hits.
	count  engine.Count
	offset int64
}

// New returns a source that has touched nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Source {
	e := &Source{recorder: r, console: out, reader: &reader{twins: twins{}}, probes: map[calls.Key]*armed{}}
	r.With(func(in *collect.Intake) { in.SetReader(wire.Ftrace, e.reader) })
	return e
}

func (p *armed) spec() *schema.Spec {
	spec := &schema.Spec{Key: p.Key, Plan: p.Plan, Audience: p.Audience, Filter: p.Filter}
	spec.StringBytes = p.stringBytes
	if p.File != nil {
		spec.File = p.File.ID()
	}
	if p.Tracepoint != nil {
		spec.Fields = p.Tracepoint.Fields
	}
	return spec
}

// Configure implements engine.Source.
func (e *Source) Configure(ctx context.Context, settings engine.Settings) error {
	kb := settings.BufferKB
	if e.hasInstance() && kb != 0 && kb != e.bufferKB {
		recording, err := e.pollRecording(ctx)
		if err != nil {
			return err
		}
		if recording { // the kernel would drop some events, and not count those as lost
			return errors.New("the buffer cannot be resized while it records, because events would be dropped; " +
				"call configure() before arm()")
		}
		if err := e.setBuffer(ctx, kb); err != nil {
			return err
		}
	}
	e.settings = settings
	return nil
}

func (e *Source) hasInstance() bool {
	return e.instanceOf != "" && e.instanceOf == e.recorder.SessionID()
}

// ensureBuffer makes the session's instance, unless it has one, and enlarges its
// buffer if that is wanted and harmless.
func (e *Source) ensureBuffer(ctx context.Context, large bool) error {
	if err := e.recorder.Connect(ctx); err != nil {
		return err
	}
	kb := cmp.Or(e.settings.BufferKB, defaultBufferKB(large, e.recorder.Greeting().CPUs))
	if !e.hasInstance() {
		return e.setBuffer(ctx, kb)
	}
	if kb <= e.bufferKB {
		return nil
	}
	recording, err := e.pollRecording(ctx)
	if err != nil || recording {
		return err
	}
	return e.setBuffer(ctx, kb)
}

// defaultBufferKB is usually what holds a tenth of a second of the busiest function;
// more would slow every start. Machines with many CPUs get less for each.
func defaultBufferKB(large bool, cpus int) int {
	const usualKB, largeKB, fullShareCPUs = 4 << 10, 16 << 10, 16
	kb := usualKB
	if large {
		kb = largeKB
	}
	return kb * fullShareCPUs / min(max(cpus, fullShareCPUs), 3*fullShareCPUs)
}

func (e *Source) setBuffer(ctx context.Context, kb int) error {
	// The flush empties a buffer that is to shrink, and tells us the id of a new session
	// before it has anything that the death of the keeper could leave behind.
	if e.hasInstance() || e.recorder.SessionID() == "" {
		if err := wire.Flush.Send(ctx, e.recorder, wire.None{}); err != nil {
			return err
		}
	}
	layout, err := wire.SetBufferKB.Call(ctx, e.recorder, kb)
	if err != nil {
		return err
	}
	if !e.hasInstance() {
		e.recorder.With(func(in *collect.Intake) {
			e.reader.layout = layout
			e.reader.setLosses(in, nil)
		})
		e.noteInstance()
	}
	e.bufferKB = kb
	return nil
}

// Takes implements engine.Source.
func (e *Source) Takes(p *engine.Probe, chosen engine.Choice) (bool, error) {
	if p.Plan == nil && tracepoint.Of(p) == nil {
		return false, nil
	}
	whyNotBPF := cmp.Or(chosen.WhyNotBPF, "this probe needs what only ftrace's records have")
	if p.Plan == nil && tracepoint.Of(p).Stack {
		return true, fmt.Errorf("only the bpf engine records a stack at a tracepoint, "+
			"and it is not in use, since %s", whyNotBPF)
	}
	if err := e.checkHostPIDs(whyNotBPF); err != nil || p.Plan == nil {
		return true, err
	}
	if err := schema.CheckValues(p.Plan); err != nil {
		return true, fmt.Errorf("%w; bpf is not in use, since %s", err, whyNotBPF)
	}
	return true, nil
}

func (e *Source) checkHostPIDs(whyNotBPF string) error {
	if e.recorder.Greeting().Has(wire.HostPIDs) {
		return nil
	}
	return fmt.Errorf("probesh is in a pid namespace of its own, where ftrace cannot be told which processes to trace "+
		"(the bpf engine can, but %s); run it on the host, or start the container with --pid=host", whyNotBPF)
}

func (e *Source) noteInstance() {
	e.instanceOf = e.recorder.SessionID()
	e.console.Verbosef("tracefs instance and group: probesh_%s", e.instanceOf)
}

// pollRecording finds out whether any enabled event could be recorded now.
func (e *Source) pollRecording(ctx context.Context) (bool, error) {
	if len(e.batches) == 0 {
		return false, nil
	}
	if slices.ContainsFunc(e.batches, func(b *batch) bool { return b.events[0].Audience == wire.Everyone }) {
		return true, nil
	}
	return e.recorder.PollTraced(ctx)
}
