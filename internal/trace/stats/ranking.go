package stats

import (
	"math/bits"
	"slices"
)

// number is what a sample may be. Floats must not be NaN.
type number interface{ int64 | uint64 | float64 }

// ranking sorts samples only as far as the questions asked of it need.
type ranking[T number] struct {
	samples []T
	// placed lists, in order, the indexes that hold what sorting would put there.
	// Nothing has to cross one, so a search covers only what lies between two.
	placed []int
}

// at returns what would be at an index if the samples were sorted.
func (r *ranking[T]) at(rank int) T {
	i, isPlaced := slices.BinarySearch(r.placed, rank)
	if isPlaced {
		return r.samples[rank]
	}
	from, to := 0, len(r.samples)
	if i > 0 {
		from = r.placed[i-1] + 1
	}
	if i < len(r.placed) {
		to = r.placed[i]
	}
	place(r.samples[from:to], rank-from)
	r.placed = slices.Insert(r.placed, i, rank)
	return r.samples[rank]
}

// place puts at samples[rank] what sorting would, with nothing larger before it
// and nothing smaller after. It is quickselect, which falls back on sorting when
// little is left or its pivots have been unlucky.
func place[T number](samples []T, rank int) {
	const worthPartitioning = 16
	for tries := 2 * bits.Len(uint(len(samples))); tries > 0 && len(samples) > worthPartitioning; tries-- {
		if split := partition(samples); rank < split {
			samples = samples[:split]
		} else {
			samples, rank = samples[split:], rank-split
		}
	}
	slices.Sort(samples)
}

// partition arranges that nothing before the index it returns is larger than
// anything from there on. Samples equal to the pivot go to both sides, which
// keeps the halves even when most are the same, as durations often are.
func partition[T number](samples []T) int {
	n := len(samples)
	a, b, c := samples[n/4], samples[n/2], samples[n-n/4]
	pivot := max(min(a, b), min(max(a, b), c))
	for i, j := 0, n-1; ; i, j = i+1, j-1 {
		for samples[i] < pivot {
			i++
		}
		for samples[j] > pivot {
			j--
		}
		if i >= j {
			return i
		}
		samples[i], samples[j] = samples[j], samples[i]
	}
}
