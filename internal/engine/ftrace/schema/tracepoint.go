package schema

import (
	"fmt"
	"strings"

	"probesh/internal/base/suggest"
	"probesh/internal/engine/calls"
	"probesh/internal/kernel/tracefs"
	"probesh/internal/probe"
)

// TracepointFields lists a tracepoint's own fields: those that every record
// has are left out.
func TracepointFields(format tracefs.Format) []string {
	var names []string
	for _, field := range format.Fields {
		if !strings.HasPrefix(field.Name, "common_") {
			names = append(names, field.Name)
		}
	}
	return names
}

// TracepointSlot reads the named fields from a tracepoint's records.
func TracepointSlot(key calls.Key, format tracefs.Format, names []string) (Slot, error) {
	slot := Slot{Probe: key, Rule: calls.Rule{Role: probe.Hit}}
	for _, name := range names {
		field, ok := format.Field(name)
		if !ok {
			known := TracepointFields(format)
			return Slot{}, fmt.Errorf("it has no field %q, only %s%s",
				name, strings.Join(known, ", "), suggest.Hint(name, known))
		}
		slot.Values = append(slot.Values, Value{Field: name, Type: probe.Type{Kind: kindOf(field)}})
	}
	return slot, nil
}

// kindOf gives the kind of a field, or of its elements.
func kindOf(field tracefs.Field) probe.Kind {
	switch {
	case field.Storage != tracefs.Scalar && strings.TrimPrefix(field.Type, "const ") == "char":
		return probe.String
	case field.Type == "bool":
		return probe.Bool
	case strings.Contains(field.Type, "*"):
		return probe.Pointer
	case field.Signed:
		return probe.Signed
	}
	return probe.Unsigned
}
