package ftrace

import (
	"context"
	"slices"

	"probesh/internal/engine"
	"probesh/internal/engine/calls"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
)

// Counts implements engine.Counter.
func (e *Source) Counts(ctx context.Context, reset bool) (map[calls.Key]engine.Count, error) {
	e.warnOfCutStrings()
	err := e.refreshCounts(ctx, reset)
	counts := make(map[calls.Key]engine.Count, len(e.probes))
	for key, p := range e.probes {
		counts[key] = p.count
		if reset {
			p.count.Reached = nil
		}
	}
	return counts, err
}

// refreshCounts brings each probe's count up to date.
func (e *Source) refreshCounts(ctx context.Context, reset bool) error {
	inBatch, err := e.readCounts(ctx, reset)
	for p, count := range inBatch {
		hits := max(0, int64(count.Hits)+p.offset)
		p.count.Hits = max(p.count.Hits, uint64(hits))
		p.count.Reached = eitherReached(p.count.Reached, count.Reached)
	}
	return err
}

// skipHits passes over the hits that probes have had since their counts were read.
func (e *Source) skipHits(ctx context.Context, probes []*armed) error {
	inBatch, err := e.readCounts(ctx, false)
	for _, p := range probes {
		p.offset = int64(p.count.Hits) - int64(inBatch[p].Hits)
	}
	return err
}

// readCounts asks the kernel what each probe's present batch has counted for it.
func (e *Source) readCounts(ctx context.Context, reset bool) (map[*armed]engine.Count, error) {
	if len(e.batches) == 0 {
		return nil, nil
	}
	reply, err := wire.Count.Call(ctx, e.recorder, reset)
	if err != nil {
		return nil, err
	}
	counts := map[*armed]engine.Count{}
	for _, b := range e.batches {
		for _, event := range b.events {
			e.addCounts(counts, b, event, reply[event.ID])
		}
	}
	return counts, nil
}

func (e *Source) addCounts(totals map[*armed]engine.Count, b *batch, event *schema.Event, counts wire.Counts) {
	// The kernel says whether an event was reached, not which of its sites was. If
	// several probes share the event, only "not reached" tells of each of them.
	reached := counts.Reached
	isOther := func(slot schema.Slot) bool { return slot.Probe != event.Slots[0].Probe }
	if reached != nil && *reached && slices.ContainsFunc(event.Slots, isOther) {
		reached = nil
	}
	for i, slot := range event.Slots {
		p := e.probes[slot.Probe]
		if p == nil || p.batch != b || !slot.Counts() {
			continue
		}
		total := totals[p]
		if i < len(counts.Hits) {
			total.Hits += counts.Hits[i]
		}
		if reached != nil {
			total.Reached = eitherReached(total.Reached, reached)
		}
		totals[p] = total
	}
}

// eitherReached is the later answer, unless the earlier was already a yes.
func eitherReached(earlier, later *bool) *bool {
	if earlier != nil && *earlier {
		return earlier
	}
	return later
}
