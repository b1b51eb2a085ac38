package stats

import "slices"

// significance is the p below which runs differ.
const significance = 0.05

// Conclusion says how the times of B stand to those of A.
type Conclusion string

// The conclusions.
const (
	Faster       Conclusion = "faster"
	Slower       Conclusion = "slower"
	NoDifference Conclusion = "no_difference"
	// TooFewRuns says that no outcome of so few runs could have shown a difference.
	TooFewRuns Conclusion = "too_few_runs"
)

// Comparison is the outcome of Compare.
type Comparison struct {
	Conclusion Conclusion
	// P is the chance of runs this far apart, if A and B do not differ.
	P float64
	// WithinMargin says that the runs differ, but by no more than the margin.
	WithinMargin bool
}

// Compare tests whether two series of runs differ, by Mann and Whitney's U test.
// Each number stands for a whole run: the calls of one share its luck with memory
// layout and clock speed, so they are not separate samples. Medians that are no
// more than margin apart count as the same.
func Compare(a, b []float64, margin float64) Comparison {
	if len(a) == 0 || len(b) == 0 {
		return Comparison{Conclusion: TooFewRuns, P: 1}
	}
	test := testRanks(a, b)
	conclusion, difference := Faster, median(a)-median(b)
	if test.bIsHigher {
		conclusion, difference = Slower, -difference
	}
	switch {
	case !canDiffer(len(a), len(b)):
		return Comparison{Conclusion: TooFewRuns, P: test.p}
	case test.p >= significance:
		return Comparison{Conclusion: NoDifference, P: test.p}
	case difference <= margin:
		return Comparison{Conclusion: NoDifference, P: test.p, WithinMargin: true}
	}
	return Comparison{Conclusion: conclusion, P: test.p}
}

func median(runs []float64) float64 { return ofFloats(slices.Clone(runs)).P50.Float }

// canDiffer reports whether so many runs pass the test when all of A's beat all of B's.
func canDiffer(runsOfA, runsOfB int) bool {
	p := 2.0
	for i := 1; i <= runsOfB; i++ {
		p = p * float64(i) / float64(runsOfA+i)
	}
	return p < significance
}
