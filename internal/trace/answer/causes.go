package answer

import (
	"probesh/internal/trace"
	"probesh/internal/trace/causes"
	"probesh/internal/ui/console"
)

// Sources has the page show the lines of source around some causes, where this machine has their files.
type Sources []causes.Row

// Text implements Part.
func (Sources) Text(*console.Stream) string { return "" }

// SlowCalls has the page draw the time of each call as a strip, with those of the threads that it waited for.
type SlowCalls []SlowCall

// Text implements Part.
func (SlowCalls) Text(*console.Stream) string { return "" }

// SlowCall is a call or a stall.
type SlowCall struct {
	// Label tells it from the others, as by its arguments. It may be empty.
	Label   string
	Thread  trace.Thread
	During  trace.Interval
	Causes  []causes.Cause
	Profile *trace.Profile
}

// SlowAgainstTypical returns the flame graph of an explanation. Its weights are those of one call, on average.
func SlowAgainstTypical(e *causes.Explanation) Flame {
	typical := e.TypicalCauses()
	flame := Flame{Measures: []Measure{{"a call", Nanoseconds}}}
	calls := int64(max(1, e.Calls))
	if len(e.Slow) > 0 {
		flame.Measures[0].Name, calls = "a slow call", int64(len(e.Slow))
	}
	if len(typical) > 0 {
		flame.Measures, flame.IsAgainst = append(flame.Measures, Measure{"a typical call", Nanoseconds}), true
	}
	flame.All = func(yield func([]string, []int64) bool) {
		for _, c := range e.Causes {
			if !yield(stackOf(c), []int64{c.NS / calls, 0}) {
				return
			}
		}
		for _, c := range typical {
			if !yield(stackOf(c), []int64{0, c.NS}) {
				return
			}
		}
	}
	return flame
}

// stackOf returns a cause's functions. Unless it ran their own code, they end in what it did instead.
func stackOf(c causes.Cause) []string {
	if c.Reason == causes.Code && len(c.Lines) > 0 {
		return c.Functions()
	}
	return append([]string{"[" + string(c.State) + ": " + string(c.Reason) + "]"}, c.Functions()...)
}
