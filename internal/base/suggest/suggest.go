// Package suggest finds the names that someone who mistyped one may have meant.
package suggest

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Nearest returns up to limit of the candidates that resemble name, best
// first. It keeps no more than that, so the candidates may be millions.
func Nearest(name string, candidates iter.Seq[string], limit int) []string {
	type match struct {
		name  string
		score int
	}
	scorer := NewScorer(name)
	var best []match
	for candidate := range candidates {
		score, ok := scorer.Score(candidate)
		if !ok {
			continue
		}
		m := match{candidate, score}
		i, seen := slices.BinarySearchFunc(best, m, func(a, b match) int {
			return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
		})
		if !seen && i < limit {
			best = slices.Insert(best, i, m)
			best = best[:min(len(best), limit)]
		}
	}
	var names []string
	for _, m := range best {
		names = append(names, m.name)
	}
	return names
}

// Hint returns "; did you mean X?" for the nearest of a few candidates, or
// nothing if none is near. It is made to end an error message.
func Hint(name string, candidates []string) string {
	nearest := Nearest(name, slices.Values(candidates), 1)
	if len(nearest) == 0 {
		return ""
	}
	return "; did you mean " + nearest[0] + "?"
}

// minFragment is the length below which being part of a name means little.
const minFragment = 3

// Scorer rates candidates against one name. It is not safe for concurrent use.
type Scorer struct {
	name     string
	maxEdits int
	rows     [3][]int
}

// NewScorer returns a Scorer for name.
func NewScorer(name string) *Scorer {
	s := &Scorer{name: strings.ToLower(name), maxEdits: min((len(name)+1)/3, 4)}
	for i := range s.rows {
		s.rows[i] = make([]int, len(s.name)+1)
	}
	return s
}

// Score reports whether candidate resembles the name, and how far off it is.
// Case is ignored. Slips of the fingers rank above names that contain it.
func (s *Scorer) Score(candidate string) (int, bool) {
	candidate = strings.ToLower(candidate)
	if edits := s.edits(candidate); edits <= s.maxEdits {
		return edits, true
	}
	if len(s.name) >= minFragment && strings.Contains(candidate, s.name) {
		return s.maxEdits + len(candidate) - len(s.name), true
	}
	return 0, false
}

// edits counts the insertions, deletions, replacements and swaps of neighbours
// that turn the name into b. It gives up once they exceed maxEdits.
func (s *Scorer) edits(b string) int {
	a, tooMany := s.name, s.maxEdits+1
	if max(len(a)-len(b), len(b)-len(a)) > s.maxEdits {
		return tooMany
	}
	older, old, row := s.rows[0], s.rows[1], s.rows[2]
	for i := range old {
		old[i] = i
	}
	for j := 1; j <= len(b); j++ {
		row[0] = j
		for i := 1; i <= len(a); i++ {
			replace := old[i-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[i] = min(replace, old[i]+1, row[i-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[i] = min(row[i], older[i-2]+1)
			}
		}
		if slices.Min(row) > s.maxEdits {
			return tooMany
		}
		older, old, row = old, row, older
	}
	return old[len(a)]
}
