package export

import (
	"bufio"
	"slices"
	"sync"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/causes"
	"probesh/internal/trace/page"
)

// HTML is the name of the format that Page returns.
const HTML = "html"

// Page returns the format of a page to look at, which opens on an answer.
func Page(a answer.Answer) Format {
	return Format{HTML, []string{".html", ".htm"}, func(w *bufio.Writer, t *trace.Trace) error {
		a.Trace = t
		return page.Write(w, &a, func() []answer.Part {
			if profile := ProfileFlames(t); profile != nil || t == nil || len(t.Tables().Stacks) == 0 {
				return profile
			}
			return []answer.Part{stacksOf(t)}
		})
	}}
}

// ProfileFlames returns three views of where the traced threads' time went, or nil if none were sampled.
func ProfileFlames(t *trace.Trace) []answer.Part {
	if t == nil || t.Profile() == nil || t.Profile().Period == 0 {
		return nil
	}
	shares := sync.OnceValue(func() []causes.Share { return sharesOf(t) })
	measures := []answer.Measure{
		{Name: "running", Unit: answer.Nanoseconds}, {Name: "all time", Unit: answer.Nanoseconds},
	}
	view := func(title string, isByThread bool) answer.Flame {
		return answer.Flame{Title: title, Measures: measures, All: func(yield func([]string, []int64) bool) {
			for _, share := range shares() {
				var functions []string
				for _, line := range linesOf(share) {
					functions = append(functions, line.Function)
				}
				if isByThread {
					functions = append(functions, causes.Who(share.Thread))
				}
				weights := []int64{0, share.NS}
				if share.State == causes.Running {
					weights[0] = share.NS
				}
				if !yield(functions, weights) {
					return
				}
			}
		}}
	}
	bottomUp := view("Bottom-up", false)
	bottomUp.IsBottomUp = true
	return []answer.Part{view("By thread", true), view("Threads together", false), bottomUp}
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
