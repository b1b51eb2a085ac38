package plan

import (
	"cmp"
	"fmt"
	"slices"

	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
)

// buildPair plans spans from one place to the next hit of another. Their sites
// have no frames, so an end belongs to the thread's latest start that has had none.
func buildPair(pair *symbols.Symbol, options Options) (*probe.Plan, error) {
	if len(options.RetArgs) > 0 {
		return nil, fmt.Errorf("%s has no return to read values at; arm %s too, with args", pair.Name, pair.End.Name)
	}
	first := *pair
	first.End = nil
	options.Return, options.Retval, options.RetvalType = false, false, ""
	options.exact = true // spans nest by where their ends are
	plan, err := Build(&first, options)
	if err != nil {
		return nil, err
	}
	last, err := placeEnd(pair.End)
	if err != nil {
		return nil, err
	}
	for _, site := range slices.Concat(plan.Sites, last.Sites) {
		if !site.Role.Counts() {
			return nil, fmt.Errorf("one end of %s is a function that begins with a loop, whose passes would count; "+
				"give a source line or a marker", pair.Name)
		}
	}
	for i := range plan.Sites {
		plan.Sites[i].Role = probe.Entry
	}
	for _, site := range last.Sites {
		site.Role = probe.Return
		plan.Sites = append(plan.Sites, site)
	}
	plan.Returns, plan.Doubt = true, cmp.Or(plan.Doubt, last.Doubt)
	plan.Warnings = append(plan.Warnings, last.Warnings...)
	return plan, nil
}

// placeEnd returns the sites of a pair's end, which read no values.
func placeEnd(end *symbols.Symbol) (*probe.Plan, error) {
	starts := make([]start, len(end.Entries))
	for i, entry := range end.Entries {
		starts[i] = start{Entry: entry, Address: entry.Address}
	}
	plan := &probe.Plan{}
	if err := placeSites(plan, end, starts, Options{}); err != nil {
		return nil, err
	}
	noteRuns(plan.Sites, end.Binary)
	nameGoroutines(plan, end)
	doubtSemaphores(plan, end)
	return plan, nil
}
