// Package ftrace is the engine that arms probes through tracefs, and reads their
// records from the ftrace buffer. It works on every kernel that probesh supports, and
// it alone records tracepoints and kept sessions.
package ftrace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/recorder"
	"probesh/internal/keeper/wire"
	"probesh/internal/ui/console"
)

// Engine implements engine.Engine.
type Engine struct {
	recorder *recorder.Recorder
	console  *console.Console
	reader   *reader
	settings engine.Settings

	// instanceOf is the keeper's session in which an instance was made, with buffers
	// of bufferKB.
	instanceOf *wire.Session
	bufferKB   int

	probes  map[calls.Key]*armed
	batches []*batch
	// waiting are armed probes that will go to the kernel together; see canWait.
	waiting   []*armed
	lastEvent wire.EventID
	keptAs    string
	// warnedOfCut says that the user has been told of a string that was cut.
	warnedOfCut bool
}

var _ engine.Engine = (*Engine)(nil)

// armed is a probe of this engine.
type armed struct {
	*engine.Probe
	// stringBytes is the setting when it was armed.
	stringBytes int
	batch       *batch // nil unless it is in the kernel
	// count is its Count as last read. The kernel counts for each batch afresh, and
	// offset is what turns its number into count.Hits.
	count  engine.Count
	offset int64
}

// New returns an engine that has touched nothing yet.
func New(r *recorder.Recorder, out *console.Console) *Engine {
	e := &Engine{recorder: r, console: out, reader: &reader{twins: twins{}}, probes: map[calls.Key]*armed{}}
	r.Collector.With(func(in *collect.Intake) { in.SetReader(wire.Ftrace, e.reader) })
	return e
}

func (p *armed) spec() *schema.Spec {
	spec := &schema.Spec{Key: p.Key, Plan: p.Plan, Audience: p.Audience, Filter: p.Filter, Fields: p.Fields}
	spec.StringBytes = p.stringBytes
	if p.File != nil {
		spec.File = p.File.ID()
	}
	return spec
}

// Follow implements engine.Engine.
func (e *Engine) Follow(ctx context.Context, process wire.Follow) (int64, error) {
	if err := e.ensureBuffer(ctx, false); err != nil {
		return 0, err
	}
	return e.recorder.Follow(ctx, process)
}

// Configure implements engine.Engine.
func (e *Engine) Configure(ctx context.Context, settings engine.Settings) error {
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

func (e *Engine) hasInstance() bool {
	return e.instanceOf != nil && e.instanceOf == e.recorder.Session()
}

// ensureBuffer makes the session's instance, unless it has one, and enlarges its
// buffer if that is wanted and harmless.
func (e *Engine) ensureBuffer(ctx context.Context, large bool) error {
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

func (e *Engine) setBuffer(ctx context.Context, kb int) error {
	if err := e.checkHostPIDs(); err != nil {
		return err
	}
	// The flush empties a buffer that is to shrink, and tells us the id of a new session
	// before it has anything that the death of the keeper could leave behind.
	if e.hasInstance() || e.recorder.Session() == nil {
		if err := e.recorder.Send(ctx, wire.Request{Flush: &wire.None{}}); err != nil {
			return err
		}
	}
	reply, err := e.recorder.Call(ctx, wire.Request{BufferKB: kb})
	if err != nil {
		return err
	}
	if !e.hasInstance() {
		e.recorder.Collector.With(func(in *collect.Intake) {
			e.reader.layout = reply.Layout
			e.reader.setLosses(in, nil)
		})
		e.noteInstance()
	}
	e.bufferKB = kb
	return nil
}

// NamespaceError is why ftrace records nothing from inside most containers.
type NamespaceError struct {
	// WhyNotBPF says why the other engine, which works there, was not used, if that is known.
	WhyNotBPF string
}

func (e *NamespaceError) Error() string {
	text := "probesh is in a pid namespace of its own, where ftrace cannot be told which processes to trace"
	if e.WhyNotBPF != "" {
		text += " (the bpf engine can, but " + e.WhyNotBPF + ")"
	}
	return text + "; run it on the host, or start the container with --pid=host"
}

func (e *Engine) checkHostPIDs() error {
	if e.recorder.Greeting().Has(wire.HostPIDs) {
		return nil
	}
	return &NamespaceError{}
}

func (e *Engine) noteInstance() {
	e.instanceOf = e.recorder.Session()
	e.console.Verbosef("tracefs instance and group: probesh_%s", e.instanceOf.ID)
}

// pollRecording finds out whether any enabled event could be recorded now.
func (e *Engine) pollRecording(ctx context.Context) (bool, error) {
	if len(e.batches) == 0 {
		return false, nil
	}
	if slices.ContainsFunc(e.batches, func(b *batch) bool { return b.events[0].Audience == wire.Everyone }) {
		return true, nil
	}
	return e.recorder.PollTraced(ctx)
}
