// Package bystack adds up a trace by call stack: its calls, or the memory that
// they allocated and nobody freed.
package bystack

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"probesh/internal/trace"
)

// Sum is what was counted under all the stacks that name the same functions.
type Sum struct {
	// Count is of calls or blocks, and Amount of their nanoseconds or bytes.
	Count, Amount uint64
	Truncated     bool
	stacks        []*trace.Stack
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
	// byNames goes by the numbers that names has given the functions.
	byNames map[string]*Sum
	names   map[string]uint64
}

// of returns the Sum that a stack belongs to. A nil stack has one too.
func (s *sums) of(stack *trace.Stack) *Sum {
	if s.byStack == nil {
		s.byStack, s.byNames, s.names = map[*trace.Stack]*Sum{}, map[string]*Sum{}, map[string]uint64{}
	}
	if s.byStack[stack] == nil {
		s.byStack[stack] = s.merge(cmp.Or(stack, &trace.Stack{}))
	}
	return s.byStack[stack]
}

func (s *sums) merge(stack *trace.Stack) *Sum {
	var key []byte
	for _, entry := range stack.Frames {
		name := entry.Label()
		if s.names[name] == 0 {
			s.names[name] = uint64(len(s.names) + 1)
		}
		key = binary.AppendUvarint(key, s.names[name])
	}
	if stack.Truncated {
		key = append(key, 0)
	}
	sum := s.byNames[string(key)]
	if sum == nil {
		sum = &Sum{Truncated: stack.Truncated}
		s.byNames[string(key)] = sum
		s.all = append(s.all, sum)
	}
	sum.stacks = append(sum.stacks, stack)
	return sum
}

// Frames lists the functions, innermost first. There are none if no stack was recorded.
func (s *Sum) Frames() []Frame {
	frames := make([]Frame, len(s.stacks[0].Frames))
	for _, stack := range s.stacks {
		for i, entry := range stack.Frames {
			frames[i].Function = entry.Label()
			if place := placeOf(entry); place != "" && !slices.Contains(frames[i].Places, place) {
				frames[i].Places = append(frames[i].Places, place)
			}
		}
	}
	return frames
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
