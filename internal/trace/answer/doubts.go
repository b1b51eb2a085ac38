package answer

import (
	"cmp"
	"fmt"
	"slices"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/trace/stats"
	"probesh/internal/ui/render"
)

// NotesOf returns every note on a trace: what the trace itself shows, what was saved
// with it, and the warnings of this run. A warning of a loss gives way to the trace's own
// account, since it may be of another window of the run.
func NotesOf(t *trace.Trace, warnings note.List) note.List {
	if t == nil {
		return warnings
	}
	said := t.Notes().With(warnings...).Without(note.Void, note.LostEvents, note.MemoryLimit, note.Paused)
	return Doubts(t).With(said...)
}

// Doubts returns the notes that follow from what a trace lacks.
func Doubts(t *trace.Trace) (doubts note.List) {
	add := func(code note.Code, format string, args ...any) {
		doubts = append(doubts, note.Note{Code: code, Text: fmt.Sprintf(format, args...)})
	}
	for _, name := range t.Names() {
		if probe, _ := t.Probe(name); probe.Control && t.Verdict(name).Code != trace.Fired {
			add(note.Void, "the run is void: the control probe %s never fired, so no count or zero can be trusted", name)
		}
	}
	if lost := SpellLost(t); lost != "" {
		add(note.LostEvents, "%s, so counts are too low, and no call that crosses a loss is timed; "+
			"add a filter, or enlarge the buffer with --buffer-kb", lost)
	}
	if t.Window().Truncated {
		add(note.MemoryLimit, "recording stopped at the memory limit, so the end is missing; "+
			"add a filter, or raise --memory-mb")
	}
	var paused int64
	for _, gap := range t.Gaps() {
		if gap.Lost == 0 {
			paused += gap.To - gap.From
		}
	}
	if paused > 0 {
		add(note.Paused, "nothing was recorded for %s of this time", render.Duration(float64(paused)))
	}
	return append(doubts, scriptDoubts(t)...)
}

// SpellLost says how many events were lost, or nothing if none were.
func SpellLost(t *trace.Trace) string {
	lost, atLeast := t.Lost()
	switch {
	case lost == 0:
		return ""
	case atLeast:
		return "at least " + render.Plural(lost, "event") + " lost"
	}
	return render.Plural(lost, "event") + " lost"
}

// namesShown is how many functions a note names.
const namesShown = 3

// Timing is how long a function's typical call takes, and how much of that is the probes' own time.
type Timing struct {
	Name             string
	Overhead, Median float64
}

// Timings returns the Timing of each probe that has spans, those with the most time first.
func Timings(t *trace.Trace) (timings []Timing) {
	totals := map[string]int64{}
	for _, name := range t.Names() {
		spans := t.Spans(trace.Named(name))
		if spans.Len() == 0 {
			continue
		}
		probe, _ := t.Probe(name)
		median := stats.OfInts(spans.Durations()).P50.Float
		timings, totals[name] = append(timings, Timing{name, float64(probe.Costs().Overhead), median}), spans.Total()
	}
	slices.SortStableFunc(timings, func(a, b Timing) int { return cmp.Compare(totals[b.Name], totals[a.Name]) })
	return timings
}

// Overhead returns a note on the functions that have a tenth or more of their median from the probes.
func Overhead(timings []Timing) note.List {
	var burdened []string
	for _, t := range timings {
		if t.Median == 0 || t.Overhead < t.Median/10 {
			continue
		}
		t.Overhead = min(t.Overhead, t.Median)
		share := fmt.Sprintf("%d%%", int(100*t.Overhead/t.Median))
		if t.Overhead >= 0.9*t.Median {
			share = "most"
		}
		burdened = append(burdened,
			fmt.Sprintf("%s of %s (%s of %s)", share, t.Name, render.Duration(t.Overhead), render.Duration(t.Median)))
	}
	return noteOn(note.Overhead, "the probes' own overhead is a large part of the median: ", burdened)
}

// Untimed returns a note on the calls that should have a span, and have none.
func Untimed(t *trace.Trace) note.List {
	var untimed, onlySlow []string
	for _, name := range t.Names() {
		probe, _ := t.Probe(name)
		calls := t.Count(trace.Named(name))
		if probe.Over > 0 {
			onlySlow = append(onlySlow, fmt.Sprintf("%s (%s or more)", name, render.Duration(float64(probe.Over))))
		} else if missing := calls - t.Spans(trace.Named(name)).Len(); probe.Returns && missing > 0 {
			untimed = append(untimed, fmt.Sprintf("%s (%s of %s)", name, render.Count(missing), render.Count(calls)))
		}
	}
	biased := noteOn("only_slow", "the times are not those of all calls, as mostly slow ones were recorded: ", onlySlow)
	return append(biased,
		noteOn(note.Untimed, "calls that were not seen from entry to return are counted, but not timed: ", untimed)...)
}

func noteOn(code note.Code, lead string, functions []string) note.List {
	if len(functions) == 0 {
		return nil
	}
	return note.List{{Code: code, Text: lead + render.Some(functions, namesShown)}}
}
