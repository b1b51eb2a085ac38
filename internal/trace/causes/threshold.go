package causes

import (
	"math"
	"slices"
	"time"
)

func sortedDurations(calls Calls) []int64 {
	durations := make([]int64, calls.Len())
	for i := range durations {
		durations[i] = calls.Duration(i)
	}
	slices.Sort(durations)
	return durations
}

// median takes sorted values, and returns the lower of two in the middle, or 0 for none.
func median(sorted []int64) int64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)-1)/2]
}

// The least by which a call, and a stall, must exceed the typical one to be worth a
// look. Where even the longest is short, it is a quarter of that one.
const (
	leastDelay = int64(time.Millisecond)
	leastStall = int64(10 * time.Millisecond)
)

// fewestTurns is how many turns of work it takes to tell what is typical of a thread.
const fewestTurns = 5

// standsOutFrom returns the duration from which one of some sorted durations stands out: well
// above the typical one, and well beyond the usual spread.
func standsOutFrom(sorted []int64, leastExtra int64) int64 {
	const spreads = 8
	// The lower half says what is typical, even where half of the calls are slow.
	typical := median(sorted)
	spread := typical - median(sorted[:(len(sorted)+1)/2])
	return roundUp(typical + max(typical/2, spreads*spread, leastExtra, 1))
}

// roundUp rounds to two digits.
func roundUp(ns int64) int64 {
	unit := int64(math.Pow10(max(0, int(math.Log10(float64(ns)))-1)))
	return (ns + unit - 1) / unit * unit
}
