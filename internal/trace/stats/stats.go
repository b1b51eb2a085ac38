// Package stats describes samples with exact percentiles, in linear time.
package stats

import (
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// Figure is a number that describes samples. It is whole where it can be exact.
type Figure struct {
	// Whole is the number, or nil if it is a Float.
	Whole *big.Int
	Float float64
}

func wholeFigure(n *big.Int) Figure {
	approximate, _ := n.Float64()
	return Figure{Whole: n, Float: approximate}
}

// Summary describes samples. With an N of 0, only Total means anything.
type Summary struct {
	N                     int
	Min, Max, Mean, Total Figure
	P50, P90, P99         Figure
	// ranked returns what would be at an index if the samples were sorted.
	ranked func(rank int) Figure
}

// Percentile returns the median for a p of 50, and otherwise the sample at
// sorted[floor(N*p/100)], or the last. p must be from 0 to 100, and N above 0.
func (s *Summary) Percentile(p float64) Figure {
	if p == 50 {
		return s.median()
	}
	// The float nearest to 99.9 is not 99.9, so go by its shortest spelling.
	share, _ := new(big.Rat).SetString(strconv.FormatFloat(p, 'f', -1, 64))
	share.Mul(share, big.NewRat(int64(s.N), 100))
	rank := new(big.Int).Quo(share.Num(), share.Denom())
	return s.ranked(min(int(rank.Int64()), s.N-1))
}

// median is the middle sample, or the mean of the middle two.
func (s *Summary) median() Figure {
	if s.N%2 == 1 {
		return s.ranked(s.N / 2)
	}
	return Figure{Float: s.ranked(s.N/2-1).Float/2 + s.ranked(s.N/2).Float/2}
}

func summarize[T number](samples []T, total Figure, figure func(T) Figure) *Summary {
	s := &Summary{N: len(samples), Total: total}
	if s.N == 0 {
		return s
	}
	ranks := ranking[T]{samples: samples}
	s.ranked = func(rank int) Figure { return figure(ranks.at(rank)) }
	s.Min, s.Max = figure(slices.Min(samples)), figure(slices.Max(samples))
	s.Mean = Figure{Float: total.Float / float64(s.N)}
	s.P50, s.P90, s.P99 = s.Percentile(50), s.Percentile(90), s.Percentile(99)
	return s
}

// OfInts describes integers. It keeps the slice, and changes its order.
func OfInts(samples []int64) *Summary {
	return summarize(samples, wholeFigure(sum(samples)), func(n int64) Figure { return wholeFigure(big.NewInt(n)) })
}

func ofUints(samples []uint64) *Summary {
	figure := func(n uint64) Figure { return wholeFigure(new(big.Int).SetUint64(n)) }
	return summarize(samples, wholeFigure(sum(samples)), figure)
}

func ofFloats(samples []float64) *Summary {
	total := 0.0
	for _, f := range samples {
		total += f
	}
	return summarize(samples, Figure{Float: total}, func(f float64) Figure { return Figure{Float: f} })
}

// sum adds integers exactly, even where the result outgrows 64 bits.
func sum[T int64 | uint64](samples []T) *big.Int {
	var high int64
	var low, carry uint64
	for _, v := range samples {
		low, carry = bits.Add64(low, uint64(v), 0)
		high += int64(carry)
		if v < 0 {
			high--
		}
	}
	total := new(big.Int).Lsh(big.NewInt(high), 64)
	return total.Add(total, new(big.Int).SetUint64(low))
}

// Samples gathers numbers of mixed kinds.
type Samples struct {
	ints   []int64
	uints  []uint64
	floats []float64
}

// AddInt adds a signed integer.
func (s *Samples) AddInt(n int64) { s.ints = append(s.ints, n) }

// AddUint adds an integer that is too large for AddInt.
func (s *Samples) AddUint(n uint64) { s.uints = append(s.uints, n) }

// AddFloat adds any other number, which must not be NaN.
func (s *Samples) AddFloat(f float64) { s.floats = append(s.floats, f) }

// Len returns how many there are.
func (s *Samples) Len() int { return len(s.ints) + len(s.uints) + len(s.floats) }

// Summary describes them in the first kind of number that holds each one
// exactly, and failing that, in floats.
func (s *Samples) Summary() *Summary {
	hasNegative := slices.ContainsFunc(s.ints, func(n int64) bool { return n < 0 })
	switch {
	case len(s.floats) == 0 && len(s.uints) == 0:
		return OfInts(s.ints)
	case len(s.floats) == 0 && !hasNegative:
		return ofUints(appendAs(s.uints, s.ints))
	}
	return ofFloats(appendAs(appendAs(s.floats, s.ints), s.uints))
}

func appendAs[To, From number](to []To, from []From) []To {
	for _, n := range from {
		to = append(to, To(n))
	}
	return to
}
