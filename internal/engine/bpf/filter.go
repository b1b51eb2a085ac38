package bpf

import (
	"slices"

	"probesh/internal/keeper/bpf/recipe"
	"probesh/internal/probe"
)

// canFilter reports false if a filter tests something that only ftrace's records have.
func canFilter(filter probe.Filter) bool {
	ofFtrace := []string{"common_type", "common_flags", "common_preempt_count", "__probe_ip", "__probe_func"}
	for c := range filter.Root.Comparisons() {
		isField := c.Subject.Source == probe.Field
		if isField && slices.Contains(ofFtrace, c.Subject.Name) || c.Against.Kind == probe.CPUsLiteral {
			return false
		}
	}
	return true
}

// onValues returns a copy of a condition in a recipe's terms. It adds the thread's name
// to the step's values, if that is tested.
func (s *step) onValues(c *probe.Condition) *probe.Condition {
	if c == nil {
		return nil
	}
	converted := &probe.Condition{Op: c.Op, Subject: c.Subject, Against: c.Against}
	for _, part := range c.Of {
		converted.Of = append(converted.Of, s.onValues(part))
	}
	switch subject := c.Subject; {
	case subject.Source == probe.Result:
		converted.Subject = probe.Subject{Source: probe.Argument}
	case subject.Source != probe.Field:
	case slices.Contains([]string{"CPU", "common_cpu"}, subject.Name):
		converted.Subject.Name = recipe.CPUField
	case slices.Contains([]string{"comm", "COMM", "common_comm"}, subject.Name):
		name := probe.Fetch{Value: &probe.Operand{Op: probe.OpThreadName}, Type: probe.Type{Kind: probe.String}}
		s.Values = append(s.Values[:s.values:s.values], name)
		converted.Subject = probe.Subject{Source: probe.Argument, Index: s.values}
	}
	return converted
}
