package stats

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// pByDealing tries every way to deal the runs to the two sides, and counts the pairs that b wins.
func pByDealing(a, b []float64) float64 {
	runs := slices.Concat(b, a)
	wins := func(ofB uint) (halves int) {
		for i, x := range runs {
			for j, y := range runs {
				if isPair := ofB>>i&1 == 1 && ofB>>j&1 == 0; isPair && x > y {
					halves += 2
				} else if isPair && x == y {
					halves++
				}
			}
		}
		return halves
	}
	observed := wins(1<<len(b) - 1)
	var all, atMost, atLeast float64
	for ofB := range uint(1) << len(runs) {
		if bits.OnesCount(ofB) != len(b) {
			continue
		}
		all++
		if wins(ofB) <= observed {
			atMost++
		}
		if wins(ofB) >= observed {
			atLeast++
		}
	}
	return min(1, 2*min(atMost, atLeast)/all)
}

func TestPIsExactWithTiesAndTheSameBothWays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	runs := func() []float64 {
		values := make([]float64, 1+random.IntN(6))
		for i := range values {
			values[i] = float64(random.IntN(4))
		}
		return values
	}
	for range 200 {
		a, b := runs(), runs()
		forth, back, want := testRanks(a, b).p, testRanks(b, a).p, pByDealing(a, b)
		if math.Abs(forth-want) > 1e-12 || math.Abs(back-want) > 1e-12 {
			t.Fatalf("%v against %v: p is %v, and swapped %v; want %v", a, b, forth, back, want)
		}
	}
}

func TestManyRunsGetNearlyTheExactP(t *testing.T) {
	values := make([]float64, 80)
	for i := range values {
		values[i] = float64(i / 3)
	}
	ranks := doubledRanks(values)
	for _, sum := range []int{2700, 3160, 3500} {
		exact, _ := exactTails(ranks, 40, sum)
		if near, _ := normalTails(ranks, 40, sum); math.Abs(near-exact) > 0.005 {
			t.Errorf("a sum of %d at most has a chance of %v, not %v", sum, exact, near)
		}
	}
	if p := testRanks(make([]float64, 100), make([]float64, 100)).p; p != 1 {
		t.Errorf("runs that are all alike have a p of %v", p)
	}
}
