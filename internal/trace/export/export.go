// Package export writes traces in the formats of other tools. Whatever a traced
// program put in its strings stays mere text in each of them.
package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
)

// Format is a kind of file that a trace can be written as.
type Format struct {
	Name       string
	Extensions []string
	// write may ignore the errors of w, which remembers them.
	write func(w *bufio.Writer, t *trace.Trace) error
}

func formats() []Format {
	return []Format{
		{"chrome", []string{".json"}, writeChrome},
		{"pprof", []string{".pprof", ".pb.gz", ".pprof.gz", ".prof"}, writePprof},
		{"folded", []string{".folded", ".collapsed"}, foldedBy(func(n *node) int64 { return n.calls })},
		{"folded-time", nil, foldedBy(func(n *node) int64 { return n.selfTime })},
		{"csv", []string{".csv"}, writeCSV},
		{"jsonl", []string{".jsonl", ".ndjson"}, writeJSONLines},
		Page(answer.Answer{}),
	}
}

// Choose returns the format of that name or, with no name, the one that the
// path's extension stands for.
func Choose(name, path string) (Format, error) {
	endsPath := func(extension string) bool { return strings.HasSuffix(strings.ToLower(path), extension) }
	var choices []string
	for _, f := range formats() {
		if strings.EqualFold(f.Name, name) || name == "" && slices.ContainsFunc(f.Extensions, endsPath) {
			return f, nil
		}
		choice := f.Name
		if len(f.Extensions) > 0 {
			choice += " (" + f.Extensions[0] + ")"
		}
		choices = append(choices, choice)
	}
	problem := fmt.Sprintf("there is no format named %q", name)
	if name == "" {
		problem = fmt.Sprintf("the extension of %s does not tell the format", path)
	}
	return Format{}, fmt.Errorf("%s; choose one of %s", problem, strings.Join(choices, ", "))
}

// Write writes the trace in this format.
func (f Format) Write(w io.Writer, t *trace.Trace) error {
	buffered := bufio.NewWriter(w)
	if err := f.write(buffered, t); err != nil {
		return err
	}
	return buffered.Flush()
}
