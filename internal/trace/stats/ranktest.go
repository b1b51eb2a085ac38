package stats

import (
	"math"
	"slices"
)

// rankTest is the outcome of Mann and Whitney's U test.
type rankTest struct {
	// p is twice the chance that b ranks this far to one side, if the runs were dealt to a and b at random.
	p         float64
	bIsHigher bool
}

// mostPairsCounted bounds the work of an exact test. It allows 50 runs of each side.
const mostPairsCounted = 2500

// testRanks needs a run of each side. Runs that tie share their ranks.
func testRanks(a, b []float64) rankTest {
	if len(b) > len(a) { // dealing out the smaller side is less work
		swapped := testRanks(b, a)
		return rankTest{p: swapped.p, bIsHigher: !swapped.bIsHigher}
	}
	ranks := doubledRanks(slices.Concat(a, b))
	sumOfB := 0
	for _, rank := range ranks[len(a):] {
		sumOfB += rank
	}
	tails := exactTails
	if len(a)*len(b) > mostPairsCounted {
		tails = normalTails
	}
	atMost, atLeast := tails(ranks, len(b), sumOfB)
	return rankTest{p: min(1, 2*min(atMost, atLeast)), bIsHigher: atLeast < atMost}
}

// doubledRanks returns twice each value's rank, from 0. So the rank that ties share is whole too.
func doubledRanks(values []float64) []int {
	sorted := slices.Sorted(slices.Values(values))
	ranks := make([]int, len(values))
	for i, value := range values {
		first, _ := slices.BinarySearch(sorted, value)
		beyond, _ := slices.BinarySearchFunc(sorted, value, func(other, value float64) int {
			if other > value {
				return 1
			}
			return -1
		})
		ranks[i] = first + beyond - 1
	}
	return ranks
}

// exactTails returns the chances that n of the ranks add up to at most, and to at least, sum.
func exactTails(ranks []int, n, sum int) (atMost, atLeast float64) {
	// ways[k][s] counts the choices of k of the ranks so far that add up to s.
	ways := make([][]float64, n+1)
	for k := range ways {
		ways[k] = make([]float64, 2*len(ranks)*k+1)
	}
	ways[0][0] = 1
	for _, rank := range ranks {
		for k := n - 1; k >= 0; k-- {
			for s, count := range ways[k] {
				ways[k+1][s+rank] += count
			}
		}
	}
	var all float64
	for s, count := range ways[n] {
		all += count
		if s <= sum {
			atMost += count
		}
		if s >= sum {
			atLeast += count
		}
	}
	return atMost / all, atLeast / all
}

// normalTails is exactTails for many runs, where the sum is near enough to normal.
func normalTails(ranks []int, n, sum int) (atMost, atLeast float64) {
	all, mean := float64(len(ranks)), float64(len(ranks)-1)
	var squares float64
	for _, rank := range ranks {
		squares += (float64(rank) - mean) * (float64(rank) - mean)
	}
	spread := math.Sqrt(squares * float64(n) * (all - float64(n)) / (all * (all - 1)))
	excess := float64(sum) - mean*float64(n)
	// The 1 is half a step from one sum to the next.
	return normalBelow((excess + 1) / spread), normalBelow((1 - excess) / spread)
}

// normalBelow returns the chance that a standard normal value is below z.
func normalBelow(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
