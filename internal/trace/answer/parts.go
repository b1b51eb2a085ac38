package answer

import (
	"iter"
	"strings"

	"probesh/internal/trace"
	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

// Paragraph is a line of prose.
type Paragraph string

// Text implements Part.
func (p Paragraph) Text(*console.Stream) string { return console.Escape(string(p)) + "\n" }

// Histogram is counted values, with the way to spell the edges of their buckets.
type Histogram struct {
	Title string
	render.Histogram
	Label func(edge float64) string
}

// Text implements Part.
func (h Histogram) Text(out *console.Stream) string {
	if len(h.Counts) == 0 {
		return titleLine(h.Title) + "  no values\n"
	}
	return titleLine(h.Title) + h.Render(h.Label, out.Width(), out.Palette)
}

// Stacks is a list of call stacks, or the first of a longer one.
type Stacks struct {
	Shown []Stack
	Omitted
}

// Stack is the frames of a stack, innermost first, under a heading that has its figures.
type Stack struct {
	Heading string
	Lines   []string
}

// Text implements Part.
func (s Stacks) Text(*console.Stream) string {
	var blocks []string
	for _, stack := range s.Shown {
		block := titleLine(stack.Heading)
		for _, line := range stack.Lines {
			block += "    " + console.Escape(line) + "\n"
		}
		blocks = append(blocks, block)
	}
	if s.Omitted > 0 {
		blocks = append(blocks, titleLine(s.More()))
	}
	return strings.Join(blocks, "\n")
}

// Omitted counts the items that were cut from the end of a list.
type Omitted int

// More tells the reader of them, if there are any.
func (o Omitted) More() string {
	if o == 0 {
		return ""
	}
	return "… and " + render.Count(o) + " more; --top N shows them"
}

// Flame is what a flame graph is drawn from. An answer's Flames are views of one section.
type Flame struct {
	// Title names it among the other views.
	Title string
	// IsBottomUp puts the innermost functions at the top, above their callers.
	IsBottomUp bool
	// IsAgainst says that the second measure is what to expect of the first.
	IsAgainst bool
	// Measures are the ways to weigh a stack, such as by its calls or by their time.
	Measures []Measure
	// All yields each stack's functions, innermost first, and its weight by each measure.
	All iter.Seq2[[]string, []int64]
}

// Text implements Part.
func (Flame) Text(*console.Stream) string { return "" }

// Measure is a way to weigh stacks.
type Measure struct {
	Name string `json:"name"`
	Unit Unit   `json:"unit"`
}

// Unit says how a weight is spelled.
type Unit string

// The units.
const (
	Count       Unit = "count"
	Nanoseconds Unit = "ns"
	Bytes       Unit = "bytes"
)

// Comparison sets the durations of some functions in two series of runs side by side.
type Comparison struct {
	Functions []string
	A, B      Side
}

// Side is one of the two things that were compared.
type Side struct {
	// Title is its command, or the path of its recordings.
	Title string
	Runs  []*trace.Trace
}

// Text implements Part.
func (Comparison) Text(*console.Stream) string { return "" }
