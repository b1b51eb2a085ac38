package ftrace

import (
	"cmp"
	"strings"

	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/probe"
	"probesh/internal/trace"
)

// answer is the outcome of a test, which on a string that was cut may be open.
type answer int8

const (
	no answer = iota - 1
	maybe
	yes
)

func answerOf(b bool) answer {
	if b {
		return yes
	}
	return no
}

// candidate is a decoded record that a filter on strings has yet to pass.
type candidate struct {
	*collect.Hit
	tid int32
	// cut says which of its values are strings that were cut.
	cut []bool
}

// meets tests a condition as the kernel would have.
func (c *candidate) meets(condition *probe.Condition) answer {
	switch condition.Op {
	case probe.Not:
		return -c.meets(condition.Of[0])
	case probe.And, probe.Or:
		result := c.meets(condition.Of[0])
		for _, part := range condition.Of[1:] {
			if condition.Op == probe.And {
				result = min(result, c.meets(part))
			} else {
				result = max(result, c.meets(part))
			}
		}
		return result
	}
	value, cut := c.subject(condition.Subject)
	if condition.Against.Kind == probe.TextLiteral {
		return testText(condition, value, cut)
	}
	return answerOf(testNumber(condition, value))
}

func (c *candidate) subject(subject probe.Subject) (value trace.Value, cut bool) {
	if subject.Source != probe.Field { // a result is the first value of its record
		if subject.Index >= len(c.Values) {
			return trace.Value{}, false
		}
		return c.Values[subject.Index], c.cut[subject.Index]
	}
	switch schema.CommonField(subject.Name) {
	case schema.CommonTID:
		return trace.IntValue(int64(c.tid)), false
	case schema.CommonCPU:
		return trace.IntValue(int64(c.CPU)), false
	}
	return trace.StringValue(c.Thread.Comm), false
}

func testText(condition *probe.Condition, value trace.Value, cut bool) answer {
	text, wanted := value.String(), condition.Against.Text
	if cut {
		text = strings.TrimSuffix(text, cutMark)
	}
	negated := condition.Op == probe.Unequal
	if condition.Op == probe.Matches {
		wanted, negated = strings.CutPrefix(wanted, "!")
	}
	var result answer
	switch {
	case value.Kind() == trace.None:
		result = no
	case condition.Op == probe.Matches:
		result = matchGlob(wanted, text, cut)
	case cut && len(wanted) > len(text) && strings.HasPrefix(wanted, text):
		result = maybe
	default:
		result = answerOf(!cut && text == wanted)
	}
	if negated {
		return -result
	}
	return result
}

func testNumber(condition *probe.Condition, value trace.Value) bool {
	wanted := condition.Against.Number
	order := cmp.Compare(value.Uint(), wanted)
	if value.Kind() == trace.Int {
		order = cmp.Compare(value.Int(), int64(wanted))
	}
	switch condition.Op {
	case probe.Equal:
		return order == 0
	case probe.Unequal:
		return order != 0
	case probe.Less:
		return order < 0
	case probe.LessOrEqual:
		return order <= 0
	case probe.Greater:
		return order > 0
	case probe.GreaterOrEqual:
		return order >= 0
	}
	return value.Uint()&wanted != 0
}
