package page

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Comparison is the answer of `compare`, with the runs that it rests on.
type Comparison struct {
	Functions []Compared
	A, B      Side
	// Warnings are reasons to doubt the answer.
	Warnings []string
}

// Side is one of the two things that were compared.
type Side struct {
	// Title is its command, or the path of its recordings.
	Title string
	Runs  []*trace.Trace
}

// Compared is a function in the answer of `compare`.
type Compared struct {
	Name       string   `json:"name"`
	A          Figures  `json:"a"`
	B          Figures  `json:"b"`
	Change     *float64 `json:"change"`
	P          float64  `json:"p"`
	Conclusion string   `json:"conclusion"`
}

// Figures describe a function on one side. Without Runs they mean nothing.
type Figures struct {
	Runs  int      `json:"runs"`
	Calls int      `json:"calls"`
	P50   duration `json:"p50_ns"`
	P90   duration `json:"p90_ns"`
	P99   duration `json:"p99_ns"`
	Max   duration `json:"max_ns"`
	Total duration `json:"total_ns"`
}

// comparisonPage is what templates/compare.html shows.
type comparisonPage struct {
	Title     string
	Sides     []sideSummary
	Doubts    []doubt
	Functions []contest
}

type sideSummary struct{ Letter, Title, About string }

// contest is a function's part of the page.
type contest struct {
	Compared
	Headline, Reason string
	Buckets          []bucketPair
	Medians          [2][]runDot
	Low, High        duration // the ends of the scale of Medians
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

// runDot is a run's median, with its place on the scale.
type runDot struct {
	Median duration
	Place  float64
}

// WriteComparison writes the page of a comparison.
func WriteComparison(w io.Writer, c Comparison) error {
	content := comparisonPage{Title: c.title(), Sides: []sideSummary{c.A.summarise("A"), c.B.summarise("B")}}
	content.Doubts = slices.Concat(c.A.doubts("A"), c.B.doubts("B"), doubtsOf(c.Warnings))
	for _, compared := range c.Functions {
		content.Functions = append(content.Functions, newContest(compared, c.A, c.B))
	}
	return writeDocument(w, "compare.html", content.Title, content, "")
}

func (c Comparison) title() string {
	if len(c.Functions) == 0 {
		return "A against B"
	}
	subject := newName(c.Functions[0].Name).Shown()
	if len(c.Functions) > 1 {
		subject += " and " + render.Count(len(c.Functions)-1) + " more"
	}
	return subject + ": A against B"
}

func (s Side) summarise(letter string) sideSummary {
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

func (s Side) doubts(letter string) []doubt {
	var doubts []doubt
	for i, run := range s.Runs {
		for _, d := range slices.Concat(silentControls(controlsOf(run)), doubtsOfWindow(run)) {
			if d.Grave {
				doubts = append(doubts, doubt{true, fmt.Sprintf("%s, run %d: %s", letter, i+1, d.Heading), d.Text})
			}
		}
	}
	return doubts
}

func controlsOf(run *trace.Trace) []*function {
	var controls []*function
	for _, probeName := range run.Names() {
		if probe, _ := run.Probe(probeName); probe.Control {
			controls = append(controls, describe(run, probeName))
		}
	}
	return controls
}

// whyUntimed says why no run timed a function, going by the first that has its probe.
func (s Side) whyUntimed(letter, function string) string {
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

// timings returns the durations of all of a function's calls, and the median of each run that has any.
func (s Side) timings(function string) (all []int64, medians []float64) {
	for _, run := range s.Runs {
		if durations, summary := timingOf(run.Spans(trace.Named(function))); summary.N > 0 {
			all, medians = append(all, durations...), append(medians, summary.P50.Float)
		}
	}
	return all, medians
}

func newContest(compared Compared, a, b Side) contest {
	c := contest{Compared: compared}
	c.Name = console.Escape(compared.Name)
	c.Headline, c.Reason = conclude(compared)
	callsA, mediansA := a.timings(compared.Name)
	callsB, mediansB := b.timings(compared.Name)
	var missing []string
	if len(callsA) == 0 {
		missing = append(missing, a.whyUntimed("A", compared.Name))
	}
	if len(callsB) == 0 {
		missing = append(missing, b.whyUntimed("B", compared.Name))
	}
	if len(missing) > 0 {
		c.Headline, c.Reason = "Nothing to compare", strings.Join(missing, " ")
	}
	c.Buckets = pairBuckets(callsA, callsB)
	medians := slices.Concat(mediansA, mediansB)
	if len(medians) == 0 {
		return c
	}
	low, high := slices.Min(medians), slices.Max(medians)
	c.Low, c.High = duration(low), duration(high)
	for side, ofSide := range [][]float64{mediansA, mediansB} {
		for _, median := range ofSide {
			c.Medians[side] = append(c.Medians[side], runDot{duration(median), shareOf(median-low, high-low)})
		}
	}
	return c
}

func conclude(c Compared) (headline, reason string) {
	if c.Change != nil {
		reason = fmt.Sprintf("The median goes from %s to %s (%+.1f%%, p = %.3f).", c.A.P50, c.B.P50, 100**c.Change, c.P)
	}
	switch c.Conclusion {
	case "faster", "slower":
		return "B is " + c.Conclusion, reason
	case "no_difference":
		return "No difference is shown", reason + " Chance, or the probes' own time, could explain that."
	case "too_few_runs":
		return "Too few runs", reason + " It takes more runs of each side to tell a difference from chance."
	}
	return console.Escape(c.Conclusion), reason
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
	for _, merged := range bucketsOf(both) {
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
