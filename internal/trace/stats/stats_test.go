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
		s := OfInts(samples)
		got := []int64{s.Min.Whole.Int64(), s.P90.Whole.Int64(), s.P99.Whole.Int64(), s.Max.Whole.Int64()}
		if want := []int64{sorted[0], sorted[n*90/100], sorted[n*99/100], sorted[n-1]}; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if want := float64(sorted[(n-1)/2])/2 + float64(sorted[n/2])/2; s.P50.Float != want {
			t.Fatalf("the median is %v, want %v", s.P50.Float, want)
		}
		for _, tenths := range rapid.SliceOf(rapid.IntRange(0, 1000)).Draw(t, "tenths") {
			want := sorted[min(n*tenths/1000, n-1)]
			if got := s.Percentile(float64(tenths) / 10); tenths != 500 && got.Whole.Int64() != want {
				t.Fatalf("percentile %d/10 is %v, want %v", tenths, got.Whole, want)
			}
		}
		total := new(big.Int)
		for _, v := range sorted {
			total.Add(total, big.NewInt(v))
		}
		if got := s.Total.Whole; got.Cmp(total) != 0 {
			t.Fatalf("total is %v, want %v", got, total)
		}
	})
}

func TestMedianOfAnEvenCountIsBetweenTheMiddleTwo(t *testing.T) {
	if got := OfInts([]int64{4, 1, 3, 2}).P50.Float; got != 2.5 {
		t.Errorf("got %v, want 2.5", got)
	}
}

func TestMixedSamplesStayExactWhereTheyCan(t *testing.T) {
	var samples Samples
	samples.AddInt(1)
	samples.AddUint(math.MaxUint64)
	if got := samples.Summary().Total.Whole.String(); got != "18446744073709551616" {
		t.Errorf("the total is %s, want 2 to the 64th", got)
	}
	samples.AddInt(-1)
	if got := samples.Summary().Min; got.Whole != nil || got.Float != -1 {
		t.Errorf("the least is %+v, want the float -1", got)
	}
}
