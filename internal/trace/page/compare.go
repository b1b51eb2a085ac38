package page

import (
	"fmt"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/trace/answer"
	"probesh/internal/trace/stats"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// comparison is an answer.Comparison, ready to show.
type comparison struct {
	Sides     []sideSummary
	Functions []distributions
}

type sideSummary struct{ Letter, Title, About string }

// distributions is how long a function took on each side.
type distributions struct {
	Name string
	// Missing says why a side has no calls.
	Missing []string
	Buckets []bucketPair
	Scales  []runScale
}

// runScale has a dot for one figure of each run of each side.
type runScale struct {
	Figure    string
	Runs      [2][]runDot
	Low, High duration
}

// bucketPair is a row of two histograms that share their edges.
type bucketPair struct {
	From, To string
	A, B     bucketBar
}

type bucketBar struct {
	Count int
	// Share is of the side's calls, and Width of the longest bar.
	Share, Width float64
}

// runDot is a run's figure, with its place on the scale.
type runDot struct {
	Value duration
	Place float64
}

func newComparison(c answer.Comparison) *comparison {
	shown := &comparison{Sides: []sideSummary{summariseSide("A", c.A), summariseSide("B", c.B)}}
	for _, function := range c.Functions {
		shown.Functions = append(shown.Functions, newDistributions(function, c))
	}
	return shown
}

func summariseSide(letter string, s answer.Side) sideSummary {
	about := []string{render.Plural(len(s.Runs), "run")}
	var total int64
	for _, run := range s.Runs {
		total += run.Duration()
	}
	about = append(about, duration(total).String()+" in all")
	if len(s.Runs) > 0 {
		for _, f := range originOf(s.Runs[0]) {
			about = append(about, f.Value)
		}
	}
	return sideSummary{letter, console.Escape(s.Title), strings.Join(about, " · ")}
}

// whyUntimed says why no run timed a function, going by the first that has its probe.
func whyUntimed(letter string, s answer.Side, function string) string {
	for _, run := range s.Runs {
		if !slices.Contains(run.Names(), function) {
			continue
		}
		verdict := run.Verdict(function)
		if verdict.Code == trace.Fired {
			return "In " + letter + ", no call has a recorded return."
		}
		return console.Escape(fmt.Sprintf("In %s, it is %s: %s.", letter, verdict.Code, verdict.Reason))
	}
	return "In " + letter + ", it was not recorded."
}

func newDistributions(function string, c answer.Comparison) distributions {
	d := distributions{Name: console.Escape(function)}
	var calls [2][]int64
	var medians, tails [2][]float64
	for i, side := range []answer.Side{c.A, c.B} {
		for _, run := range side.Runs {
			durations := run.Spans(trace.Named(function)).Durations()
			if summary := stats.OfInts(durations); summary.N > 0 {
				calls[i] = append(calls[i], durations...)
				medians[i], tails[i] = append(medians[i], summary.P50.Float), append(tails[i], summary.P99.Float)
			}
		}
		if len(calls[i]) == 0 {
			d.Missing = append(d.Missing, whyUntimed("AB"[i:i+1], side, function))
		}
	}
	if len(d.Missing) < len(calls) {
		d.Buckets = pairBuckets(calls[0], calls[1])
		d.Scales = []runScale{newRunScale("median", medians), newRunScale("p99", tails)}
	}
	return d
}

func newRunScale(figure string, sides [2][]float64) runScale {
	all := slices.Concat(sides[0], sides[1])
	low, high := slices.Min(all), slices.Max(all)
	scale := runScale{Figure: figure, Low: duration(low), High: duration(high)}
	for side, values := range sides {
		for _, value := range values {
			scale.Runs[side] = append(scale.Runs[side], runDot{duration(value), shareOf(value-low, high-low)})
		}
	}
	return scale
}

func pairBuckets(a, b []int64) []bucketPair {
	both := histogramOf(slices.Concat(a, b))
	ofA := make([]int, len(both.Counts))
	for _, d := range a {
		i, isEdge := slices.BinarySearch(both.Edges, float64(d))
		if !isEdge {
			i--
		}
		ofA[i]++
	}
	var pairs []bucketPair
	longest, next := 0.0, 0
	for _, merged := range bucketsOf(both, render.RoundDuration) {
		countA := ofA[next]
		next += merged.joins
		pair := bucketPair{From: merged.From, To: merged.To}
		pair.A = bucketBar{Count: countA, Share: shareOf(countA, len(a))}
		pair.B = bucketBar{Count: merged.Count - countA, Share: shareOf(merged.Count-countA, len(b))}
		pairs, longest = append(pairs, pair), max(longest, pair.A.Share, pair.B.Share)
	}
	for i := range pairs {
		for _, bar := range []*bucketBar{&pairs[i].A, &pairs[i].B} {
			if bar.Count > 0 {
				bar.Width = max(bar.Share/longest, 0.01) // the rare slow call must show
			}
		}
	}
	return pairs
}
