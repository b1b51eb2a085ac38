package export

import (
	"bufio"
	"slices"

	"probesh/internal/trace"
	"probesh/internal/trace/page"
)

// HTML is the name of the format that Page returns.
const HTML = "html"

// Page returns the format of a page to look at, with a tool's own findings on the page.
func Page(findings page.Findings) Format {
	return Format{HTML, []string{".html", ".htm"}, func(w *bufio.Writer, t *trace.Trace) error {
		all := findings
		if all.Stacks == nil && len(t.Tables().Stacks) > 0 {
			all.Stacks = stacksOf(t)
		}
		return page.Write(w, t, all)
	}}
}

// stacksOf has the paths and the weights of the folded formats.
func stacksOf(t *trace.Trace) *page.Stacks {
	nodes := sumCalls(t)
	measures := []page.Measure{{Name: "time", Unit: page.Nanoseconds}, {Name: "calls", Unit: page.Count}}
	first := 0
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.selfTime > 0 }) {
		first = 1
	}
	return &page.Stacks{Measures: measures[first:], All: func(yield func([]string, []int64) bool) {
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
