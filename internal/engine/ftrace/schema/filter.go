package schema

import (
	"slices"

	"probesh/internal/probe"
)

const retvalLabel = probe.RetvalLabel

// filter is the user's condition on the fields of an event. It applies either
// to entries or to returns, which are separate records.
type filter struct {
	entries, returns *probe.Condition
	onStrings        bool
}

func (f filter) onEntries() bool { return f.entries != nil }

func placeFilter(given probe.Filter, plan *probe.Plan) filter {
	fields := make([]string, len(plan.Labels))
	for i, label := range plan.Labels {
		fields[i] = fieldName(label, i)
	}
	f := filter{entries: given.Root.OnFields(fields)}
	if given.OnReturns() {
		f = filter{returns: f.entries}
	}
	for comparison := range given.Root.Comparisons() {
		f.onStrings = f.onStrings || slices.ContainsFunc(plan.FetchesOf(comparison.Subject), isOpenEnded)
	}
	return f
}
