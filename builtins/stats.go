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

// summary is the value of stats().
type summary struct {
	*stats.Summary
	ofDurations bool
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
		return statsClass().New(&summary{stats.OfInts(samples), true}), nil
	}
	var samples stats.Samples
	for v := range starlark.Elements(values) {
		if !addSample(&samples, v) {
			return nil, fmt.Errorf("%s: item %d is %s, not a number; give it numbers, such as a trace's .durations(name)",
				c.Name, samples.Len(), v)
		}
	}
	return statsClass().New(&summary{Summary: samples.Summary()}), nil
}

// addSample adds v, and reports whether it is a number.
func addSample(samples *stats.Samples, v starlark.Value) bool {
	if whole, isInt := v.(starlark.Int); isInt {
		if n, fits := whole.Int64(); fits {
			samples.AddInt(n)
			return true
		}
		if n, fits := whole.Uint64(); fits {
			samples.AddUint(n)
			return true
		}
	}
	f, ok := starlark.AsFloat(v)
	if !ok || math.IsNaN(f) {
		return false
	}
	samples.AddFloat(f)
	return true
}

func figureValue(f stats.Figure) starlark.Value {
	if f.Whole != nil {
		return starlark.MakeBigInt(f.Whole)
	}
	return starlark.Float(f.Float)
}

// orNone returns a figure that only means something if there are samples.
func (s *summary) orNone(f stats.Figure) starlark.Value {
	if s.N == 0 {
		return starlark.None
	}
	return figureValue(f)
}

func (s *summary) percentile(c *Call) (starlark.Value, error) {
	var percent starlark.Value
	if err := c.Unpack("percent", &percent); err != nil {
		return nil, err
	}
	p, isNumber := starlark.AsFloat(percent)
	if inRange := p >= 0 && p <= 100; !isNumber || !inRange {
		return nil, fmt.Errorf("%s: got %s, want a number from 0 to 100, as in .p(99.9)", c.Name, percent)
	}
	if s.N == 0 {
		return starlark.None, nil
	}
	return figureValue(s.Percentile(p)), nil
}

func statsClass() *Class[*summary] {
	type S = *summary
	return declare("Stats", func() Class[S] {
		return Class[S]{
			Doc: "A summary of numbers. With none, all but `.n` and `.total` are `None`.",
			Attrs: []Attr[S]{
				{Name: "n", Doc: "how many", Get: func(s S) starlark.Value { return starlark.MakeInt(s.N) }},
				{Name: "min", Doc: "the least", Get: func(s S) starlark.Value { return s.orNone(s.Min) }},
				{Name: "p50", Doc: "the median", Get: func(s S) starlark.Value { return s.orNone(s.P50) }},
				{Name: "p90", Doc: "the 90th percentile", Get: func(s S) starlark.Value { return s.orNone(s.P90) }},
				{Name: "p99", Doc: "the 99th percentile", Get: func(s S) starlark.Value { return s.orNone(s.P99) }},
				{Name: "max", Doc: "the greatest", Get: func(s S) starlark.Value { return s.orNone(s.Max) }},
				{Name: "mean", Doc: "the mean", Get: func(s S) starlark.Value { return s.orNone(s.Mean) }},
				{Name: "total", Doc: "the sum", Get: func(s S) starlark.Value { return figureValue(s.Total) }},
			},
			Methods: []Method[S]{{Name: "p", Fn: (*summary).percentile, Help: Help{
				Params: "percent", Doc: "Returns any percentile, from 0 to 100.",
				Example: `stats(trace.durations("malloc")).p(99.9)`,
			}}},
			String:  (*summary).String,
			Show:    func(s S, screen *Screen) { screen.Table(statsColumns(), 1, func(int) []string { return s.row() }) },
			Columns: statsColumns(),
			Row:     (*summary).row,
			Key:     func(s S) any { return fmt.Sprint(s.N, s.figures()) },
		}
	})
}

func statsColumns() []string {
	return []string{"n", "min", "p50", "p90", "p99", "max", "mean", "total"}
}

func (s *summary) figures() []starlark.Value {
	return []starlark.Value{
		s.orNone(s.Min), s.orNone(s.P50), s.orNone(s.P90), s.orNone(s.P99), s.orNone(s.Max),
		s.orNone(s.Mean), figureValue(s.Total),
	}
}

func (s *summary) row() []string {
	cells := []string{render.Count(s.N)}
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
	if s.N == 0 {
		return "stats(n=0)"
	}
	cells := s.row()
	for i, name := range statsColumns() {
		cells[i] = name + "=" + cells[i]
	}
	return "stats(" + strings.Join(cells, ", ") + ")"
}
