package stats

import "math"

// fewestRounds is the least for which canDiffer holds.
const fewestRounds = 4

// RoundsToSee estimates how many runs of each side show a change of some share, such as 0.1,
// four times in five. It goes by how much the runs of one side vary.
func RoundsToSee(a, b []float64, change float64) int {
	_, squaresOfA := spreadOf(logarithms(a))
	_, squaresOfB := spreadOf(logarithms(b))
	variance := (squaresOfA + squaresOfB) / float64(max(len(a)+len(b)-2, 1))
	const (
		// apart is how many standard errors give a p below 0.05 four times in five.
		apart = 1.96 + 0.84
		// efficiency is that of the U test, against the t test.
		efficiency = 0.955
	)
	rounds := 2 * variance * math.Pow(apart/math.Log1p(change), 2) / efficiency
	return max(int(min(math.Ceil(rounds)+1, math.MaxInt32)), fewestRounds)
}

// logarithms turns ratios into differences. A time of 0 counts as a very short one.
func logarithms(times []float64) []float64 {
	logs := make([]float64, len(times))
	for i, time := range times {
		logs[i] = math.Log(min(max(time, 1e-3), math.MaxFloat64))
	}
	return logs
}

// spreadOf returns the mean of some values, and the sum of their squared distances from it.
func spreadOf(values []float64) (mean, squares float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	return mean, squares
}
