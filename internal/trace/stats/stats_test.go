package stats

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSummaryAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 600).Draw(t, "n")
		limit := rapid.SampledFrom([]int64{0, 2, 1000, math.MaxInt64}).Draw(t, "limit")
		samples := rapid.SliceOfN(rapid.Int64Range(-limit, limit), n, n).Draw(t, "samples")
		sorted := slices.Sorted(slices.Values(samples))
		if rapid.Bool().Draw(t, "presorted") {
			copy(samples, sorted)
		}
		want := Summary[int64]{
			N: n, Min: sorted[0], Max: sorted[n-1], Middle: [2]int64{sorted[(n-1)/2], sorted[n/2]},
			P90: sorted[n*90/100], P99: sorted[n*99/100],
		}
		if got := Summarize(samples); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		total := new(big.Int)
		for _, v := range sorted {
			total.Add(total, big.NewInt(v))
		}
		if got := Total(samples); got.Cmp(total) != 0 {
			t.Fatalf("total is %v, want %v", got, total)
		}
	})
}

func TestMedianOfAnEvenCountIsBetweenTheMiddleTwo(t *testing.T) {
	if got := Summarize([]float64{4, 1, 3, 2}).Median(); got != 2.5 {
		t.Errorf("got %v, want 2.5", got)
	}
}
