package causes

import (
	"strings"

	"probesh/internal/trace"
)

// TypicalCauses returns where a typical call spends its time, on average, or nil if there are none to go by.
// Stalls are set against their own threads' others, so each thread weighs as much as it has slow ones.
// The causes have only a state, a reason, a time and the names of their functions.
func (e *Explanation) TypicalCauses() []Cause {
	slowIn := map[*group]int{}
	for _, call := range e.Slow {
		slowIn[call.group]++
	}
	means := map[key]float64{}
	for g, slow := range slowIn {
		for k, mean := range g.typical {
			if k.line == "" {
				means[k] += mean * float64(slow) / float64(len(e.Slow))
			}
		}
	}
	var list []Cause
	for k, mean := range means {
		c := Cause{State: k.state, Reason: k.reason, NS: int64(mean + 0.5), key: k}
		for function := range strings.FieldsFuncSeq(k.chain, func(r rune) bool { return r == 0 }) {
			c.Lines = append(c.Lines, trace.Line{Function: function})
		}
		list = append(list, c)
	}
	rank(list)
	return list
}
