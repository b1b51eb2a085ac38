// Package stats summarises samples with exact percentiles, in linear time.
package stats

import (
	"math/big"
	"math/bits"
	"slices"
)

// Number is what a sample may be. Floats must not be NaN.
type Number interface{ int64 | uint64 | float64 }

// Summary describes samples. With an N of 0, the rest means nothing.
type Summary[T Number] struct {
	N        int
	Min, Max T
	// Middle is the two samples whose mean is the median. For an odd N they are
	// the same one.
	Middle [2]T
	// P90 and P99 are sorted[floor(N*90/100)] and sorted[floor(N*99/100)].
	P90, P99 T
}

// Median returns the middle sample, or the mean of the middle two.
func (s Summary[T]) Median() float64 { return float64(s.Middle[0])/2 + float64(s.Middle[1])/2 }

// Summarize describes the samples, and leaves them in another order.
func Summarize[T Number](samples []T) Summary[T] {
	n := len(samples)
	if n == 0 {
		return Summary[T]{}
	}
	// Placing a rank leaves nothing smaller after it, so each later search
	// covers only what remains.
	placed := 0
	ranked := func(rank int) T {
		if rank >= placed {
			place(samples[placed:], rank-placed)
			placed = rank + 1
		}
		return samples[rank]
	}
	s := Summary[T]{N: n, Min: slices.Min(samples), Max: slices.Max(samples)}
	s.Middle = [2]T{ranked((n - 1) / 2), ranked(n / 2)}
	s.P90 = ranked(n * 90 / 100)
	s.P99 = ranked(n * 99 / 100)
	return s
}

// Total adds integers exactly, even where the sum outgrows 64 bits.
func Total(samples []int64) *big.Int {
	var high int64
	var low, carry uint64
	for _, v := range samples {
		low, carry = bits.Add64(low, uint64(v), 0)
		high += int64(carry) + v>>63
	}
	total := new(big.Int).Lsh(big.NewInt(high), 64)
	return total.Add(total, new(big.Int).SetUint64(low))
}

// place puts at samples[rank] what sorting would, with nothing larger before it
// and nothing smaller after. It is quickselect, which falls back on sorting when
// little is left or its pivots have been unlucky.
func place[T Number](samples []T, rank int) {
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
func partition[T Number](samples []T) int {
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
