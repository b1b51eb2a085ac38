package trace

import (
	"cmp"
	"reflect"
	"slices"

	"probesh/internal/base/note"
)

// Join copies traces into one. Where each begins as the one before it ends,
// calls pair across the seam. A time that none of them covers becomes a Gap.
// A probe that is silent throughout keeps its latest verdict.
func Join(parts []*Trace) *Trace {
	parts = slices.Clone(parts)
	slices.SortStableFunc(parts, func(a, b *Trace) int { return cmp.Compare(a.window.Start, b.window.Start) })
	j := newJoiner()
	var notes note.List
	for i, part := range parts {
		if i == 0 {
			j.window = part.window
		}
		j.extendWindow(part)
		j.copyEvents(part, part.Events(All()))
		j.copyCounts(part)
		j.store.restarts = append(j.store.restarts, part.Restarts()...)
		j.copyProfile(part)
		notes = notes.With(part.Notes()...)
	}
	return j.finish().WithNotes(notes)
}

// joiner builds a trace from the events of others.
type joiner struct {
	*Builder
	window     Window
	usage      Usage // of the parts so far
	probeIDs   map[string][]ProbeID
	latestPart map[string]*Trace
	joined     *Profile
	// keepsOrder stores events as they are given, even one that is a little late.
	keepsOrder bool
}

func newJoiner() *joiner {
	return &joiner{Builder: NewBuilder(), probeIDs: map[string][]ProbeID{}, latestPart: map[string]*Trace{}}
}

// finish settles the verdicts now, which lets the parts be freed.
func (j *joiner) finish() *Trace {
	joined := j.Finish(j.window, nil)
	for _, g := range joined.store.groups {
		if !g.fired() {
			g.verdict = j.latestPart[g.name].Verdict(g.name)
		}
	}
	return joined
}

func (j *joiner) extendWindow(part *Trace) {
	w := part.window
	if w.Start > j.window.End {
		j.AddGap(Gap{From: j.window.End, To: w.Start})
	}
	if w.Truncated && part.Len() > 0 {
		j.AddGap(Gap{From: part.store.rows.time(part.end - 1), To: w.End})
	}
	for _, gap := range part.Gaps() {
		j.AddGap(gap)
	}
	j.window.Origin.Command = cmp.Or(j.window.Origin.Command, w.Origin.Command)
	j.usage.add(w.Usage)
	j.window.Usage = j.usage
	j.window.End = max(j.window.End, w.End)
	j.window.Interrupted = j.window.Interrupted || w.Interrupted
	j.window.Truncated = j.window.Truncated || w.Truncated
	j.window.Imported = j.window.Imported || w.Imported
}

func (j *joiner) copyEvents(part *Trace, events Events) {
	from := part.store
	probes := make([]ProbeID, len(from.probes))
	for i, p := range from.probes {
		probes[i] = j.probe(p)
		j.latestPart[p.Name] = part
	}
	// A frame uses few of its trace's threads and stacks, so look them up on need.
	threads, stacks := map[ThreadID]ThreadID{}, map[StackID]StackID{0: 0}
	for r := range events.records() {
		thread, seen := threads[r.Thread]
		if !seen {
			thread = j.Thread(from.threads[r.Thread])
			threads[r.Thread] = thread
		}
		stack, seen := stacks[r.Stack]
		if !seen {
			stack = j.Stack(from.stacks[r.Stack-1])
			stacks[r.Stack] = stack
		}
		r.Probe, r.Thread, r.Stack = probes[r.Probe], thread, stack
		if j.keepsOrder {
			j.latest = r.Time
		}
		j.Append(r)
	}
}

func (j *joiner) copyCounts(part *Trace) {
	for _, g := range part.store.groups {
		j.store.byName[g.name].unrecorded += part.Unrecorded(Named(g.name))
	}
}

// probe adds a probe unless an earlier part had the very same.
func (j *joiner) probe(p Probe) ProbeID {
	for _, id := range j.probeIDs[p.Name] {
		if reflect.DeepEqual(&j.store.probes[id], &p) {
			return id
		}
	}
	id := j.AddProbe(p)
	j.probeIDs[p.Name] = append(j.probeIDs[p.Name], id)
	return id
}
