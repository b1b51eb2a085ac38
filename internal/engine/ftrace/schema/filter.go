package schema

import (
	"errors"
	"slices"

	"probesh/internal/probe"
)

// filter is the user's condition, as it is applied to the records of a probe: either to
// entries or to returns.
type filter struct {
	onEntries, onReturns bool
	// inKernel is on the fields of an event.
	inKernel *probe.Condition
	// inDecoder is the condition as it was given. It is set if the kernel cannot test it,
	// because it is on a string, which the kernel holds only as words, or on a number that it
	// would take for 0 when it cannot read it.
	inDecoder *probe.Condition
}

// passAll stands in for a filter that the decoder applies, so that the keeper still
// watches whether the event is reached.
var passAll = &probe.Condition{Op: probe.GreaterOrEqual, Subject: probe.Subject{Name: "common_pid"}}

func placeFilter(given probe.Filter, plan *probe.Plan) (filter, error) {
	f := filter{onEntries: given.OnEntries(), onReturns: given.OnReturns()}
	comparisons := slices.Collect(given.Root.Comparisons())
	isOnCopy := func(c *probe.Condition) bool { return slices.ContainsFunc(plan.FetchesOf(c.Subject), isCopied) }
	mistakesNone := func(c *probe.Condition) bool {
		mayBeNone := func(f probe.Fetch) bool { return f.MayFault }
		return slices.ContainsFunc(plan.FetchesOf(c.Subject), mayBeNone) && !takesZeroForNone(c) && !given.NeedsFtrace()
	}
	if !slices.ContainsFunc(comparisons, isOnCopy) && !slices.ContainsFunc(comparisons, mistakesNone) {
		fields := make([]string, len(plan.Labels))
		for i, label := range plan.Labels {
			fields[i] = fieldName(label, i)
		}
		f.inKernel = given.Root.OnFields(fields)
		return f, nil
	}
	if given.NeedsFtrace() {
		return f, errors.New("a filter cannot test both a string and what only ftrace's records have")
	}
	f.inKernel, f.inDecoder = passAll, given.Root
	return f, nil
}

// takesZeroForNone reports whether a comparison is sure to come out for 0 as it does for
// a number that cannot be read, which equals none and is neither above nor below any.
func takesZeroForNone(c *probe.Condition) bool {
	isPositive := c.Against.Kind == probe.NumberLiteral && c.Against.Number > 0
	switch c.Op {
	case probe.Equal, probe.Unequal:
		return c.Against.Number != 0
	case probe.Greater:
		return c.Against.Kind == probe.NumberLiteral
	case probe.GreaterOrEqual:
		return isPositive
	default:
		return c.Op == probe.SharesBits
	}
}
