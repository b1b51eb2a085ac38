package export

import (
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"probesh/internal/trace"
	"probesh/internal/trace/causes"
	"probesh/internal/ui/console"
)

// sharesOf lists where the traced threads' time went, if a profiler was armed.
func sharesOf(t *trace.Trace) []causes.Share {
	if t.Profile() == nil {
		return nil
	}
	return causes.SharesOf(t.Profile(), t.Window().Extent())
}

// linesOf returns a share's whole stack, innermost first. One that is not running ends with its state.
func linesOf(share causes.Share) (lines []trace.Line) {
	if share.State != causes.Running || share.Reason == causes.Interrupt || len(share.Lines) == 0 {
		lines = append(lines, trace.Line{Function: fmt.Sprintf("[%s: %s]", share.State, share.Reason)})
	}
	for _, function := range share.Kernel {
		lines = append(lines, trace.Line{Function: function + "_[k]", File: "[kernel]"})
	}
	return append(lines, share.Lines...)
}

// addShares adds two kinds of value: the time that threads ran, and all their time.
func (b *pprofBuilder) addShares(shares []causes.Share) {
	if len(shares) == 0 {
		return
	}
	before := make([]int64, len(b.SampleType))
	for _, sample := range b.Sample {
		sample.Value = append(sample.Value, 0, 0)
	}
	b.SampleType = append(b.SampleType,
		&profile.ValueType{Type: "running", Unit: "nanoseconds"}, &profile.ValueType{Type: "wall", Unit: "nanoseconds"})
	for _, share := range shares {
		running := int64(0)
		if share.State == causes.Running {
			running = share.NS
		}
		sample := &profile.Sample{
			Value: append(slices.Clone(before), running, share.NS),
			Label: map[string][]string{
				"thread": {console.Escape(causes.Who(share.Thread))},
				"state":  {string(share.State)}, "reason": {string(share.Reason)},
			},
		}
		for _, line := range linesOf(share) {
			sample.Location = append(sample.Location, b.location(line))
		}
		b.Sample = append(b.Sample, sample)
	}
}

// writeProfile gives each thread a second row, with its states and samples. An arrow leads
// from the thread that ended a wait to the one that waited.
func (c *chromeWriter) writeProfile(t *trace.Trace) {
	p := t.Profile()
	if p == nil || p.Period == 0 {
		return
	}
	rows := map[trace.Thread]*track{}
	for _, line := range p.Timelines {
		name := causes.Who(line.Thread) + " state"
		row := &track{pid: line.Thread.PID, tid: firstTaskTrack + int32(len(c.tracks)), name: name}
		rows[line.Thread.Flow()], c.tracks = row, append(c.tracks, row)
	}
	arrows := 0
	for _, line := range p.Timelines {
		row := rows[line.Thread.Flow()]
		for _, s := range line.StretchesIn(t.Window().Extent()) {
			c.write(stretchEvent(line, &s, s.Clip(t.Window().Extent()), row))
			if s.State != trace.Blocked || s.Culprit == nil || rows[s.Culprit.Flow()] == nil || s.To > t.Window().End {
				continue
			}
			arrows++
			c.writeArrow(arrows, s.To, rows[s.Culprit.Flow()], row)
		}
		for _, s := range line.SamplesIn(t.Window().Extent()) {
			if s.At != nil && s.At.Stack != nil {
				c.write(chromeEvent{
					Name: s.At.Stack.OwnLine().Function, Phase: "i", Scope: "t", Time: microseconds(s.Time),
					PID: row.pid, TID: row.tid, Args: placeArgs(s.At),
				})
			}
		}
	}
}

// chromeArrow is one end of an arrow.
type chromeArrow struct {
	chromeEvent
	ID       int    `json:"id"`
	Category string `json:"cat"`
	// Binding ties an arrow's head to the slice around it, and not to the next.
	Binding string `json:"bp,omitempty"`
}

func (c *chromeWriter) writeArrow(id int, time int64, from, to *track) {
	end := chromeEvent{Name: "wake", Phase: "s", Time: microseconds(time), PID: from.pid, TID: from.tid}
	writeItem(c, &chromeArrow{chromeEvent: end, ID: id, Category: end.Name})
	end.Phase, end.PID, end.TID = "f", to.pid, to.tid
	writeItem(c, &chromeArrow{chromeEvent: end, ID: id, Category: end.Name, Binding: "e"})
}

func stretchEvent(line *trace.Timeline, s *trace.Stretch, shown trace.Interval, row *track) chromeEvent {
	const leastWithStack = 100_000 // or the stacks of short waits would be most of the file
	state, reason := causes.Describe(line, s)
	e := chromeEvent{
		Name: string(state), Phase: "X", Time: microseconds(shown.From), Duration: microseconds(shown.Length()),
		PID: row.pid, TID: row.tid, Args: map[string]any{},
	}
	if state == causes.Running {
		e.Args["cpu"] = s.CPU
		return e
	}
	e.Name += ": " + string(reason)
	if place := line.PlaceOf(s); place != nil && s.Length() >= leastWithStack {
		e.Args = placeArgs(place)
	}
	if s.Culprit != nil {
		e.Args["culprit"] = causes.Who(*s.Culprit)
	}
	return e
}

func placeArgs(place *trace.Place) map[string]any {
	args := map[string]any{}
	if place.Stack != nil {
		var functions []string
		for _, line := range place.Stack.Lines() {
			functions = append(functions, line.Function)
		}
		args["stack"], args["source"] = functions, place.Stack.OwnLine().Source
	}
	if len(place.Kernel) > 0 {
		args["kernel"] = place.Kernel
	}
	return args
}
