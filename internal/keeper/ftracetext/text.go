// Package ftracetext writes the trees of a plan in the language of tracefs: the
// fetches of uprobe_events, and the filter of an event.
package ftracetext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"probesh/internal/binary/elffile"
	"probesh/internal/probe"
)

// The operands that ftrace has no words for.
var (
	ErrArithmetic = errors.New("ftrace adds only a constant, and only while it loads")
	ErrSaved      = errors.New("ftrace keeps nothing from a call's entry for its return")
)

// Operand writes a valid operand, without its type. It gives "" for nil.
func Operand(arch elffile.Arch, o *probe.Operand) (string, error) {
	if o == nil {
		return "", nil
	}
	switch o.Op {
	case probe.OpConstant:
		return fmt.Sprintf(`\%d`, o.Number), nil
	case probe.OpRegister:
		name, _ := o.Register.Name(arch)
		return name, nil
	case probe.OpThreadName:
		return "$comm", nil
	case probe.OpSaved:
		return "", ErrSaved
	case probe.OpLoad:
		return memory(arch, o.Of, o.Number)
	}
	return "", ErrArithmetic
}

func memory(arch elffile.Arch, base *probe.Operand, offset int64) (string, error) {
	switch {
	case base.Op == probe.OpConstant:
		return fmt.Sprintf("@%#x", uint64(base.Number+offset)), nil
	case base.Op == probe.OpImage:
		return fmt.Sprintf("@+%#x", base.Number+offset), nil
	case base.Op == probe.OpSum && base.Index == nil:
		return memory(arch, base.Of, base.Number+offset)
	}
	inner, err := Operand(arch, base)
	return fmt.Sprintf("%+d(%s)", offset, inner), err
}

// Type writes a valid type or, unless count is 0, an array of it.
func Type(t probe.Type, count int) string {
	bits := strconv.Itoa(t.Size * 8)
	switch {
	case count != 0:
		return fmt.Sprintf("%s[%d]", Type(t, 0), count)
	case t.Kind == probe.String:
		return "string"
	case t.Bits != 0:
		return fmt.Sprintf("b%d@%d/%s", t.Bits, t.Shift, bits)
	case t.Kind == probe.Signed:
		return "s" + bits
	case t.Kind == probe.Pointer, t.Kind == probe.Float:
		return "x" + bits
	}
	return "u" + bits
}

// CheckFilter says why a condition, which may be nil, cannot be given to the kernel.
func CheckFilter(c *probe.Condition) error {
	const page = 4096
	if c == nil {
		return nil
	}
	if err := c.Validate(); err != nil {
		return err
	}
	if len(Filter(c)) >= page {
		return probe.ErrFilterSize
	}
	return nil
}

// Filter writes a valid condition whose subjects are fields. It gives "" for nil.
func Filter(c *probe.Condition) string {
	switch {
	case c == nil:
		return ""
	case c.Op == probe.Not:
		return "!(" + Filter(c.Of[0]) + ")"
	case c.Op > probe.Not:
		return fmt.Sprintf("%s%s %s %s", c.Subject.Name, c.Subject.View, c.Op, literal(c))
	}
	parts := make([]string, len(c.Of))
	for i, part := range c.Of {
		parts[i] = Filter(part)
		if part.Op == probe.Or || part.Op == c.Op {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, " "+c.Op.String()+" ")
}

func literal(c *probe.Condition) string {
	text := c.Against.Text
	switch c.Against.Kind {
	case probe.NumberLiteral:
		return strconv.FormatUint(c.Against.Number, 10)
	case probe.NegativeLiteral:
		return strconv.FormatInt(int64(c.Against.Number), 10)
	case probe.FunctionLiteral:
		return text
	case probe.CPUsLiteral:
		return "CPUS{" + text + "}"
	}
	// The kernel sees no wildcard in a pattern that begins with a digit.
	if c.Op == probe.Matches && strings.IndexAny(text, "0123456789") == 0 {
		text = "[" + text[:1] + "]" + text[1:]
	}
	if strings.Contains(text, `"`) {
		return "'" + text + "'"
	}
	return `"` + text + `"`
}
