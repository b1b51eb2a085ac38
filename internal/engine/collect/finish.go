package collect

import (
	"fmt"
	"math"

	"probesh/internal/probe"
	"probesh/internal/trace"
)

// Doubt is a value of no known type that looks like a negative number of 32 bits.
type Doubt struct {
	Probe, Label string
	Value        int64
}

// finish works out the values that were asked for from those that were recorded, in
// place, and drops the helpers. See probe.Finish.
func (in *Intake) finish(p *probeState, role probe.Role, values []trace.Value) []trace.Value {
	steps, shown := p.finish.Args, len(p.info.Labels)
	if role == probe.Return {
		steps, shown = p.finish.Returns, 1+len(p.info.RetLabels)
	}
	if len(steps) == 0 || len(values) < shown { // a return at a jump has no values
		return values
	}
	for _, step := range steps {
		value := &values[step.At]
		switch helpers := values[step.Helpers:]; {
		case step.Op == probe.Choose:
			*value = choose(helpers[0], *value, helpers[1])
		case value.Kind() == trace.None:
		case step.Op == probe.CountElements:
			*value = elementsBetween(helpers[0], *value, helpers[1].Int())
		case step.Op == probe.CheckBound && !isWithin(helpers[0], helpers[1]):
			*value = trace.Value{}
		case step.Op == probe.NameType:
			*value = typeName(p.finish.TypeNames, uint32(value.Uint()))
		case step.Op == probe.DoubtSign && !p.doubted:
			in.doubtSign(p, role, step.At, *value)
		}
	}
	return values[:shown]
}

func choose(keeps, value, other trace.Value) trace.Value {
	switch {
	case keeps.Kind() == trace.None:
		return keeps
	case keeps.Uint() != 0:
		return value
	case other.Kind() == trace.Uint: // a length, which the value would have had with a sign
		return trace.IntValue(other.Int())
	}
	return other
}

// elementsBetween gives None for two addresses that cannot be those of one list.
func elementsBetween(start, end trace.Value, size int64) trace.Value {
	bytes := end.Int() - start.Int()
	if start.Kind() == trace.None || bytes < 0 || size <= 0 || bytes%size != 0 {
		return trace.Value{}
	}
	return trace.IntValue(bytes / size)
}

func isWithin(index, length trace.Value) bool {
	return index.Kind() != trace.None && length.Kind() != trace.None && 0 <= index.Int() && index.Int() < length.Int()
}

// typeName has no name for a type that a program makes as it runs, or loads with a plugin.
func typeName(names map[uint32]string, hash uint32) trace.Value {
	if name, ok := names[hash]; ok {
		return trace.StringValue(name)
	}
	return trace.StringValue(fmt.Sprintf("(unknown type %#x)", hash))
}

func (in *Intake) doubtSign(p *probeState, role probe.Role, at int, value trace.Value) {
	if value.Kind() != trace.Int || value.Int() <= math.MaxInt32 || value.Int() > math.MaxUint32 {
		return
	}
	labels := p.info.Labels
	if role == probe.Return {
		labels = append([]string{probe.RetvalLabel}, p.info.RetLabels...)
	}
	p.doubted = true
	in.doubts = append(in.doubts, Doubt{Probe: p.info.Name, Label: labels[at], Value: value.Int()})
}
