package ftrace

import (
	"fmt"

	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// batch is kernel events that are enabled and removed together, and the probes in them.
//
// A site cannot be taken out of an enabled event. To disarm one probe of many,
// the rest are armed again as a successor, and for a moment each hit is recorded
// by both batches, the successor first. Each thread changes over at its first
// record from the successor, so no hit is missed or counted twice.
type batch struct {
	events []*schema.Event
	probes []*armed // some may have been disarmed since

	// The collector's lock guards the rest.

	decoders []*decoder
	// from is the time from which the batch's records count.
	from        int64
	predecessor *batch
	// left holds the threads that have changed over to its successor.
	left map[int32]bool
}

// decoderKey is small and dense enough to index a slice, which every record does.
type decoderKey int

func keyOf(audience wire.Audience, id uint16) decoderKey {
	return decoderKey(id)*decoderKey(wire.Everyone+1) + decoderKey(audience)
}

// newBatch prepares to decode events that the kernel has defined.
func newBatch(events []*schema.Event, probes []*armed) (*batch, error) {
	b := &batch{events: events, probes: probes}
	for _, event := range events {
		d, err := newDecoder(event, b)
		if err != nil {
			return nil, fmt.Errorf("the kernel's format of an event is not as defined: %w", err)
		}
		b.decoders = append(b.decoders, d)
	}
	return b, nil
}

// add decodes a batch's records from a time on, in place of those of a predecessor
// if there is one.
func (r *reader) add(in *collect.Intake, b *batch, from int64, predecessor *batch) {
	b.from, b.predecessor = from, predecessor
	if predecessor != nil {
		predecessor.left = map[int32]bool{}
	}
	for _, d := range b.decoders {
		r.decoders.Set(d.key, d)
		if len(d.registers) > 0 {
			in.ExpectStacks()
		}
	}
}

// remove forgets events that are disabled and drained. The kernel may give their
// ids to others.
func (r *reader) remove(b *batch) {
	for _, d := range b.decoders {
		r.decoders.Set(d.key, nil)
	}
	for _, d := range r.decoders {
		if d != nil && d.batch.predecessor == b {
			d.batch.predecessor = nil
		}
	}
}

// accepts says whether a thread's record from this batch counts.
func (b *batch) accepts(tid int32, time int64) bool {
	if b.left == nil && b.predecessor == nil {
		return time >= b.from
	}
	return time >= b.from && b.changeOver(tid)
}

// changeOver notes that a thread has a record in this batch. It returns false if the
// thread has already left it.
func (b *batch) changeOver(tid int32) bool {
	if b.left[tid] {
		return false
	}
	if b.predecessor != nil {
		b.predecessor.left[tid] = true
	}
	return true
}

// remaining lists the probes that are still recorded by this batch.
func (b *batch) remaining() (probes []*armed) {
	for _, p := range b.probes {
		if p.batch == b {
			probes = append(probes, p)
		}
	}
	return probes
}
