package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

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
	test := uTest(a, b)
	difference := median(b) - median(a)
	c := Comparison{P: test.P}
	switch {
	case !canDiffer(len(a), len(b)):
		c.Conclusion = TooFewRuns
	case test.P >= test.Alpha:
		c.Conclusion = NoDifference
	case math.Abs(difference) <= margin:
		c.Conclusion, c.WithinMargin = NoDifference, true
	case difference < 0:
		c.Conclusion = Faster
	default:
		c.Conclusion = Slower
	}
	return c
}

func uTest(a, b []float64) benchmath.Comparison {
	sample := func(runs []float64) *benchmath.Sample {
		return benchmath.NewSample(slices.Clone(runs), &benchmath.DefaultThresholds)
	}
	return benchmath.AssumeNothing.Compare(sample(a), sample(b))
}

func median(runs []float64) float64 { return ofFloats(slices.Clone(runs)).P50.Float }

// canDiffer reports whether so many runs pass the test when all of A's beat all of B's.
func canDiffer(runsOfA, runsOfB int) bool {
	apart := make([]float64, runsOfA+runsOfB)
	for i := range apart {
		apart[i] = float64(i)
	}
	test := uTest(apart[:runsOfA], apart[runsOfA:])
	return test.P < test.Alpha
}
