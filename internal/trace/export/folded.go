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

// foldedBy returns a writer of "outer;inner weight" lines, for flame graphs.
func foldedBy(weight func(*node) int64) func(*bufio.Writer, *trace.Trace) error {
	return func(w *bufio.Writer, t *trace.Trace) error {
		weights := map[string]int64{}
		for _, n := range sumCalls(t) {
			if weight(n) > 0 {
				weights[foldedPath(n)] += weight(n)
			}
		}
		for _, path := range slices.Sorted(maps.Keys(weights)) {
			if _, err := fmt.Fprintln(w, path, weights[path]); err != nil {
				return err
			}
		}
		return nil
	}
}

// foldedPath respells what the format cannot quote: line ends and semicolons.
func foldedPath(n *node) string {
	var names []string
	for ; n != nil; n = n.parent {
		names = append(names, strings.ReplaceAll(console.Escape(n.frame.Function), ";", ":"))
	}
	slices.Reverse(names)
	return strings.Join(names, ";")
}
