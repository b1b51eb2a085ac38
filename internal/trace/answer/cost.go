package answer

import (
	"fmt"
	"time"

	"probesh/internal/base/note"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// CostInWords says what tracing cost the traced threads, if that is enough to matter.
func CostInWords(t *trace.Trace) string {
	const leastCost, leastTime = 0.1, int64(50 * time.Millisecond)
	if !t.Window().Usage.MayMatter() {
		return ""
	}
	usage := t.Window().Usage.Priced()
	switch cost, known := usage.Cost(); {
	case !known || cost < leastCost || usage.InProbes < leastTime:
		return ""
	case cost == trace.MostCost:
		return "cost: the probes took nearly all of the traced threads' CPU time"
	case cost >= 1:
		return fmt.Sprintf("cost: tracing made the traced threads use about %.1f times their own CPU time", 1+cost)
	default:
		return fmt.Sprintf("cost: tracing added about %.0f%% to the traced threads' CPU time", 100*cost)
	}
}

// Bystanders returns a note if processes that are not traced have lost a fiftieth of a CPU to the probes.
func Bystanders(t *trace.Trace) note.List {
	const share, leastTime = 50, int64(200 * time.Millisecond)
	if !t.Window().Usage.MayMatter() {
		return nil
	}
	lost := t.Window().Usage.Priced().OthersInProbes
	if lost < max(leastTime, t.Duration()/share) {
		return nil
	}
	advice := "--no-children spares them, as does children=False"
	if t.Window().Origin.Engine != "bpf" {
		advice = "only the bpf engine can spare them, with --no-children"
	}
	text := fmt.Sprintf("processes that are not traced run the probed code too, and lost about %s of CPU time to it; %s",
		render.Duration(float64(lost)), advice)
	return note.List{{Code: note.OthersPay, Text: text}}
}
