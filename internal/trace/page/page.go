// Package page writes an answer and its trace as one HTML file that needs nothing else.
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
	"slices"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
)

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
	Doubts    []*doubt
	Headline  string
	Parts     []part
	Functions []*function
	Timed     bool
	// IsPartial says that the counts are too low.
	IsPartial bool
	Timeline  *timeline
	Slowest   []slowCall
	// Flames is the trace's own graphs. It is empty if the answer has any.
	Flames []*flame
}

// traceData is what the script draws. script/data.js describes it.
type traceData struct {
	Duration  int64       `json:"duration"`
	Functions []*function `json:"functions"`
	Timeline  *timeline   `json:"timeline"`
	Flames    []*flame    `json:"flames"`
}

// Write writes the page of an answer: its doubts, then its parts, and then the trace behind them.
// flamesOfTrace is called only if the answer has no flame graph.
func Write(w io.Writer, a *answer.Answer, flamesOfTrace func() []answer.Part) error {
	flames := flamesOf(a.Parts)
	content := tracePage{Doubts: doubtsOf(a.Notes), Headline: a.Headline, Parts: partsOf(a, flames)}
	if !slices.ContainsFunc(a.Parts, isFlame) {
		flames = flamesOf(flamesOfTrace())
		content.Flames = flames
	}
	t := a.Trace
	if t == nil {
		content.Summary.Title = "Results"
		if slices.ContainsFunc(content.Parts, func(p part) bool { return p.Comparison != nil }) {
			content.Summary.Title = "A against B"
		}
		t = trace.NewBuilder().Finish(trace.Window{}, nil)
	}
	functions := listFunctions(t)
	if a.Trace != nil {
		content.Summary = summarise(t, functions)
	}
	functions = withoutManySilent(functions)
	calls := gatherCalls(t, functions)
	content.Functions, content.Timed = functions, calls.timed > 0
	content.IsPartial = isPartial(t)
	plotOverTime(calls)

	for room := mostCalls; ; {
		content.Timeline = newTimeline(calls, room)
		content.Slowest = slowestCalls(calls, content.Timeline)
		data, unpacked, err := pack(traceData{t.Duration(), functions, content.Timeline, flames})
		if err != nil {
			return err
		}
		var html bytes.Buffer
		if err := writeDocument(&html, content, data); err != nil {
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
