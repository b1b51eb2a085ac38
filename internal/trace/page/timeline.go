package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// timeline is the calls that the page draws. script/data.js describes its fields.
type timeline struct {
	Lanes  []lane     `json:"lanes"`
	Calls  columns    `json:"calls"`
	Crowds []crowd    `json:"crowds"`
	Gaps   [][2]int64 `json:"gaps"`
	details
	// Total counts all calls, those that were left out too.
	Total int `json:"total"`
	// Untimed has the reasons for which a call has no duration.
	Untimed []string `json:"untimed"`
	// Thinned says what was left out, if anything was.
	Thinned string `json:"-"`

	// shown lists the calls in Calls, by their places in the callList.
	shown []int32
}

type lane struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Process follows ID, unless this is a main thread.
	Process string `json:"process"`
}

// columns has an item in each for every call. Columns pack far better than objects.
type columns struct {
	// Wait is the call's start, less that of the one before.
	Wait      []int64 `json:"wait"`
	Duration  []int64 `json:"duration"`
	Function  []int32 `json:"function"`
	Lane      []int32 `json:"lane"`
	Depth     []int32 `json:"depth"`
	Nested    []int64 `json:"nested"`
	Preempted []int64 `json:"preempted"`
	Blocked   []int64 `json:"blocked"`
	Args      []int   `json:"args"`
	Results   []int   `json:"results"`
	Syscall   []int   `json:"syscall"`
	Stack     []int   `json:"stack"`
}

// unknown stands in a column for a time that was not measured.
const unknown = -1

// newTimeline returns a timeline of so many calls at most, or nil if there are none.
func newTimeline(calls *callList, room int) *timeline {
	if len(calls.all) == 0 {
		return nil
	}
	chosen := choose(calls, room)
	tl := &timeline{
		Crowds: chosen.crowds(room / 4), Gaps: calls.gaps, details: newDetails(calls.functions),
		Total: len(calls.all), Untimed: noTimeReasons,
	}
	laneNumbers := tl.listLanes(chosen)
	for i := range tl.Crowds {
		tl.Crowds[i].Lane = laneNumbers[tl.Crowds[i].Lane]
	}
	var previous int64
	for i := range calls.all {
		if c := &calls.all[i]; chosen.kept[i] {
			tl.shown = append(tl.shown, int32(i))
			tl.Calls.Wait, previous = append(tl.Calls.Wait, c.start-previous), c.start
			tl.Calls.Function = append(tl.Calls.Function, c.function)
			tl.Calls.Lane, tl.Calls.Depth = append(tl.Calls.Lane, laneNumbers[c.lane]), append(tl.Calls.Depth, c.depth)
			tl.addDetails(calls, c)
		}
	}
	tl.Thinned = explainThinning(chosen, len(tl.shown), mostLanes-chosen.laneRoom)
	return tl
}

// listLanes fills in Lanes, in the order of their ids, and returns the place of each among them.
func (tl *timeline) listLanes(chosen *choice) []int32 {
	var kept []int
	for i, isKept := range chosen.laneKept {
		if isKept {
			kept = append(kept, i)
		}
	}
	slices.SortStableFunc(kept, func(i, j int) int {
		a, b := chosen.lanes[i], chosen.lanes[j]
		return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Goroutine, b.Goroutine), cmp.Compare(a.TID, b.TID))
	})
	// The threads that were left out share a last lane.
	numbers := slices.Repeat([]int32{int32(len(kept))}, len(chosen.lanes))
	for number, i := range kept {
		numbers[i] = int32(number)
		tl.Lanes = append(tl.Lanes, laneOf(chosen.lanes[i]))
	}
	if others := len(chosen.lanes) - len(kept); others > 0 {
		tl.Lanes = append(tl.Lanes, lane{Name: render.Plural(others, "more thread"), ID: "left out"})
	}
	return numbers
}

func laneOf(thread trace.Thread) lane {
	id := fmt.Sprintf("thread %d", thread.TID)
	switch {
	case thread.Goroutine != 0:
		id = fmt.Sprintf("goroutine %d", thread.Goroutine)
	case thread.Task != 0:
		id = fmt.Sprintf("goroutine at %#x", thread.Task)
	}
	l := lane{Name: console.Escape(thread.Comm), ID: id}
	if thread.PID != trace.NoPID && (thread.PID != thread.TID || thread.Task != 0) {
		l.Process = fmt.Sprintf(" of process %d", thread.PID)
	}
	return l
}

func (tl *timeline) addDetails(calls *callList, shown *call) {
	entry, span := calls.eventsOf(shown)
	args := argumentsOf(entry)
	if syscall, isSyscall := calls.trace.SyscallOf(entry); isSyscall {
		args = append(args, field{"name", syscall})
	}
	c := &tl.Calls
	c.Args, c.Stack = append(c.Args, tl.fields(args)), append(c.Stack, tl.stack(entry.Stack))
	var duration, nested int64 = unknown - int64(shown.why), 0
	split := trace.Split{Preempted: unknown, Blocked: unknown}
	var results, syscall []field
	if span != nil {
		duration, nested = span.Duration(), span.Duration()-span.SelfTime()
		results, syscall = resultsOf(span), tl.syscallOf(span)
		if measured, known := span.Split(); known {
			split = measured
		}
	}
	c.Duration, c.Nested = append(c.Duration, duration), append(c.Nested, nested)
	c.Preempted, c.Blocked = append(c.Preempted, split.Preempted), append(c.Blocked, split.Blocked)
	c.Results, c.Syscall = append(c.Results, tl.fields(results)), append(c.Syscall, tl.fields(syscall))
}

func explainThinning(chosen *choice, calls, lanes int) string {
	if calls == len(chosen.all) {
		return ""
	}
	sentences := []string{
		fmt.Sprintf("Thinned to %s of %s.", render.Count(calls), render.Plural(len(chosen.all), "call")),
	}
	if lanes < len(chosen.lanes) {
		sentences = append(sentences,
			fmt.Sprintf("It has %s of %s.", render.Count(lanes), render.Plural(len(chosen.lanes), "thread")))
	}
	if i := slices.IndexFunc(chosen.slowestFirst, func(i int32) bool { return !chosen.kept[i] }); i >= 0 {
		threshold := duration(chosen.all[chosen.slowestFirst[i]].duration)
		sentences = append(sentences,
			fmt.Sprintf("It keeps the slowest: every call over %s, and the slowest of each function.", threshold))
	}
	for i := range chosen.all {
		if !chosen.kept[i] && !chosen.all[i].isTimed() {
			sentences = append(sentences, "Of the calls that are not timed, it keeps an even spread.")
			break
		}
	}
	return strings.Join(append(sentences, "Grey bands stand for the rest. Tables and charts cover every call."), " ")
}

// slowestShown is the length of the table of slowest calls.
const slowestShown = 20

// slowCall is a row of that table.
type slowCall struct {
	// Number is its place in the timeline.
	Number          int
	Name            name
	Values          string
	Lane            lane
	Start, Duration duration
	Split           *splitBar
	// Syscall is its longest system call, if that is known.
	Syscall string
}

// splitBar is where a call's time went. The shares are of its duration.
type splitBar struct {
	OnCPU, Preempted, Blocked duration
	OnCPUShare, AwakeShare    float64
}

func slowestCalls(calls *callList, tl *timeline) []slowCall {
	var rows []slowCall
	for _, i := range calls.slowestFirst[:min(slowestShown, calls.timed)] {
		c := &calls.all[i]
		number, _ := slices.BinarySearch(tl.shown, i)
		entry, span := calls.eventsOf(c)
		row := slowCall{
			Number: number, Name: calls.functions[c.function].Name, Lane: laneOf(calls.lanes[c.lane]),
			Start: duration(c.start), Duration: duration(c.duration),
			Values: inOneLine(argumentsOf(entry), resultsOf(span)),
		}
		if syscall := tl.syscallOf(span); syscall != nil {
			row.Syscall = syscall[0][1]
		}
		if s, known := span.Split(); known {
			row.Split = &splitBar{
				duration(s.OnCPU), duration(s.Preempted), duration(s.Blocked),
				shareOf(s.OnCPU, c.duration), shareOf(s.OnCPU+s.Preempted, c.duration),
			}
		}
		rows = append(rows, row)
	}
	return rows
}
