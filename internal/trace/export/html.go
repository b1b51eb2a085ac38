package export

import (
	"bufio"
	"slices"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/page"
)

// HTML is the name of the format that Page returns.
const HTML = "html"

// Page returns the format of a page to look at, which opens on an answer.
func Page(a answer.Answer) Format {
	return Format{HTML, []string{".html", ".htm"}, func(w *bufio.Writer, t *trace.Trace) error {
		isFlame := func(part answer.Part) bool { _, is := part.(answer.Flame); return is }
		a.Trace = t
		if t != nil && len(t.Tables().Stacks) > 0 && !slices.ContainsFunc(a.Parts, isFlame) {
			a.Parts = append(slices.Clip(a.Parts), stacksOf(t))
		}
		return page.Write(w, &a)
	}}
}

// stacksOf has the paths and the weights of the folded formats.
func stacksOf(t *trace.Trace) answer.Flame {
	nodes := sumCalls(t)
	measures := []answer.Measure{{Name: "time", Unit: answer.Nanoseconds}, {Name: "calls", Unit: answer.Count}}
	first := 0
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.selfTime > 0 }) {
		first = 1
	}
	return answer.Flame{Measures: measures[first:], All: func(yield func([]string, []int64) bool) {
		for _, n := range nodes {
			var functions []string
			for at := n; at != nil; at = at.parent {
				functions = append(functions, at.frame.Function)
			}
			if !yield(functions, []int64{max(n.selfTime, 0), n.calls}[first:]) {
				return
			}
		}
	}}
}
