package builtins

import (
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"

	"probesh/internal/trace/stats"
	"probesh/internal/ui/render"
)

func statsBuiltin() Def {
	return Def{Name: "stats", Fn: callStats, Help: Help{
		Params: "values",
		Doc: "Summarises numbers, with exact percentiles. " +
			"p50 is the median, and any other pN is `sorted[floor(n * N / 100)]`. " +
			"The statistics of `Trace.durations()` print with units.",
		Example: `stats(trace.durations("malloc")).p99 / 1e6`,
	}}
}

// summary is the value of stats(). Its figures are ints where the samples are.
type summary struct {
	n                                    int
	min, max, mean, total, p50, p90, p99 starlark.Value
	ofDurations                          bool
}

func callStats(c *Call) (starlark.Value, error) {
	var values starlark.Iterable
	if err := c.Unpack("values", &values); err != nil {
		return nil, err
	}
	if n, at, ok := durationsIn(values); ok {
		samples := make([]int64, n)
		for i := range samples {
			samples[i] = at(i)
		}
		s := summarizeInts(samples)
		s.ofDurations = true
		return statsClass().New(s), nil
	}
	s, err := summarize(values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return statsClass().New(s), nil
}

// summarize uses the first kind of number that holds every value exactly, and
// failing that, floats.
func summarize(values starlark.Iterable) (*summary, error) {
	if samples, ok := wholeSamples(values, starlark.Int.Int64); ok {
		return summarizeInts(samples), nil
	}
	if samples, ok := wholeSamples(values, starlark.Int.Uint64); ok {
		return summarizeUints(samples), nil
	}
	var samples []float64
	for v := range starlark.Elements(values) {
		f, ok := starlark.AsFloat(v)
		if !ok || math.IsNaN(f) {
			return nil, fmt.Errorf("item %d is %s, not a number; give it numbers, such as a trace's .durations(name)", len(samples), v)
		}
		samples = append(samples, f)
	}
	return summarizeFloats(samples), nil
}

// wholeSamples returns the values, if each is an int that fits a T.
func wholeSamples[T stats.Number](values starlark.Iterable, convert func(starlark.Int) (T, bool)) ([]T, bool) {
	var samples []T
	for v := range starlark.Elements(values) {
		whole, isInt := v.(starlark.Int)
		if !isInt {
			return nil, false
		}
		n, fits := convert(whole)
		if !fits {
			return nil, false
		}
		samples = append(samples, n)
	}
	return samples, true
}

func summarizeInts(samples []int64) *summary {
	total := starlark.MakeBigInt(stats.Total(samples))
	return newSummary(stats.Summarize(samples), total, starlark.MakeInt64)
}

func summarizeUints(samples []uint64) *summary {
	total := starlark.MakeInt(0)
	for _, n := range samples {
		total = total.Add(starlark.MakeUint64(n))
	}
	return newSummary(stats.Summarize(samples), total, starlark.MakeUint64)
}

func summarizeFloats(samples []float64) *summary {
	total := 0.0
	for _, f := range samples {
		total += f
	}
	return newSummary(stats.Summarize(samples), starlark.Float(total), func(f float64) starlark.Float { return starlark.Float(f) })
}

func newSummary[T stats.Number, V starlark.Value](s stats.Summary[T], total V, box func(T) V) *summary {
	if s.N == 0 {
		none := starlark.None
		return &summary{total: total, min: none, max: none, mean: none, p50: none, p90: none, p99: none}
	}
	sum, _ := starlark.AsFloat(total)
	result := &summary{
		n: s.N, total: total, mean: starlark.Float(sum / float64(s.N)),
		min: box(s.Min), p50: box(s.Middle[0]), p90: box(s.P90), p99: box(s.P99), max: box(s.Max),
	}
	if s.N%2 == 0 {
		result.p50 = starlark.Float(s.Median())
	}
	return result
}

func statsClass() *Class[*summary] {
	type S = *summary
	return declare("Stats", func() Class[S] {
		return Class[S]{
			Doc: "A summary of numbers. With none, all but `.n` and `.total` are `None`.",
			Attrs: []Attr[S]{
				{Name: "n", Doc: "how many", Get: func(s S) starlark.Value { return starlark.MakeInt(s.n) }},
				{Name: "min", Doc: "the least", Get: func(s S) starlark.Value { return s.min }},
				{Name: "p50", Doc: "the median", Get: func(s S) starlark.Value { return s.p50 }},
				{Name: "p90", Doc: "the 90th percentile", Get: func(s S) starlark.Value { return s.p90 }},
				{Name: "p99", Doc: "the 99th percentile", Get: func(s S) starlark.Value { return s.p99 }},
				{Name: "max", Doc: "the greatest", Get: func(s S) starlark.Value { return s.max }},
				{Name: "mean", Doc: "the mean", Get: func(s S) starlark.Value { return s.mean }},
				{Name: "total", Doc: "the sum", Get: func(s S) starlark.Value { return s.total }},
			},
			String:  (*summary).String,
			Show:    func(s S, page *Page) { page.Table(statsColumns(), 1, func(int) []string { return s.row() }) },
			Columns: statsColumns(),
			Row:     (*summary).row,
			Key:     func(s S) any { return fmt.Sprint(s.n, s.figures()) },
		}
	})
}

func statsColumns() []string {
	return []string{"n", "min", "p50", "p90", "p99", "max", "mean", "total"}
}

func (s *summary) figures() []starlark.Value {
	return []starlark.Value{s.min, s.p50, s.p90, s.p99, s.max, s.mean, s.total}
}

func (s *summary) row() []string {
	cells := []string{render.Count(s.n)}
	for _, figure := range s.figures() {
		cells = append(cells, s.spell(figure))
	}
	return cells
}

func (s *summary) spell(figure starlark.Value) string {
	f, known := starlark.AsFloat(figure)
	_, isInt := figure.(starlark.Int)
	switch {
	case !known:
		return "-"
	case s.ofDurations:
		return render.Duration(f)
	case isInt:
		return figure.String()
	case math.Abs(f) >= 1e5 && math.Abs(f) < 1e15:
		return fmt.Sprintf("%.0f", f)
	}
	return fmt.Sprintf("%.6g", f)
}

func (s *summary) String() string {
	if s.n == 0 {
		return "stats(n=0)"
	}
	cells := s.row()
	for i, name := range statsColumns() {
		cells[i] = name + "=" + cells[i]
	}
	return "stats(" + strings.Join(cells, ", ") + ")"
}
