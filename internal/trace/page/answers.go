package page

import (
	"slices"

	"probesh/internal/base/note"
	"probesh/internal/trace/answer"
	"probesh/internal/ui/console"
)

// part is an answer.Part as templates/answer.html shows it. One of its fields is set.
type part struct {
	Paragraph  string
	Table      *answer.Table
	Histogram  *histogram
	Stacks     *answer.Stacks
	Comparison *comparison
	Flames     []*flame
	Sources    []excerpt
	SlowCalls  []explainedCall
}

type histogram struct {
	Title   string
	Buckets []bucket
	Largest int
}

// Width is the length of a bucket's bar. The rare value must show.
func (h histogram) Width(b bucket) float64 {
	if b.Count == 0 {
		return 0
	}
	return max(shareOf(b.Count, h.Largest), 0.01)
}

// partsOf returns the parts that open the page. The flame graphs stand together, in the place of the first.
func partsOf(a *answer.Answer, flames []*flame) (parts []part) {
	var start, began int64
	if a.Trace != nil {
		start = a.Trace.Window().Start
		if epoch := a.Trace.Window().Origin.Epoch; epoch != 0 {
			began = epoch + start
		}
	}
	for _, each := range a.Parts {
		switch each := each.(type) {
		case answer.Paragraph:
			parts = append(parts, part{Paragraph: string(each)})
		case answer.Table:
			if len(each.Rows) > 0 {
				parts = append(parts, part{Table: &each})
			}
		case answer.Histogram:
			if len(each.Counts) > 0 {
				buckets := bucketsOf(each.Histogram, each.Label)
				parts = append(parts, part{Histogram: &histogram{each.Title, buckets, slices.Max(each.Counts)}})
			}
		case answer.Stacks:
			parts = append(parts, part{Stacks: &each})
		case answer.Comparison:
			parts = append(parts, part{Comparison: newComparison(each)})
		case answer.Flame:
			parts, flames = append(parts, part{Flames: flames}), nil
		case answer.Sources:
			parts = append(parts, part{Sources: excerptsOf(each, began)})
		case answer.SlowCalls:
			parts = append(parts, part{SlowCalls: explainCalls(each, start)})
		}
	}
	return parts
}

func isFlame(p answer.Part) bool {
	_, is := p.(answer.Flame)
	return is
}

// doubt is the notes that share a code. Only the first few are in sight.
type doubt struct {
	Code         note.Code
	Grave        bool
	First, Later []string
}

// doubtsOf groups notes by their codes, the grave ones first.
func doubtsOf(notes note.List) []*doubt {
	const inSight = 3
	var grave, others []*doubt
	byCode := map[note.Code]*doubt{}
	for _, n := range notes {
		d := byCode[n.Code]
		if d == nil {
			d = &doubt{Code: n.Code, Grave: n.IsGrave()}
			byCode[n.Code] = d
			if d.Grave {
				grave = append(grave, d)
			} else {
				others = append(others, d)
			}
		}
		if len(d.First) < inSight {
			d.First = append(d.First, console.EscapeLines(n.Text))
		} else {
			d.Later = append(d.Later, console.EscapeLines(n.Text))
		}
	}
	return append(grave, others...)
}
