// Package bystack adds up a trace by call stack: its calls, or the memory that
// they allocated and nobody freed.
package bystack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// Sum is what was counted under all the stacks that name the same functions.
type Sum struct {
	// Count is of calls or blocks, and Amount of their nanoseconds or bytes.
	Count, Amount uint64
	Frames        []Frame // innermost first; none if no stack was recorded
	Truncated     bool
}

// Frame is one function of a Sum.
type Frame struct {
	Function string
	// Places are where in it the stacks were, as "cart.c:12" or "add at cart.h:3".
	Places []string
}

// sums gathers Sums. The zero value is ready.
type sums struct {
	all     []*Sum
	byStack map[*trace.Stack]*Sum
	byNames map[string]*Sum
}

// of returns the Sum that a stack belongs to. A nil stack has one too.
func (s *sums) of(stack *trace.Stack) *Sum {
	if s.byStack == nil {
		s.byStack, s.byNames = map[*trace.Stack]*Sum{}, map[string]*Sum{}
	}
	if s.byStack[stack] == nil {
		s.byStack[stack] = s.merge(cmp.Or(stack, &trace.Stack{}))
	}
	return s.byStack[stack]
}

func (s *sums) merge(stack *trace.Stack) *Sum {
	var key strings.Builder
	fresh := &Sum{Truncated: stack.Truncated}
	for _, entry := range stack.Frames {
		key.WriteString(entry.Label() + "\x00")
		fresh.Frames = append(fresh.Frames, Frame{Function: entry.Label()})
	}
	if stack.Truncated {
		key.WriteString("\x00")
	}
	sum := s.byNames[key.String()]
	if sum == nil {
		sum = fresh
		s.byNames[key.String()] = sum
		s.all = append(s.all, sum)
	}
	for i, entry := range stack.Frames {
		frame := &sum.Frames[i]
		if place := placeOf(entry); place != "" && !slices.Contains(frame.Places, place) {
			frame.Places = append(frame.Places, place)
		}
	}
	return sum
}

// placeOf leaves out the system's functions that were inlined in the user's own line.
func placeOf(entry *trace.StackEntry) string {
	lines := entry.OwnLines()
	var inlined, parts []string
	for _, line := range lines[:len(lines)-1] {
		inlined = append(inlined, line.Function)
	}
	if len(inlined) > 0 {
		parts = append(parts, strings.Join(inlined, " < "))
	}
	if lines[0].Source != "" {
		parts = append(parts, path.Base(lines[0].Source))
	}
	return strings.Join(parts, " at ")
}

// largestFirst goes by amount, then by count, and then by first appearance.
func (s *sums) largestFirst() []*Sum {
	slices.SortStableFunc(s.all, func(a, b *Sum) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(b.Count, a.Count))
	})
	return s.all
}

// Calls counts the selected probes' calls, and adds up the time of those that have a span.
func Calls(t *trace.Trace, selection trace.Selection) []*Sum {
	var found sums
	events, spans := t.Events(selection), t.Spans(selection)
	for i := range events.Len() {
		if event := events.At(i); event.Kind != trace.Return {
			found.of(event.Stack).Count++
		}
	}
	// Recursion that goes deeper than a stack is recorded repeats one stack, and must count once.
	type nesting struct {
		sum  *Sum
		flow trace.Thread
	}
	busyUntil := map[nesting]int{}
	for i := range spans.Len() {
		span := spans.At(i)
		within := nesting{found.of(span.Entry.Stack), span.Entry.Thread.Flow()}
		if span.Return.Index > busyUntil[within] {
			busyUntil[within] = span.Return.Index
			within.sum.Amount += uint64(span.Duration())
		}
	}
	return found.largestFirst()
}
