package collect

import (
	"fmt"
	"slices"

	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// Batch is kernel events that are enabled and removed together.
//
// A site cannot be taken out of an enabled event. To disarm one probe of many,
// the rest are armed again as a successor, and for a moment each hit is recorded
// by both batches, the successor first. Each thread changes over at its first
// record from the successor, so no hit is missed or counted twice.
type Batch struct {
	decoders []*decoder
	// from is the time from which the batch's records count.
	from        int64
	predecessor *Batch
}

// decoderKey is small and dense enough to index a slice, which every record does.
type decoderKey uint

func keyOf(audience wire.Audience, id uint16) decoderKey {
	return decoderKey(id)*decoderKey(wire.Everyone+1) + decoderKey(audience)
}

// AddBatch decodes the records of enabled events from a time on, in place of
// those of a predecessor if there is one.
func (c *Collector) AddBatch(events []*schema.Event, from int64, predecessor *Batch) (*Batch, error) {
	batch := &Batch{from: from, predecessor: predecessor}
	for _, event := range events {
		d, err := newDecoder(event, batch)
		if err != nil {
			return nil, fmt.Errorf("the kernel's format of an event is not as defined: %w", err)
		}
		batch.decoders = append(batch.decoders, d)
	}
	c.locked(func() {
		for _, d := range batch.decoders {
			c.decoders.set(d.key, d)
			c.wantCallers = c.wantCallers || len(d.registers) > 0
		}
	})
	return batch, nil
}

// RemoveBatch forgets events that are disabled and drained. The kernel may give
// their ids to others.
func (c *Collector) RemoveBatch(batch *Batch) {
	c.locked(func() {
		for _, d := range batch.decoders {
			c.decoders[d.key] = nil
		}
		for _, d := range c.decoders {
			if d != nil && d.batch.predecessor == batch {
				d.batch.predecessor = nil
			}
		}
		for _, t := range c.threads {
			t.moved = slices.DeleteFunc(t.moved, func(b *Batch) bool { return b == batch })
		}
	})
}

// accepts says whether a thread's record from this batch counts.
func (b *Batch) accepts(t *thread, time int64) bool {
	if time < b.from || slices.Contains(t.moved, b) {
		return false
	}
	if b.predecessor != nil && !slices.Contains(t.moved, b.predecessor) {
		t.moved = append(t.moved, b.predecessor)
	}
	return true
}
