// Package page writes a trace as one HTML file that needs nothing else.
//
// Go works out every figure, and writes the text and the tables. The charts are
// drawn by the modules in script/, from data that is packed into the page.
//
// Text from a traced program passes through console.Escape, and then either
// html/template or, in the script, textContent. The content security policy admits
// only the page's own script and style, by their hashes.
package page

import (
	"bytes"
	"io"

	"probesh/internal/trace"
)

// Findings are what a page shows beside the trace itself. Each may be missing.
type Findings struct {
	Tables []Table
	Tree   *Node
	Stacks *Stacks
	// Warnings are further reasons to doubt the run.
	Warnings []string
}

// The timeline gives way until the page is within these limits.
const (
	largestPage = 4_500_000
	// largestData bounds what the browser has to unpack and parse.
	largestData = 12_000_000
	mostCalls   = 100_000
	fewestCalls = 500
)

// tracePage is what templates/trace.html shows.
type tracePage struct {
	Summary   summary
	Answers   []Table
	Tree      []treeRow
	Functions []*function
	Timed     bool
	Timeline  *timeline
	Slowest   []slowCall
	Flame     *flame
}

// traceData is what the script draws. script/data.js describes it.
type traceData struct {
	Duration  int64       `json:"duration"`
	Functions []*function `json:"functions"`
	Timeline  *timeline   `json:"timeline"`
	Flame     *flame      `json:"flame"`
}

// Write writes the page of a trace.
func Write(w io.Writer, t *trace.Trace, findings Findings) error {
	answers, err := answersOf(findings.Tables)
	if err != nil {
		return err
	}
	functions := listFunctions(t)
	top := summarise(t, functions)
	top.Doubts = append(top.Doubts, doubtsOf(findings.Warnings)...)
	top.Facts = append(totalsOf(findings.Stacks), top.Facts...)
	functions = withoutManySilent(functions)
	calls := gatherCalls(t, functions)
	content := tracePage{
		Summary: top, Answers: answers, Tree: treeRows(findings.Tree),
		Functions: functions, Timed: calls.timed > 0, Flame: newFlame(findings.Stacks),
	}
	plotOverTime(calls)

	for room := mostCalls; ; {
		content.Timeline = newTimeline(calls, room)
		content.Slowest = slowestCalls(calls, content.Timeline)
		data, unpacked, err := pack(traceData{t.Duration(), functions, content.Timeline, content.Flame})
		if err != nil {
			return err
		}
		var html bytes.Buffer
		if err := writeDocument(&html, "trace.html", content.Summary.Title, content, data); err != nil {
			return err
		}
		excess := max(float64(html.Len())/largestPage, float64(unpacked)/largestData)
		room = min(room, len(calls.all))
		if excess <= 1 || room <= fewestCalls {
			_, err := html.WriteTo(w)
			return err
		}
		room = max(int(float64(room)/excess*0.7), fewestCalls)
	}
}
