package stats

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Series is one figure of each run of A and of B. A run that lacks the figure has NaN.
type Series struct{ A, B []float64 }

// deals is how often SlowerAmong deals the runs anew.
const deals = 4000

// SlowerAmong says of each series whether B is slower by more than chance gives to the
// most extreme of so many. If A and B do not differ, it says so of any in one case of twenty.
// All the series must be of the same runs.
//
// It is Westfall and Young's test: the runs are dealt to A and B at random, each with all
// its figures. So series that move together, as a caller and its callee do, count as one.
func SlowerAmong(all []Series) []bool {
	if len(all) == 0 {
		return nil
	}
	scores := make([][]float64, len(all))
	for i, series := range all {
		scores[i] = scoresOf(slices.Concat(series.B, series.A))
	}
	runs := make([]int, len(scores[0]))
	for i := range runs {
		runs[i] = i
	}
	ofB := runs[:len(all[0].B)]
	observed := make([]float64, len(all))
	for i := range all {
		observed[i] = sumAt(scores[i], ofB)
	}

	random := rand.New(rand.NewPCG(1, 1)) // so that the same runs give the same answer
	highest := make([]float64, deals)
	for deal := range highest {
		random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
		for i := range all {
			highest[deal] = max(highest[deal], sumAt(scores[i], ofB))
		}
	}
	slices.Sort(highest)
	const rounding = 1e-9
	bar := highest[int(deals*(1-significance))] + rounding
	slower := make([]bool, len(all))
	for i := range all {
		slower[i] = observed[i] > bar
	}
	return slower
}

func sumAt(values []float64, places []int) (sum float64) {
	for _, place := range places {
		sum += values[place]
	}
	return sum
}

// scoresOf puts figures on a common scale, by their ranks. A trace of their size is added,
// so that of two series whose sides lie wholly apart, the one with the wider gap wins.
func scoresOf(figures []float64) []float64 {
	known := slices.DeleteFunc(slices.Clone(figures), math.IsNaN)
	var ranks []float64
	for _, rank := range doubledRanks(known) {
		ranks = append(ranks, float64(rank))
	}
	ranks, sizes := standardised(ranks), standardised(logarithms(known))
	scores := make([]float64, len(figures))
	for i, figure := range figures {
		if !math.IsNaN(figure) {
			scores[i], ranks, sizes = ranks[0]+sizes[0]/1000, ranks[1:], sizes[1:]
		}
	}
	return scores
}

// standardised shifts and scales values to a mean of 0 and a sum of squares of 1.
func standardised(values []float64) []float64 {
	mean, squares := spreadOf(values)
	scaled := make([]float64, len(values))
	for i, value := range values {
		if squares > 1e-18 {
			scaled[i] = (value - mean) / math.Sqrt(squares)
		}
	}
	return scaled
}
