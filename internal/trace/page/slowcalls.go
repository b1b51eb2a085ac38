package page

import (
	"path"
	"slices"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/causes"
)

// explainedCall is a slow call with its causes, and a strip for each thread that had a part in it.
type explainedCall struct {
	Label, Thread   string
	Duration, Began duration
	Causes          []explainedCause
	Strips          []strip
	Arrows          []arrow

	// threads has the thread of each strip. The call's own is first.
	threads []trace.Thread
}

// explainedCause is what a thread did, with its stack, and what the thread that held it up did meanwhile.
type explainedCause struct {
	Time        duration
	State       causes.State
	Where, What string
	Stack       []frame
	Culprit     string
	Meanwhile   []explainedCause
}

const mostStrips = 6

// explainCalls takes the time at which the recording began.
func explainCalls(calls answer.SlowCalls, start int64) (explained []explainedCall) {
	for _, call := range calls {
		e := explainedCall{
			Label: call.Label, Thread: causes.Who(call.Thread), threads: []trace.Thread{call.Thread},
			Duration: duration(call.During.Length()), Began: duration(call.During.From - start),
		}
		e.Causes = e.explain(call.Causes, true)
		for i, thread := range e.threads {
			e.Strips = append(e.Strips, newStrip(call.Profile.TimelineOf(thread), causes.Who(thread), call.During, i))
		}
		e.Arrows = arrowsAmong(call.Profile, e.threads, call.During)
		explained = append(explained, e)
	}
	return explained
}

// explain describes the leading causes, and gives each of their culprits a strip.
func (e *explainedCall) explain(list []causes.Cause, isOwn bool) (explained []explainedCause) {
	const most, leastShare = 4, 10
	rows := causes.RowsOf(list)
	for _, row := range rows[:min(most, len(rows))] {
		if row.Total*leastShare < rows[0].Total {
			break
		}
		cause := explainedCause{Time: duration(row.Total), State: row.State, Where: row.Where(), What: row.What()}
		for _, function := range row.Kernel {
			cause.Stack = append(cause.Stack, frame{newName(function), "kernel"})
		}
		for _, line := range row.Lines {
			place := line.Source
			if place == "" && line.File != "" {
				place = path.Base(line.File)
			}
			cause.Stack = append(cause.Stack, frame{newName(line.Function), place})
		}
		// What held up a thread that merely had the CPU is of no interest.
		if row.Culprit != nil && (isOwn || row.State == causes.Blocked) {
			if placeOfThread(e.threads, row.Culprit.Thread) < 0 && len(e.threads) < mostStrips {
				e.threads = append(e.threads, row.Culprit.Thread)
			}
			cause.Culprit, cause.Meanwhile = causes.Who(row.Culprit.Thread), e.explain(row.Culprit.Causes(), false)
		}
		explained = append(explained, cause)
	}
	return explained
}

func placeOfThread(threads []trace.Thread, wanted trace.Thread) int {
	return slices.IndexFunc(threads, func(t trace.Thread) bool { return t.Flow() == wanted.Flow() })
}

// Height is that of the picture of the strips.
func (e explainedCall) Height() int { return len(e.Strips) * stripPitch }
