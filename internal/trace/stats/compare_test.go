package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestConclusions(t *testing.T) {
	low, high := []float64{10, 11, 12, 13}, []float64{20, 21, 22, 23}
	for name, c := range map[string]struct {
		a, b   []float64
		margin float64
		want   Conclusion
	}{
		"apart":             {low, high, 9, Slower},
		"the other way":     {high, low, 0, Faster},
		"within the margin": {low, high, 10, NoDifference},
		"mingled":           {low, []float64{9, 11.5, 12.5, 30}, 0, NoDifference},
		"all alike":         {[]float64{1, 1, 1, 1}, []float64{1, 1, 1, 1}, 0, NoDifference},
		"two below a tie":   {[]float64{2, 2, 2, 2, 2, 2}, []float64{2, 2, 1, 1}, 0, NoDifference},
		"three each":        {low[:3], high[:3], 0, TooFewRuns},
		"one against many":  {low[:1], append(high, high...), 0, TooFewRuns},
		"none":              {nil, high, 0, TooFewRuns},
	} {
		if got := Compare(c.a, c.b, c.margin); got.Conclusion != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

// machine simulates runs. Each has its own luck, which all of its calls share,
// and the machine drifts from one run to the next.
type machine struct {
	*rand.Rand
	drift float64
}

// run returns the median of a run's calls, which take about so long.
func (m *machine) run(typical float64) float64 {
	m.drift += 0.01 * m.NormFloat64()
	luck := math.Exp(m.drift + 0.03*m.NormFloat64())
	calls := make([]float64, 31)
	for i := range calls {
		calls[i] = math.Round(typical * luck * (1 + 0.1*m.ExpFloat64()))
	}
	return median(calls)
}

// share returns how often interleaved rounds of A and B come to a difference.
func share(rounds int, a, b float64) float64 {
	const trials = 1000
	m := machine{Rand: rand.New(rand.NewPCG(1, uint64(rounds)))}
	differences := 0
	for range trials {
		var runsOfA, runsOfB []float64
		m.drift = 0
		for range rounds {
			runsOfA, runsOfB = append(runsOfA, m.run(a)), append(runsOfB, m.run(b))
		}
		if c := Compare(runsOfA, runsOfB, 0).Conclusion; c == Faster || c == Slower {
			differences++
		}
	}
	return float64(differences) / trials
}

func TestAAgainstAIsSeldomADifference(t *testing.T) {
	for _, rounds := range []int{4, 6, 10} {
		wrong, found := share(rounds, 1e4, 1e4), share(rounds, 1e4, 1.2e4)
		t.Logf("%d rounds: %.1f%% of A against A differ, and %.1f%% of A against 1.2 A", rounds, 100*wrong, 100*found)
		if wrong > 0.05 || found < 0.95 {
			t.Errorf("want 5%% at most, and 95%% at least")
		}
	}
}

func TestTheRoundsThatAreAdvisedShowTheChange(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	runs := func(n int, typical float64) []float64 {
		times := make([]float64, n)
		for i := range times {
			times[i] = typical * math.Exp(0.09*random.NormFloat64())
		}
		return times
	}
	rounds, seen := RoundsToSee(runs(1000, 1e4), runs(1000, 3e4), 0.1), 0
	for range 500 {
		if Compare(runs(rounds, 1e4), runs(rounds, 1.1e4), 0).Conclusion == Slower {
			seen++
		}
	}
	if rounds != 16 || seen < 370 || seen > 430 {
		t.Errorf("%d rounds show 10%% in %d of 500 trials; want 16, and about 400", rounds, seen)
	}
}

func TestAWideGapStandsOutAmongManyFunctions(t *testing.T) {
	m := machine{Rand: rand.New(rand.NewPCG(5, 6))}
	all := make([]Series, 200)
	for i := range all {
		for range fewestRounds {
			all[i].A, all[i].B = append(all[i].A, m.run(1e4)), append(all[i].B, m.run(1e4))
		}
	}
	all[3].A[0] = math.NaN()
	all[7].B = []float64{9e4, 9.3e4, 8.9e4, 9.1e4}
	for i, isSlower := range SlowerAmong(all) {
		if isSlower != (i == 7) {
			t.Errorf("series %d, %v: slower is %v", i, all[i], isSlower)
		}
	}
}
