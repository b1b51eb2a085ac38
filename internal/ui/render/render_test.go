package render

import (
	"math"
	"slices"
	"testing"

	"probesh/internal/ui/console"
)

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(12), "12 ns"},
		{Duration(12.5), "12.5 ns"},
		{Duration(9996), "10.0 µs"},
		{Duration(-2.5e6), "-2.50 ms"},
		{Duration(7200e9), "7200 s"},
		{Bytes(1536), "1.50 KiB"},
		{Count(int64(math.MinInt64)), "-9,223,372,036,854,775,808"},
		{Plural(1, "probe"), "1 probe"},
		{Plural(1200, "process"), "1,200 processes"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTableCutsOnlyTextToFit(t *testing.T) {
	table := Table{MaxWidth: 32, Header: []string{"name", "time"}, Rows: [][]string{
		{"WebCore::Page::updateRendering()", "1,234 ms"},
		{"/usr/lib/x86_64-linux-gnu/libc.so.6"},
		{"f", "-"},
	}}
	want := "name                        time\n" +
		"WebCore::Page::update…  1,234 ms\n" +
		"…4-linux-gnu/libc.so.6\n" +
		"f                              -\n"
	if got := table.Render(console.Palette{}); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHistogramEdges(t *testing.T) {
	for _, c := range []struct {
		values []float64
		scale  Scale
		want   []float64
	}{
		{[]float64{7}, AutoScale, []float64{7, 8}},
		{[]float64{0}, Logarithmic, []float64{0, 1}},
		{[]float64{0, 2, 5}, Logarithmic, []float64{0, 2, 3, 5, 7}},
		{[]float64{-1, 1}, Logarithmic, []float64{-1, 0, 1, 2}},
		{[]float64{0.3, 0.3}, Linear, []float64{0.3, 0.35}},
		{[]float64{1, 1e4}, AutoScale, []float64{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000}},
	} {
		if h, err := NewHistogram(slices.Values(c.values), c.scale); err != nil || !slices.Equal(h.Edges, c.want) {
			t.Errorf("%v: got %v, %v; want %v", c.values, h.Edges, err, c.want)
		}
	}
}

// FuzzHistogram checks that each value is counted once, between the right edges.
func FuzzHistogram(f *testing.F) {
	f.Add(1.0, 1000.0, 1e9, uint8(0))
	f.Add(-1e300, 5e-324, 1e300, uint8(1))
	f.Add(1e18, 1e18+128, 1e18, uint8(1))
	f.Add(0.0, 5e-324, 0.1, uint8(2))
	f.Fuzz(func(t *testing.T, a, b, c float64, scale uint8) {
		values := []float64{a, b, c}
		h, err := NewHistogram(slices.Values(values), Scale(scale%3))
		if err != nil {
			return
		}
		total := 0
		for i, count := range h.Counts {
			outside := func(v float64) bool { return v < h.Edges[i] || v >= h.Edges[i+1] }
			if want := len(slices.DeleteFunc(slices.Clone(values), outside)); count != want {
				t.Errorf("%v: bucket %d of %v holds %d, not %d", values, i, h.Edges, count, want)
			}
			total += count
		}
		if total != len(values) {
			t.Errorf("%v: %d were counted", values, total)
		}
	})
}

func BenchmarkHistogramOfAMillion(b *testing.B) {
	values := make([]float64, 1e6)
	for i := range values {
		values[i] = float64(i*7919%1000003 + 500)
	}
	for b.Loop() {
		if _, err := NewHistogram(slices.Values(values), Logarithmic); err != nil {
			b.Fatal(err)
		}
	}
}
