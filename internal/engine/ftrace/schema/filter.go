package schema

import (
	"errors"
	"fmt"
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
	// because it is on a string, which the kernel holds only as words.
	inDecoder *probe.Condition
}

// passAll stands in for a filter that the decoder applies, so that the keeper still
// watches whether the event is reached.
var passAll = &probe.Condition{Op: probe.GreaterOrEqual, Subject: probe.Subject{Name: "common_pid"}}

func placeFilter(given probe.Filter, plan *probe.Plan) (filter, error) {
	f := filter{onEntries: given.OnEntries(), onReturns: given.OnReturns()}
	comparisons := slices.Collect(given.Root.Comparisons())
	isOnCopy := func(c *probe.Condition) bool { return slices.ContainsFunc(plan.FetchesOf(c.Subject), isCopied) }
	if !slices.ContainsFunc(comparisons, isOnCopy) {
		fields := make([]string, len(plan.Labels))
		for i, label := range plan.Labels {
			fields[i] = fieldName(label, i)
		}
		f.inKernel = given.Root.OnFields(fields)
		return f, nil
	}
	for _, comparison := range comparisons {
		if err := checkComparison(comparison, plan); err != nil {
			return f, &FilterError{err}
		}
	}
	f.inKernel, f.inDecoder = passAll, given.Root
	return f, nil
}

// FilterError says why the decoder cannot apply a filter.
type FilterError struct{ Cause error }

func (e *FilterError) Error() string { return e.Cause.Error() }

// Common is one of the fields that every event has.
type Common uint8

// The common fields that a filter may test.
const (
	NotCommon Common = iota
	CommonTID
	CommonCPU
	CommonComm
)

// CommonField returns the common field that has a name.
func CommonField(name string) Common {
	switch name {
	case "common_pid":
		return CommonTID
	case "cpu", "CPU", "common_cpu":
		return CommonCPU
	case "comm", "COMM", "common_comm":
		return CommonComm
	}
	return NotCommon
}

func checkComparison(c *probe.Condition, plan *probe.Plan) error {
	isText := func(fetch probe.Fetch) bool { return fetch.Type.Kind == probe.String }
	onText := slices.ContainsFunc(plan.FetchesOf(c.Subject), isText)
	if c.Subject.Source == probe.Field {
		if CommonField(c.Subject.Name) == NotCommon {
			return fmt.Errorf("%s: Field not found", c.Subject.Name)
		}
		onText = CommonField(c.Subject.Name) == CommonComm
	}
	isNumber := c.Against.Kind == probe.NumberLiteral || c.Against.Kind == probe.NegativeLiteral
	switch {
	case onText && (c.Against.Kind != probe.TextLiteral || c.Op > probe.Unequal && c.Op != probe.Matches):
		return errors.New("a string is compared with quoted text, by ==, != or ~")
	case !onText && (!isNumber || c.Op == probe.Matches):
		return errors.New("a number is compared with a number, and not by ~")
	}
	return nil
}
