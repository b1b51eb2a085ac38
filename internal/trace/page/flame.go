package page

import (
	"cmp"
	"maps"
	"slices"

	"probesh/internal/trace/answer"
)

// flame is the boxes of a flame graph. script/data.js describes its fields.
type flame struct {
	Measures   []answer.Measure `json:"measures"`
	Names      []name           `json:"names"`
	Boxes      []box            `json:"boxes"`
	IsBottomUp bool             `json:"isBottomUp"`
	IsAgainst  bool             `json:"isAgainst"`
	Title      string           `json:"-"`
	// Dropped counts the boxes that were too thin to keep.
	Dropped int `json:"-"`
}

// box is a function, reached by one path. Its weights include those of its callees.
type box struct {
	Name    int     `json:"name"`
	Parent  int     `json:"parent"`
	Weights []int64 `json:"weights"`
	// Own weighs the stacks that end here, if any do.
	Own []int64 `json:"own,omitempty"`
}

// branch is a box while the graph is put together.
type branch struct {
	weights, own []int64
	callees      map[string]*branch
	// share is the most that it has of the whole, by any measure.
	share float64
}

const mostBoxes = 30_000

// deepestBottomUp bounds the callers in a bottom-up graph, where stacks share few boxes.
const deepestBottomUp = 16

// flamesOf returns the graphs of the Flames among some parts, less the empty ones.
func flamesOf(parts []answer.Part) (flames []*flame) {
	for _, part := range parts {
		if stacks, isFlame := part.(answer.Flame); isFlame {
			flames = append(flames, newFlame(stacks))
		}
	}
	return slices.DeleteFunc(flames, func(f *flame) bool { return f == nil })
}

// newFlame merges stacks from their outer ends. It returns nil if there are none.
func newFlame(stacks answer.Flame) *flame {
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

	f := &flame{Measures: stacks.Measures, IsBottomUp: stacks.IsBottomUp, IsAgainst: stacks.IsAgainst}
	f.Title = stacks.Title
	numbers := map[string]int{}
	var add func(function string, b *branch, parent int)
	add = func(function string, b *branch, parent int) {
		place := len(f.Boxes)
		number := numberOf(numbers, &f.Names, function, func() name { return newName(function) })
		f.Boxes = append(f.Boxes, box{number, parent, b.weights, b.own})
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
func mergeStacks(stacks answer.Flame) []*branch {
	var branches []*branch
	sprout := func() *branch {
		b := &branch{weights: make([]int64, len(stacks.Measures)), callees: map[string]*branch{}}
		branches = append(branches, b)
		return b
	}
	root := sprout()
	for functions, weights := range stacks.All {
		if stacks.IsBottomUp {
			functions = slices.Clone(functions[:min(len(functions), deepestBottomUp)])
			slices.Reverse(functions)
		}
		at := root
		addTo(at.weights, weights)
		for _, function := range slices.Backward(functions) {
			if at.callees[function] == nil {
				at.callees[function] = sprout()
			}
			at = at.callees[function]
			addTo(at.weights, weights)
		}
		if at.own == nil {
			at.own = make([]int64, len(at.weights))
		}
		addTo(at.own, weights)
	}
	return branches
}

func addTo(sums, weights []int64) {
	for measure := range sums {
		sums[measure] += weights[measure]
	}
}
