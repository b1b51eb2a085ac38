package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/trace/causes"
)

// A strip has its thread's name above it. These are in pixels, as in templates/causes.html.
const (
	stripPitch  = 46
	stripTop    = 20
	stripHeight = 20
)

// A strip is drawn in cells. Where a column holds several states, they share its height.
const stripColumns, stripRows = 300, 10

// stripStates are in the order that they are stacked in.
var stripStates = [...]causes.State{causes.Running, causes.Runnable, causes.Blocked}

// strip is one thread's states during a call.
type strip struct {
	Thread string
	Top    int
	States []stripState
}

// stripState is a thread's time in one state, and the SVG path that covers its cells.
type stripState struct {
	State causes.State
	Time  duration
	Path  string
}

// column is how many of its cells each of stripStates has.
type column [len(stripStates)]int

func newStrip(line *trace.Timeline, thread string, during trace.Interval, place int) strip {
	var columns [stripColumns]column
	for i := range columns {
		edge := func(i int) int64 { return during.From + during.Length()*int64(i)/stripColumns }
		slice, sum, filled := trace.Interval{From: edge(i), To: edge(i + 1)}, int64(0), 0
		for state, ns := range timeByState(line, slice) {
			sum += ns
			columns[i][state] = int(math.Round(stripRows*shareOf(sum, slice.Length()))) - filled
			filled += columns[i][state]
		}
	}
	s := strip{Thread: thread, Top: place*stripPitch + stripTop}
	for state, ns := range timeByState(line, during) {
		if ns > 0 {
			s.States = append(s.States, stripState{stripStates[state], duration(ns), pathOf(columns[:], state)})
		}
	}
	return s
}

func timeByState(line *trace.Timeline, during trace.Interval) (ns [len(stripStates)]int64) {
	for _, stretch := range line.StretchesIn(during) {
		state := causes.Runnable
		switch stretch.State { //nolint:exhaustive // every other state is a way of having no CPU
		case trace.Running:
			state = causes.Running
		case trace.Blocked, trace.Halted:
			state = causes.Blocked
		}
		ns[slices.Index(stripStates[:], state)] += stretch.Clip(during).Length()
	}
	return ns
}

// pathOf has a rectangle for each run of equal columns.
func pathOf(columns []column, state int) string {
	var path strings.Builder
	for from, to := 0, 0; from < len(columns); from = to {
		for to < len(columns) && columns[to] == columns[from] {
			to++
		}
		top := 0
		for _, cells := range columns[from][:state] {
			top += cells
		}
		if height := columns[from][state]; height > 0 {
			fmt.Fprintf(&path, "M%d %dH%dv%dH%dz", from, top, to, height, from)
		}
	}
	return path.String()
}

// arrow leads from a thread's wait to the strip of the thread that it waited for.
type arrow struct {
	// Place is the middle of the wait, as a share of the call.
	Place    float64
	From, To int
	Title    string

	length int64
}

// arrowsAmong returns those of the longest waits of some threads for each other.
func arrowsAmong(p *trace.Profile, threads []trace.Thread, during trace.Interval) (arrows []arrow) {
	const most, leastShare = 12, 100
	middleOf := func(place int) int { return place*stripPitch + stripTop + stripHeight/2 }
	for from, thread := range threads {
		line := p.TimelineOf(thread)
		for _, stretch := range line.StretchesIn(during) {
			wait := stretch.Clip(during)
			if stretch.Culprit == nil || wait.Length()*leastShare < during.Length() {
				continue
			}
			state, reason := causes.Describe(line, &stretch)
			to := placeOfThread(threads, *stretch.Culprit)
			// Whoever ends a sleep early, or finishes a write, did not make it last.
			isBlameless := reason == causes.Sleep || reason == causes.Disk
			if to < 0 || to == from || isBlameless || from > 0 && state != causes.Blocked {
				continue
			}
			arrows = append(arrows, arrow{
				Place: shareOf(wait.From+wait.Length()/2-during.From, during.Length()), length: wait.Length(),
				From: middleOf(from), To: middleOf(to),
				Title: fmt.Sprintf("%s waited %s for %s", causes.Who(thread), duration(wait.Length()), causes.Who(threads[to])),
			})
		}
	}
	slices.SortStableFunc(arrows, func(a, b arrow) int { return cmp.Compare(b.length, a.length) })
	return arrows[:min(most, len(arrows))]
}
