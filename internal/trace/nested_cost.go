package trace

import "slices"

// NestedCost returns what the probes that are hit within a typical one of the spans add to it.
func (s Spans) NestedCost() int64 {
	const enough = 100
	var costs []int64
	for i := 0; i < s.Len(); i += max(1, s.Len()/enough) {
		var cost int64
		within := new(s.At(i)).Events(All())
		for j := range within.Len() {
			if event := within.At(j); event.Kind != Return {
				cost += event.Probe.Costs().PerCall
			}
		}
		costs = append(costs, cost)
	}
	if len(costs) == 0 {
		return 0
	}
	slices.Sort(costs)
	return costs[len(costs)/2]
}
