package page

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"probesh/internal/ui/render"
)

// Stacks is what a flame graph is drawn from.
type Stacks struct {
	// Subject, if it is given, says what the stacks hold. Their sum then stands under it at the top of the page.
	Subject string
	// Measures are the ways to weigh a stack, such as by its calls or by their time.
	Measures []Measure
	// All yields each stack's functions, innermost first, and its weight by each measure.
	All iter.Seq2[[]string, []int64]
}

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

// spell writes a weight as the terminal does.
func (m Measure) spell(weight int64) string {
	switch m.Unit {
	case Bytes:
		return render.Bytes(weight)
	case Nanoseconds:
		return duration(weight).String()
	default:
		return render.Plural(weight, strings.TrimSuffix(m.Name, "s"))
	}
}

// totalsOf sums stacks that have a Subject. A sum of nothing is an answer too.
func totalsOf(stacks *Stacks) []fact {
	if stacks == nil || stacks.Subject == "" {
		return nil
	}
	sums := branch{weights: make([]int64, len(stacks.Measures))}
	for _, weights := range stacks.All {
		sums.add(weights)
	}
	var spelled []string
	for i, measure := range stacks.Measures {
		spelled = append(spelled, measure.spell(sums.weights[i]))
	}
	return []fact{{stacks.Subject, strings.Join(spelled, " in ")}}
}

// flame is the boxes of a flame graph. script/data.js describes its fields.
type flame struct {
	Measures []Measure `json:"measures"`
	Names    []name    `json:"names"`
	Boxes    []box     `json:"boxes"`
	// Dropped counts the boxes that were too thin to keep.
	Dropped int `json:"-"`
}

// box is a function, reached by one path. Its weights include those of its callees.
type box struct {
	Name    int     `json:"name"`
	Parent  int     `json:"parent"`
	Weights []int64 `json:"weights"`
}

// branch is a box while the graph is put together.
type branch struct {
	weights []int64
	callees map[string]*branch
	// share is the most that it has of the whole, by any measure.
	share float64
}

const mostBoxes = 30_000

// newFlame merges stacks from their outer ends. It returns nil if there are none.
func newFlame(stacks *Stacks) *flame {
	if stacks == nil {
		return nil
	}
	branches := mergeStacks(stacks)
	root := branches[0]
	if len(branches) == 1 {
		return nil
	}
	shares := make([]float64, len(branches))
	for i, b := range branches {
		for measure, weight := range b.weights {
			b.share = max(b.share, shareOf(weight, root.weights[measure]))
		}
		shares[i] = b.share
	}
	tooThin := -1.0
	if len(shares) > mostBoxes {
		slices.Sort(shares)
		tooThin = shares[len(shares)-mostBoxes-1]
	}

	f := &flame{Measures: stacks.Measures}
	numbers := map[string]int{}
	var add func(function string, b *branch, parent int)
	add = func(function string, b *branch, parent int) {
		place := len(f.Boxes)
		number := numberOf(numbers, &f.Names, function, func() name { return newName(function) })
		f.Boxes = append(f.Boxes, box{number, parent, b.weights})
		for _, callee := range slices.SortedFunc(maps.Keys(b.callees), cmp.Compare) {
			if b.callees[callee].share > tooThin {
				add(callee, b.callees[callee], place)
			}
		}
	}
	add("all", root, -1)
	f.Dropped = len(branches) - len(f.Boxes)
	return f
}

// mergeStacks returns every branch, the root first.
func mergeStacks(stacks *Stacks) []*branch {
	var branches []*branch
	sprout := func() *branch {
		b := &branch{weights: make([]int64, len(stacks.Measures)), callees: map[string]*branch{}}
		branches = append(branches, b)
		return b
	}
	root := sprout()
	for functions, weights := range stacks.All {
		at := root
		at.add(weights)
		for _, function := range slices.Backward(functions) {
			if at.callees[function] == nil {
				at.callees[function] = sprout()
			}
			at = at.callees[function]
			at.add(weights)
		}
	}
	return branches
}

func (b *branch) add(weights []int64) {
	for measure := range b.weights {
		b.weights[measure] += weights[measure]
	}
}
