package probe

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"probesh/internal/probe/glob"
)

// Common is one of the fields that every event has.
type Common uint8

// The common fields that a filter may test.
const (
	NotCommon Common = iota
	CommonTID
	CommonCPU
	CommonComm
)

var commonFields = map[string]Common{
	"common_pid": CommonTID,
	"cpu":        CommonCPU, "CPU": CommonCPU, "common_cpu": CommonCPU,
	"comm": CommonComm, "COMM": CommonComm, "common_comm": CommonComm,
}

// Common says which of the common fields the subject is, if any.
func (s Subject) Common() Common { return commonFields[s.Name] }

// Typed is what a filter is applied to.
type Typed interface {
	// TypesOf returns each type that a subject has somewhere. It need not know the common fields.
	TypesOf(subject Subject) []Type
}

// TypesOf implements Typed.
func (p *Plan) TypesOf(subject Subject) (types []Type) {
	for _, fetch := range p.FetchesOf(subject) {
		types = append(types, fetch.Type)
	}
	return types
}

// NeedsFtrace says whether the filter tests what only ftrace knows.
func (f Filter) NeedsFtrace() bool {
	return slices.ContainsFunc(slices.Collect(f.Root.Comparisons()), (*Condition).needsFtrace)
}

func (c *Condition) needsFtrace() bool {
	fields := []string{"common_type", "common_flags", "common_preempt_count", "__probe_ip", "__probe_func"}
	return slices.Contains(fields, c.Subject.Name) || c.Subject.View != AsIs || c.Against.Kind == CPUsLiteral
}

// CheckTypes says which comparison makes no sense for its subject. It leaves those that only
// ftrace can make to the kernel.
func (f Filter) CheckTypes(values Typed) error {
	for c := range f.Root.Comparisons() {
		types := values.TypesOf(c.Subject)
		switch {
		case c.needsFtrace():
			continue
		case len(types) > 0:
		case c.Subject.Common() == CommonComm:
			types = []Type{{Kind: String}}
		case c.Subject.Common() != NotCommon:
			types = []Type{CommonNumber}
		default:
			return fmt.Errorf("Field not found: %s", c.Subject.Name) //nolint:staticcheck // as ftrace says it
		}
		for _, t := range slices.Compact(types) {
			if err := c.checkType(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// CommonNumber is the type of CommonTID and CommonCPU.
var CommonNumber = Type{Kind: Signed, Size: 4}

func (c *Condition) checkType(t Type) error {
	isText := c.Against.Kind == TextLiteral
	switch {
	case t.Kind == String && (!isText || c.Op > Unequal && c.Op != Matches):
		return errors.New("a string is compared with quoted text, by ==, != or ~")
	case t.Kind == String:
		_, err := glob.Compile(c.Pattern())
		return err
	case isText, c.Op == Matches:
		return errors.New("a number is compared with a number, and not with text or a pattern")
	}
	return c.checkRange(t)
}

// checkRange refuses a constant that the kernel would cut to the value's size. A test of
// bits or of equality may spell a negative number by its bits, as in 0xffffffff.
func (c *Condition) checkRange(t Type) error {
	unused := 64 - cmp.Or(t.Bits, 8*t.Size)
	least, most := int64(0), uint64(math.MaxUint64)>>unused
	if t.Kind == Signed {
		least = math.MinInt64 >> unused
	}
	if isOrder := c.Op >= Less && c.Op <= GreaterOrEqual; isOrder && t.Kind == Signed {
		most /= 2
	}
	switch n, isNegative := c.Against.Number, c.Against.Kind == NegativeLiteral; {
	case isNegative && t.Kind != Signed:
		return errors.New("an unsigned value is never negative")
	case isNegative && int64(n) < least:
		return fmt.Errorf("%d does not fit the value, which is never below %d", int64(n), least)
	case !isNegative && n > most:
		return fmt.Errorf("%d does not fit the value, which is never above %d", n, most)
	}
	return nil
}

// Pattern spells a comparison with text as a pattern of package glob.
func (c *Condition) Pattern() string {
	switch c.Op {
	case Equal:
		return glob.Quote(c.Against.Text)
	case Unequal:
		return "!" + glob.Quote(c.Against.Text)
	}
	return c.Against.Text
}
