package ftrace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/oldnotes"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/engine/recorder"
	"probesh/internal/engine/tracepoint"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/trace"
)

// notes are what the kernel cannot remember of a kept session: what its events
// mean. Every later probesh must read them, so fields are only ever added.
type notes struct {
	Version  int
	Layout   ring.Layout
	BufferKB int
	// Next holds the last number given out of each kind.
	Next struct {
		Key   calls.Key
		Event wire.EventID
	}
	Files   []*recorder.File
	Probes  []notedProbe
	Batches [][]*schema.Event
	Losses  []wire.Loss
	// Time is as far as its events have been taken, and so where the next trace begins.
	Time int64
}

type notedProbe struct {
	Info       trace.Probe
	Tracepoint *tracefs.Event `json:",omitempty"`
	Spec       *schema.Spec
	ArmedAt    int64
	// Mark is the kernel's count of its hits so far.
	Mark uint64
}

func (e *Source) saveNotes(ctx context.Context) error {
	counts, _ := e.readCounts(ctx, false) // a stale mark only blurs a verdict
	n := notes{
		Version: oldnotes.Version, Layout: e.reader.layout, BufferKB: e.bufferKB,
		Files: e.recorder.Files(), Losses: e.losses(),
	}
	e.recorder.With(func(in *collect.Intake) { n.Time = in.Watermark() })
	n.Next.Event = e.lastEvent
	for _, key := range slices.Sorted(maps.Keys(e.probes)) {
		p := e.probes[key]
		n.Next.Key = key
		noted := notedProbe{Info: p.Info, Spec: p.spec(), ArmedAt: cmp.Or(p.ArmedAt, e.recorder.Now()), Mark: counts[p].Hits}
		if p.Tracepoint != nil {
			noted.Tracepoint = &p.Tracepoint.Event
		}
		n.Probes = append(n.Probes, noted)
	}
	for _, b := range e.batches {
		n.Batches = append(n.Batches, b.events)
	}
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return e.recorder.Target.SaveNotes(ctx, e.recorder.SessionID(), data)
}

func (e *Source) loadNotes(ctx context.Context, id string) (*notes, error) {
	data, err := e.recorder.Target.LoadNotes(ctx, id)
	if err != nil {
		return nil, err
	}
	data, err = oldnotes.Upgrade(data)
	if err != nil {
		return nil, err
	}
	n := &notes{}
	return n, json.Unmarshal(data, n)
}

func (n *notes) adoption(id string) wire.Adoption {
	adopt := wire.Adoption{ID: id, Reported: n.Losses}
	for _, event := range slices.Concat(n.Batches...) {
		adopt.Events = append(adopt.Events, event.Event)
	}
	return adopt
}

// restore makes the noted probes and events the source's.
func (e *Source) restore(n *notes) (probes []*engine.Probe, err error) {
	if slices.Contains(n.Files, nil) {
		return nil, errors.New("a file is missing")
	}
	for _, noted := range n.Probes {
		p, ok := n.probe(noted)
		if !ok {
			return nil, errors.New("a probe is incomplete")
		}
		e.probes[p.Key] = &armed{
			Probe: p, Tracepoint: tracepoint.Of(p), stringBytes: noted.Spec.StringBytes, offset: -int64(noted.Mark),
		}
		probes = append(probes, p)
	}
	e.lastEvent = n.Next.Event
	e.recorder.With(func(in *collect.Intake) {
		e.reader.layout = n.Layout
		e.reader.setLosses(in, n.Losses)
	})
	for _, events := range n.Batches {
		if err := e.restoreBatch(events); err != nil {
			return nil, err
		}
	}
	return probes, nil
}

func (n *notes) probe(noted notedProbe) (*engine.Probe, bool) {
	spec := noted.Spec
	if spec == nil || spec.Key <= 0 || spec.Key > n.Next.Key {
		return nil, false
	}
	p := &engine.Probe{
		Key: spec.Key, Info: noted.Info, Audience: spec.Audience, Filter: spec.Filter,
		Plan: spec.Plan, ArmedAt: noted.ArmedAt,
	}
	if noted.Tracepoint != nil {
		p.Subject = &tracepoint.Subject{Event: *noted.Tracepoint, Fields: spec.Fields}
	}
	for _, f := range n.Files {
		if f.ID() == spec.File {
			p.File = f
		}
	}
	return p, p.Subject != nil || p.File != nil && p.Plan != nil
}

func (e *Source) restoreBatch(events []*schema.Event) error {
	if slices.Contains(events, nil) {
		return errors.New("an event is missing")
	}
	b, err := newBatch(events, nil)
	if err != nil {
		return err
	}
	for _, event := range events {
		for _, slot := range event.Slots {
			if p := e.probes[slot.Probe]; p != nil && p.batch == nil {
				p.batch = b
				b.probes = append(b.probes, p)
			}
		}
	}
	if len(b.probes) == 0 {
		return errors.New("an event has no probe")
	}
	e.recorder.With(func(in *collect.Intake) { e.reader.add(in, b, 0, nil) })
	e.batches = append(e.batches, b)
	return nil
}
