package session

import (
	"slices"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

func (p *Probe) isPair() bool { return p.Symbol != nil && p.Symbol.End != nil }

// warnOfUnbalanced speaks, once for a pair, if under half of its starts or of its ends are in a span.
func (s *Session) warnOfUnbalanced(t *trace.Trace) {
	// In a short window, many spans are cut by its edges.
	if t.Duration() < int64(time.Second) && slices.ContainsFunc(s.processes, (*Process).Running) {
		return
	}
	for _, p := range s.probes {
		if !p.isPair() || !p.Info.Returns || p.Info.Over > 0 || p.toldUntimed {
			continue
		}
		own := trace.Named(p.Info.Name)
		starts, spans := t.Count(own), t.Spans(own).Len()
		ends := t.Events(own).Len() - starts
		if p.toldUntimed = 2*spans+1 < max(starts, ends) || spans == 0 && starts > 0 && ends > 0; p.toldUntimed {
			s.Console.Warn(note.Untimed, "%s has %s and %s, which make %s; a span runs from a start to the same "+
				"thread's next end, so choose two places that each pass reaches once, on one thread", p.Info.Name,
				render.Plural(starts, "start"), render.Plural(ends, "end"), render.Plural(spans, "span"))
		}
	}
}
