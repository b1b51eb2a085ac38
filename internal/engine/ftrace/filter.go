package ftrace

import (
	"cmp"
	"strings"

	"probesh/internal/engine/collect"
	"probesh/internal/probe"
	"probesh/internal/probe/glob"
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

// automata has the patterns of comparisons with text, compiled.
type automata map[*probe.Condition]glob.Automaton

// candidate is a decoded record that a filter on strings has yet to pass.
type candidate struct {
	*collect.Hit
	tid int32
	// cut says which of its values are strings that were cut.
	cut      []bool
	automata automata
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
		return c.testText(condition, value, cut)
	}
	if value.Kind() == trace.None {
		return answerOf(condition.Op == probe.Unequal)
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
	switch subject.Common() {
	case probe.CommonTID:
		return trace.IntValue(int64(c.tid)), false
	case probe.CommonCPU:
		return trace.IntValue(int64(c.CPU)), false
	}
	return trace.StringValue(c.Thread.Comm), false
}

func (c *candidate) testText(condition *probe.Condition, value trace.Value, cut bool) answer {
	if c.automata[condition] == nil {
		automaton, err := glob.Compile(condition.Pattern())
		if err != nil { // which only a session that an older probesh kept can have
			return maybe
		}
		c.automata[condition] = automaton
	}
	var text string
	if value.Kind() != trace.None {
		text = value.String()
	}
	if cut {
		text = strings.TrimSuffix(text, cutMark)
	}
	if matches, sure := c.automata[condition].Match(text, cut); sure {
		return answerOf(matches)
	}
	return maybe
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
