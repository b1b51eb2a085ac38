package session

import (
	"fmt"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// ReportSilences warns of each silent probe. A silent control makes the run void,
// which is the error.
func ReportSilences(out *console.Console, t *trace.Trace) (void error) {
	var order []trace.Verdict
	names := map[trace.Verdict][]string{}
	for _, name := range t.Names() {
		v := t.Verdict(name)
		info, _ := t.Probe(name)
		switch {
		case v.Code == trace.Fired:
		case info.Control && void == nil:
			void = fmt.Errorf("the run is void: the control probe %s never fired, "+
				"so no count or zero here can be trusted\n%s", name, spell(v))
		case info.IsCallSite() && (v.Code == trace.NeverCalled || info.Dropped != trace.Interval{}):
			// Most of a function's calls are on paths that a run does not take.
		default:
			if names[v] == nil {
				order = append(order, v)
			}
			names[v] = append(names[v], name)
		}
	}
	warnings := make([]string, len(order))
	for i, v := range order {
		shown := 8
		if out.Verbose() {
			shown = len(names[v])
		}
		warnings[i] = fmt.Sprintf("no events from %s: %s", render.Some(names[v], shown), spell(v))
	}
	out.WarnOfEach(note.NoEvents, warnings)
	return void
}
