package page

import (
	"cmp"
	"math"
	"slices"

	"probesh/internal/trace"
	"probesh/internal/trace/stats"
	"probesh/internal/ui/render"
)

// duration is a number of nanoseconds that prints as it does in the terminal.
type duration float64

func (d duration) String() string { return render.Duration(float64(d)) }

// Exact is the number by which a table sorts it.
func (d duration) Exact() float64 { return float64(d) }

// function is a probe's row in the table, and its charts.
type function struct {
	Name  name `json:"name"`
	Calls int  `json:"-"`
	// Timed counts the calls that have a span. The figures below describe those.
	Timed                     int      `json:"timed"`
	P50, P90, P99, Max, Total duration `json:"-"`
	// Share is its Total over the largest of any function.
	Share float64 `json:"-"`
	// Median and Tail are P50 and P99, for the script.
	Median    float64     `json:"p50"`
	Tail      float64     `json:"p99"`
	Histogram []bucket    `json:"histogram"`
	OverTime  *latencyMap `json:"overTime"`

	probe   *trace.Probe
	spans   trace.Spans
	verdict trace.Verdict
	fastest float64
}

// bucket is a row of a histogram.
type bucket struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Count int    `json:"count"`
	// joins is how many of the Histogram's buckets it stands for.
	joins int
}

// listFunctions describes each probe, in the order of `report`: most calls first.
func listFunctions(t *trace.Trace) []*function {
	var functions []*function
	var names []*name
	var largest duration
	for _, probeName := range t.Names() {
		f := describe(t, probeName)
		functions, names, largest = append(functions, f), append(names, &f.Name), max(largest, f.Total)
	}
	keepApart(names)
	for _, f := range functions {
		f.Share = shareOf(float64(f.Total), float64(largest))
	}
	slices.SortStableFunc(functions, func(a, b *function) int { return cmp.Compare(b.Calls, a.Calls) })
	return functions
}

// withoutManySilent spares the table the thousands of zeros that a glob can give. The verdicts still name them.
func withoutManySilent(functions []*function) []*function {
	const few = 50
	isSilent := func(f *function) bool { return f.verdict.Code != trace.Fired && f.Timed == 0 }
	fired := slices.DeleteFunc(slices.Clone(functions), isSilent)
	if len(functions)-len(fired) <= few {
		return functions
	}
	return fired
}

func describe(t *trace.Trace, probeName string) *function {
	probe, _ := t.Probe(probeName)
	spans := t.Spans(trace.Named(probeName))
	f := &function{
		Name: newName(probeName), Calls: t.Count(trace.Named(probeName)), Timed: spans.Len(),
		probe: probe, spans: spans, verdict: t.Verdict(probeName),
	}
	if f.Timed == 0 {
		return f
	}
	durations := spans.Durations()
	s := stats.OfInts(durations)
	f.fastest, f.Median, f.Tail = s.Min.Float, s.P50.Float, s.P99.Float
	f.P50, f.P90, f.P99 = duration(s.P50.Float), duration(s.P90.Float), duration(s.P99.Float)
	f.Max, f.Total = duration(s.Max.Float), duration(spans.Total())
	f.Histogram = bucketsOf(histogramOf(durations), render.RoundDuration)
	return f
}

// histogramOf has the buckets that hist() prints for durations.
func histogramOf(durations []int64) render.Histogram {
	// It fails only for values far beyond an int64.
	h, _ := render.NewHistogram(func(yield func(float64) bool) {
		for _, d := range durations {
			if !yield(float64(d)) {
				return
			}
		}
	}, render.Logarithmic)
	return h
}

// bucketsOf spells a histogram's rows, and makes one row of each run of empty ones.
func bucketsOf(h render.Histogram, label func(float64) string) []bucket {
	var buckets []bucket
	for i, count := range h.Counts {
		to := label(h.Edges[i+1])
		if i > 0 && count == 0 && h.Counts[i-1] == 0 {
			buckets[len(buckets)-1].To = to
			buckets[len(buckets)-1].joins++
		} else {
			buckets = append(buckets, bucket{label(h.Edges[i]), to, count, 1})
		}
	}
	return buckets
}

// latencyMap counts every call of a function in a grid. A column is a slice of the
// window, in which the calls began. A row is a band of durations, from Low at the
// bottom to High at the top, on a logarithmic scale.
type latencyMap struct {
	Columns int     `json:"columns"`
	Rows    int     `json:"rows"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	// Cells holds the counts by row*Columns + column, and leaves out the zeros.
	Cells map[int]int `json:"cells"`
}

// plotOverTime gives each timed function its latencyMap.
func plotOverTime(calls *callList) {
	const rows, mostColumns, mostCells = 32, 80, 200_000
	filled := 0 // how many cells could have calls, with mostColumns
	for _, f := range calls.functions {
		filled += min(f.Timed, rows*mostColumns/4)
	}
	columns := min(max(mostColumns*mostCells/max(filled, 1), 8), mostColumns)
	for _, f := range calls.functions {
		if f.Timed > 0 {
			const margin = 1.2
			low, high := max(f.fastest, 1)/margin, max(float64(f.Max), 1)*margin
			f.OverTime = &latencyMap{Columns: columns, Rows: rows, Low: low, High: high, Cells: map[int]int{}}
		}
	}
	for _, c := range calls.all {
		if c.isTimed() {
			calls.functions[c.function].OverTime.add(shareOf(c.start, calls.trace.Duration()), c.duration)
		}
	}
}

// add counts a call that began when some share of the window had passed.
func (m *latencyMap) add(when float64, duration int64) {
	height := math.Log(max(float64(duration), m.Low)/m.Low) / math.Log(m.High/m.Low)
	column := min(max(int(when*float64(m.Columns)), 0), m.Columns-1)
	m.Cells[int(height*float64(m.Rows))*m.Columns+column]++
}
