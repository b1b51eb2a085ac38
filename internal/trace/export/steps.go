package export

import (
	"iter"

	"probesh/internal/trace"
)

// step is an event, with its part in a span.
type step struct {
	trace.Event
	// opens is the span that the event begins, or nil.
	opens *trace.Span
	// closes says that the event ends a span.
	closes bool
}

// steps yields a trace's events in order. The step is reused.
func steps(t *trace.Trace) iter.Seq[*step] {
	return func(yield func(*step) bool) {
		events, spans := t.Events(trace.All()), t.Spans(trace.All())
		awaited := map[int]bool{} // the returns of the open spans
		var s step
		next := 0
		for i := range events.Len() {
			s = step{Event: events.At(i)}
			if next < spans.Len() && spans.EntryIndex(next) == s.Index {
				s.opens = new(spans.At(next))
				awaited[s.opens.Return.Index] = true
				next++
			} else if awaited[s.Index] {
				s.closes = true
				delete(awaited, s.Index)
			}
			if !yield(&s) {
				return
			}
		}
	}
}
