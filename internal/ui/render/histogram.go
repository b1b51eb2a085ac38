package render

import (
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/ui/console"
)

// Scale says how a histogram's buckets are spaced.
type Scale int

// With AutoScale, buckets are logarithmic if the values span orders of magnitude.
const (
	AutoScale Scale = iota
	Linear
	Logarithmic
)

const (
	// maxBuckets keeps a histogram on one screen, where its range allows.
	maxBuckets = 20
	// wideRange is the ratio of largest to smallest that calls for logarithms.
	wideRange = 100
	// largestValue leaves room for the edges around any value to be finite.
	largestValue = 1e300
)

// Histogram counts values in buckets whose edges are round numbers.
type Histogram struct {
	// Counts[i] is how many values v have Edges[i] <= v < Edges[i+1].
	Edges  []float64
	Counts []int
}

// NewHistogram counts the values. It goes over them twice and keeps none.
func NewHistogram(values iter.Seq[float64], scale Scale) (Histogram, error) {
	low, high, lowestPositive := math.Inf(1), math.Inf(-1), math.Inf(1)
	whole := true
	for v := range values {
		if !(math.Abs(v) <= largestValue) {
			return Histogram{}, errors.New("a value is infinite, too large or not a number; leave such values out")
		}
		low, high, whole = min(low, v), max(high, v), whole && v == math.Trunc(v)
		if v >= 1/largestValue {
			lowestPositive = min(lowestPositive, v)
		}
	}
	var h Histogram
	switch {
	case low > high:
		return h, nil
	case low >= 0 && lowestPositive <= high &&
		(scale == Logarithmic || scale == AutoScale && high/lowestPositive > wideRange):
		h.Edges = logarithmicEdges(lowestPositive, high, whole)
		if low < h.Edges[0] {
			h.Edges = slices.Insert(h.Edges, 0, 0)
		}
	default:
		h.Edges = linearEdges(low, high, whole)
	}
	h.Counts = make([]int, len(h.Edges)-1)
	for v := range values {
		h.Counts[h.bucket(v)]++
	}
	return h, nil
}

func (h Histogram) bucket(v float64) int {
	low, high := 0, len(h.Counts)
	for high-low > 1 {
		if middle := (low + high) / 2; v < h.Edges[middle] {
			high = middle
		} else {
			low = middle
		}
	}
	return low
}

// decimal returns the float nearest to n × 10^exponent, which multiplying may miss.
func decimal(n int64, exponent int) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatInt(n, 10)+"e"+strconv.Itoa(exponent), 64)
	return x
}

// logarithmicEdges takes the finest series of round numbers that is short enough.
func logarithmicEdges(low, high float64, whole bool) (edges []float64) {
	for _, series := range [][]int64{{10, 15, 20, 30, 50, 70}, {10, 20, 50}, {10}} {
		edges = nil
		for exponent := int(math.Floor(math.Log10(low))) - 2; len(edges) == 0 || edges[len(edges)-1] <= high; exponent++ {
			for _, n := range series {
				if edge := decimal(n, exponent); !whole || edge == math.Trunc(edge) {
					edges = append(edges, edge)
				}
			}
		}
		edges = trim(edges, low, high)
		if len(edges) <= maxBuckets+1 {
			break
		}
	}
	return edges
}

// linearEdges takes the smallest round step that needs few enough buckets.
func linearEdges(low, high float64, whole bool) []float64 {
	// A step must also be large enough to change a value of this size.
	least := max((high-low)/(maxBuckets-1), max(-low, high)/1e12, 1/largestValue)
	if whole {
		least = max(least, 1)
	} else if low == high {
		least = max(least, math.Abs(low)/10)
	}
	exponent := int(math.Floor(math.Log10(least)))
	steps := []int64{1, 2, 5, 10, 20}
	step := steps[slices.IndexFunc(steps, func(n int64) bool { return decimal(n, exponent) >= least })]
	var edges []float64
	for i := int64(math.Floor(low/decimal(step, exponent))) - 1; len(edges) == 0 || edges[len(edges)-1] <= high; i++ {
		edges = append(edges, decimal(i*step, exponent))
	}
	return trim(edges, low, high)
}

// trim drops the edges that the range from low to high does not need.
func trim(edges []float64, low, high float64) []float64 {
	for edges[1] <= low {
		edges = edges[1:]
	}
	for edges[len(edges)-2] > high {
		edges = edges[:len(edges)-1]
	}
	return edges
}

// Render draws a line for each bucket, with its edges spelled by label.
func (h Histogram) Render(label func(float64) string, width int, palette console.Palette) string {
	const widestBar, narrowestBar = 50, 10
	table, total := Table{Align: []Alignment{Right, Right, Right}}, 0
	for _, count := range h.Counts {
		total += count
	}
	labels, labelWidth := make([]string, len(h.Edges)), 0
	for i, edge := range h.Edges {
		labels[i] = label(edge)
		labelWidth = max(labelWidth, console.TextWidth(labels[i]))
	}
	for i, count := range h.Counts {
		table.Rows = append(table.Rows, []string{
			pad(labels[i], labelWidth, true) + " – " + pad(labels[i+1], labelWidth, true), Count(count), percent(count, total),
		})
	}
	var out strings.Builder
	i := 0
	for line := range strings.Lines(table.Render(console.Palette{})) {
		line = "  " + strings.TrimSuffix(line, "\n")
		room := max(min(width-console.TextWidth(line)-len(columnGap), widestBar), narrowestBar)
		if count := h.Counts[i]; count > 0 {
			line += columnGap + palette.Paint(console.Accent, bar(float64(count)/float64(slices.Max(h.Counts))*float64(room)))
		}
		out.WriteString(line + "\n")
		i++
	}
	return out.String()
}

func percent(count, total int) string {
	share := 100 * float64(count) / float64(total)
	switch {
	case count == 0:
		return ""
	case share < 0.05:
		return "<0.1%"
	}
	return strconv.FormatFloat(share, 'f', 1, 64) + "%"
}

// bar is so many columns long, to the nearest eighth, and never invisible: the
// rare slow call is what people look for.
func bar(columns float64) string {
	eighths := max(int(math.Round(columns*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// RoundDuration spells a bucket's edge in nanoseconds, without idle zeros: "1.5 ms".
func RoundDuration(ns float64) string {
	size, name := 1.0, "ns"
	for _, u := range durationUnits() {
		if math.Abs(ns) >= u.size {
			size, name = u.size, u.name
		}
	}
	return Number(ns/size) + " " + name
}

// Number spells a bucket's edge, with its thousands apart.
func Number(x float64) string {
	if x == math.Trunc(x) && math.Abs(x) < 1e18 {
		return Count(int64(x))
	}
	return strconv.FormatFloat(x, 'g', 13, 64)
}
