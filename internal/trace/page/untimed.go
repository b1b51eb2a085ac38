package page

import (
	"cmp"
	"slices"

	"probesh/internal/trace"
)

// whyNoTime is the reason why a call has no duration, as a place in noTimeReasons.
type whyNoTime uint8

const (
	neverReturned whyNoTime = iota
	leftOtherwise
	overlapsLoss
	isMoment
	notAsked
)

var noTimeReasons = []string{
	neverReturned: "no return was recorded before its thread or the recording ended",
	leftOtherwise: "no return was recorded: it left by an exception, or by a jump that could not be followed",
	overlapsLoss:  "not timed, because events are missing while it ran",
	isMoment:      "none: this is a moment, not a call",
	notAsked:      "not timed: returns were not asked for",
}

// openCall is an entry without a span, of which it is not yet known how it ended.
type openCall struct {
	*call
	probe trace.ProbeID
	frame int64
}

// explainUntimed gives each call without a span its reason.
func (l *callList) explainUntimed() {
	if l.timed == len(l.all) {
		return
	}
	tables, events := l.trace.Tables(), l.trace.Events(trace.All())
	open := make([][]openCall, len(l.lanes))
	next, row := 0, 0
	for r := range l.trace.Records() {
		lane, hasLane := l.laneOf[tables.Threads[r.Thread].Flow()]
		for hasLane && len(open[lane]) > 0 && open[lane][len(open[lane])-1].isOverAt(r) {
			l.settle(open[lane][len(open[lane])-1].call, r.Time, leftOtherwise)
			open[lane] = open[lane][:len(open[lane])-1]
		}
		index := events.At(row).Index
		if row++; next == len(l.all) || int(l.all[next].entry) != index {
			continue
		}
		c := &l.all[next]
		switch next++; {
		case c.isTimed():
		case r.Kind == trace.Hit:
			c.why = isMoment
		case !tables.Probes[r.Probe].Returns:
			c.why = notAsked
		default:
			open[lane] = append(open[lane], openCall{c, r.Probe, int64(r.Frame)})
		}
	}
	for _, still := range slices.Concat(open...) {
		l.settle(still.call, l.trace.Window().End, neverReturned)
	}
}

// isOverAt reports whether a later record of the call's thread shows that it has ended.
func (o openCall) isOverAt(r *trace.Record) bool {
	if o.frame == 0 || r.Frame == 0 {
		return r.Kind == trace.Return && r.Probe == o.probe
	}
	return int64(r.Frame) > o.frame || int64(r.Frame) == o.frame && r.Probe == o.probe
}

// settle gives the reason for a call that was over by some time, unless a loss came first.
func (l *callList) settle(c *call, overBy int64, why whyNoTime) {
	next, _ := slices.BinarySearchFunc(l.gaps, c.start, func(gap [2]int64, t int64) int { return cmp.Compare(gap[1], t) })
	c.why = why
	if next < len(l.gaps) && l.gaps[next][0] < overBy-l.trace.Window().Start {
		c.why = overlapsLoss
	}
}

// gapsOf lists when events may be missing, from the start of the window. It joins gaps that overlap.
func gapsOf(t *trace.Trace) (gaps [][2]int64) {
	for _, gap := range t.Gaps() {
		from, to := gap.From-t.Window().Start, gap.To-t.Window().Start
		if last := len(gaps) - 1; last >= 0 && from <= gaps[last][1] {
			gaps[last][1] = max(gaps[last][1], to)
		} else {
			gaps = append(gaps, [2]int64{from, to})
		}
	}
	return gaps
}
