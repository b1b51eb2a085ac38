package export

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
)

// foldedBy returns a writer of "outer;inner weight" lines, for flame graphs. With a profile,
// the lines are its threads' time, and no calls.
func foldedBy(weight func(*node) int64) func(*bufio.Writer, *trace.Trace) error {
	return func(w *bufio.Writer, t *trace.Trace) error {
		weights := map[string]int64{}
		for _, share := range sharesOf(t) {
			names := []string{share.Thread.Comm}
			for _, line := range slices.Backward(linesOf(share)) {
				names = append(names, line.Function)
			}
			weights[folded(names)] += share.NS
		}
		if len(weights) == 0 {
			for _, n := range sumCalls(t) {
				weights[foldedPath(n)] += weight(n)
			}
		}
		maps.DeleteFunc(weights, func(_ string, weight int64) bool { return weight <= 0 })
		for _, path := range slices.Sorted(maps.Keys(weights)) {
			if _, err := fmt.Fprintln(w, path, weights[path]); err != nil {
				return err
			}
		}
		return nil
	}
}

func foldedPath(n *node) string {
	var names []string
	for ; n != nil; n = n.parent {
		names = append(names, n.frame.Function)
	}
	slices.Reverse(names)
	return folded(names)
}

// folded respells what the format cannot quote: line ends and semicolons.
func folded(names []string) string {
	for i, name := range names {
		names[i] = strings.ReplaceAll(console.Escape(name), ";", ":")
	}
	return strings.Join(names, ";")
}
